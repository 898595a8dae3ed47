"""Self-configuring GP on 17 functions, and its ensembles of networks and formulas.

After "Self-configuring genetic programming algorithm for medical diagnostic problems".
Without options, a quick run on bundled data. docs/papers.md has the full mode's figures.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from common.command import chosen_tables, print_table, progress, run
from common.formulas import count_inputs, recovery
from common.problems import PROBLEMS, sample
from common.self_configuring_report import ensemble_rows, function_rows, operator_rows, variant_rows
from common.tables import schema
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

import evomed
import evomed_plugins as ep
from evomed_learn import EnsembleClassifier, NetworkClassifier, SelfConfiguringClassifier

LEVELS = "low", "medium", "high"
CONVENTIONAL = [ep.OnePointCrossover(), ep.TypedCrossover()]
UNIFORM = [
    *map(ep.UniformTreeCrossover, ["equal", "proportional", "rank"]),
    ep.UniformTreeCrossover("tournament", n_parents=3),
]
SELF_CGP = ep.SelfConfiguring(
    selections=[ep.Roulette(), ep.RankSelection(), *map(ep.Tournament, [3, 5, 7])],
    crossovers=CONVENTIONAL + UNIFORM,
    mutations=[*map(ep.PointMutation, LEVELS), *map(ep.GrowMutation, LEVELS)],
    survivals=[ep.ElitistReplacement(), ep.PlusReplacement()],
)
VARIANTS = {
    "GP": lambda rng: one_of_each(CONVENTIONAL, rng),
    "MGP": lambda rng: one_of_each(UNIFORM, rng),
    "SelfCGP without MGP": lambda _: [replace(SELF_CGP, crossovers=CONVENTIONAL)],
    "SelfCGP": lambda _: [SELF_CGP],
    "SelfCGP, not adapting": lambda _: [replace(SELF_CGP, speed=0)],
    "SelfCGP by records": lambda _: [replace(SELF_CGP, merit="records")],
}
MEMBERS = {
    "networks": NetworkClassifier(plugins=[SELF_CGP], population_size=100, max_evaluations=500),
    "formulas": SelfConfiguringClassifier(
        plugins=[SELF_CGP], population_size=100, max_evaluations=2500
    ),
}
PRECISION = 0.01
QUICK = {"functions": ["17"], "runs": 1, "generations": 40}
QUICK |= {"tables": ["breast_cancer"], "splits": 1, "members": 2}
FULL = {"functions": [*map(str, PROBLEMS)], "runs": 20, "generations": 300}
FULL |= {"tables": ["wisconsin", "pima", "heart"], "splits": 10, "members": 20}


def one_of_each(crossovers, rng):
    """A fixed configuration, drawn at random."""
    lists = SELF_CGP.selections, crossovers, SELF_CGP.mutations, SELF_CGP.survivals
    return [some[rng.integers(len(some))] for some in lists]


def evolve_formula(X, y, plugins, **settings):
    functions = ["add", "sub", "mul", "div", "sin", "cos"]
    primitives = ep.primitive_set(X.shape[1], functions, weighted=False, constants=(-5, 5))
    trees = ep.Trees(primitives, max_depth=12, max_length=64, initial_length=20)
    result = evomed.evolve(
        [trees, *plugins, ep.MeanSquaredError(X, y)], population_size=100, **settings
    )
    return ep.to_expression(trees, result.winner.genes[0]), result.logbook


def regression(variant, number, attempt, generations):
    """One run of the paper's Table 1."""
    rng = np.random.default_rng([number, attempt])
    X, y = sample(number, rng)
    plugins = [*VARIANTS[variant](rng), ep.Target(PRECISION * min(1, y.var()))]
    formula, logbook = evolve_formula(
        X, y, plugins, max_generations=generations, seed=100 * attempt + number
    )
    best = np.minimum.accumulate(logbook.select("best"))
    row = {"variant": variant, "function": number, "run": attempt, "error": best[-1] / y.var()}
    row |= {"solved": best[-1] < PRECISION, "close": row["error"] < PRECISION}
    row |= {name: value for name, value in logbook[-1].items() if ": " in name}
    if row["solved"]:
        row |= {"generations": np.argmax(best < PRECISION)}
        row |= {"recovery": recovery(formula, number, rng)}
    return row


def ensembles(X, y, X_test, size, seed):
    """One split of the paper's Table 2: each combination, its pool, its size and its test risks."""
    X_train, X_held, y_train, y_held = train_test_split(
        X, y, test_size=0.25, stratify=y, random_state=seed
    )
    pools, seeds = {}, range(seed * size, (seed + 1) * size)
    for kind, member in MEMBERS.items():
        fitted = [clone(member).set_params(random_state=s).fit(X_train, y_train) for s in seeds]
        pools[kind] = [
            np.column_stack([risks(m, rows) for m in fitted]) for rows in (X_held, X_test)
        ]
        bag = BaggingClassifier(member, max(1, size // 2), random_state=seed)
        yield "Bagging", kind, bag.n_estimators, risks(bag.fit(X, y), X_test)
    pools["both"] = [np.hstack(each) for each in zip(*pools.values(), strict=True)]
    for kind, (held, test) in pools.items():
        formula, _ = evolve_formula(held, y_held, [SELF_CGP], max_evaluations=10_000, seed=seed)
        errors = np.mean((held - y_held[:, None]) ** 2, axis=0)
        yield "Evolved formula", kind, count_inputs(formula, len(errors)), ep.compute(formula, test)
        yield "Weighted mean", kind, len(errors), np.average(test, 1, weights=1 / (errors + 1e-6))
        yield "Simple mean", kind, len(errors), test.mean(axis=1)
        yield "Best single", kind, 1, test[:, errors.argmin()]
    ours = EnsembleClassifier(
        n_networks=size, n_formulas=size, max_evaluations=3000 * size + 2500, random_state=seed
    ).fit(X, y)
    yield "`EnsembleClassifier`", "both", len(ours.members_), risks(ours, X_test)
    yield "Logistic regression", "", 1, risks(LogisticRegression().fit(X, y), X_test)


def risks(model, X):
    return model.predict_proba(X)[:, 1]


def main(options):
    tables, runs = chosen_tables(options), []
    for number in map(int, options.functions):
        progress(f"function {number}")
        for attempt, variant in product(range(options.runs), VARIANTS):
            runs.append(regression(variant, number, attempt, options.generations))
    print_table("Table 1, with the paper's figures in brackets", variant_rows(runs))
    print_table("The share of runs that solved a function", function_rows(runs))
    print_table("SelfCGP's probabilities at the end of a run", operator_rows(runs))

    scores = []
    for (name, X, y), seed in product(tables, range(options.splits)):
        progress(f"{name}, split {seed + 1}")
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)
        prepare = schema(name).fit(X)
        found = ensembles(prepare.transform(X), y, prepare.transform(X_test), options.members, seed)
        scores += [(name, y_test, *each) for each in found]
    print_table("Table 2: test error in percent (less logistic's) / AUC", ensemble_rows(scores))


if __name__ == "__main__":
    run(main, __doc__, QUICK, FULL)
