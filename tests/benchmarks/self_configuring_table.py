"""Table 1 of the self-configuring paper: reliability on 17 functions, at 100 × 300.

Each run is appended to `--results`, so the benchmark can be stopped and taken up again.
"""

import argparse
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from regression_problems import PROBLEMS, sample

import evomed
import evomed_plugins as ep
from evomed_plugins.representations.formulas.expression import Constant, compute, with_leaves
from evomed_plugins.representations.formulas.simplification import simplify

FUNCTIONS = ["add", "sub", "mul", "div", "sin", "cos"]
PRECISION = 0.01
PAPER = ep.SelfConfiguring.for_trees()
CONVENTIONAL, UNIFORM = PAPER.crossovers[:2], PAPER.crossovers[2:]


def fixed(crossovers, rng):
    lists = PAPER.selections, crossovers, PAPER.mutations, PAPER.survivals
    return [some[rng.integers(len(some))] for some in lists]


VARIANTS = {
    "GP": lambda rng: fixed(CONVENTIONAL, rng),
    "MGP": lambda rng: fixed(UNIFORM, rng),
    "SelfCGP without MGP": lambda _: [replace(PAPER, crossovers=CONVENTIONAL)],
    "SelfCGP": lambda _: [PAPER],
    "SelfCGP, not adapting": lambda _: [replace(PAPER, speed=0)],
    "SelfCGP by records": lambda _: [replace(PAPER, merit="records")],
}


def recovery(expression, number, rng):
    """Whether a formula is the function itself, judged on fresh rows of twice the range."""
    X, y = sample(number, rng, reach=2)

    def is_exact(candidate):
        return np.allclose(compute(candidate, X), y, rtol=1e-9, atol=1e-9)

    def rounded(leaf, places):
        if isinstance(leaf, Constant):
            return Constant(round(leaf.value, places))
        return replace(leaf, weight=round(leaf.weight, places))

    if is_exact(expression):
        return "exact"
    for form, places in product([expression, simplify(expression)], range(3)):
        if is_exact(with_leaves(form, lambda leaf, places=places: rounded(leaf, places))):
            return "rounded"
    return "approximate"


def one_run(variant, number, run):
    rng = np.random.default_rng([number, run])
    X, y = sample(number, rng)
    primitives = ep.primitive_set(X.shape[1], FUNCTIONS, weighted=False, constants=(-5, 5))
    trees = ep.Trees(primitives, max_depth=12, max_length=64, initial_length=20)
    bars = {"absolute": PRECISION, "relative": PRECISION * y.var()}
    plugins = [trees, *VARIANTS[variant](rng), ep.MeanSquaredError(X, y)]
    result = evomed.evolve(
        [*plugins, ep.Target(min(bars.values()))], max_generations=300, seed=100 * run + number
    )
    best = np.minimum.accumulate(result.logbook.select("best"))
    row = {"variant": variant, "function": number, "run": run, "error": best[-1] / y.var()}
    row |= {name: bool(best[-1] < bar) for name, bar in bars.items()}
    row |= {name: value for name, value in result.logbook[-1].items() if ": " in name}
    if row["absolute"]:
        row["generations"] = int((best < PRECISION).argmax())
        row["recovery"] = recovery(ep.to_expression(trees, result.winner.genes[0]), number, rng)
    return row


def report(runs):
    runs["log error"] = np.log10(runs["error"].clip(lower=1e-3))
    paired = runs.pivot(index=["function", "run"], columns="variant", values="log error")
    for variant, own in runs.groupby("variant", sort=False):
        by_function = own.groupby("function")[["absolute", "generations"]].mean()
        low, high = by_function.min(), by_function.max()
        lead = paired[variant] - paired["SelfCGP"]
        print(
            f"{variant}: reliability {own['absolute'].mean():.3f} "
            f"[{low['absolute']:.2f}; {high['absolute']:.2f}], "
            f"relative {own['relative'].mean():.3f}, "
            f"generations [{low['generations']:.0f}; {high['generations']:.0f}], "
            f"{own['recovery'].value_counts(normalize=True).round(2).to_dict()}, "
            f"error {10 ** own['log error'].mean():.3f}, "
            f"log10 against SelfCGP {lead.mean():+.3f} ± {lead.sem():.3f}"
        )
    for measure in "absolute", "relative":
        table = runs.pivot_table(measure, "function", "variant", sort=False)
        print(f"\n{measure}\n{table[table.any(axis=1)].round(2).to_string()}")
    last = runs[runs["variant"] == "SelfCGP"].filter(like=": ").mean()
    print(f"\nSelfCGP's last probabilities\n{last.round(2).to_string()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    options = parser.parse_args()
    options.results.touch()
    rows = [json.loads(line) for line in options.results.read_text().splitlines()]
    done = {(row["run"], row["function"], row["variant"]) for row in rows}
    with options.results.open("a") as file:
        for run, number, variant in product(range(options.runs), PROBLEMS, options.variants):
            if (run, number, variant) not in done:
                rows.append(one_run(variant, number, run))
                print(json.dumps(rows[-1]), file=file, flush=True)
    runs = pd.DataFrame(rows)
    report(runs[(runs["run"] < options.runs) & runs["variant"].isin(options.variants)].copy())


if __name__ == "__main__":
    main()
