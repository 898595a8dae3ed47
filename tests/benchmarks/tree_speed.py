"""Offspring-selection GP against Operon, side by side on one thread.

python tests/benchmarks/tree_speed.py {speed,error,others}
"""

import argparse
import math
import random
import time
import warnings
from functools import partial
from statistics import median
from unittest import mock

import numpy as np
import pyoperon
from deap import algorithms, base, creator, gp, tools
from pyoperon.sklearn import SymbolicRegressor as Operon
from threadpoolctl import threadpool_limits

from evomed import hookimpl
from evomed_learn import OffspringSelectionClassifier
from evomed_plugins.expressions.functions import ARITHMETIC, BUILT_IN
from evomed_plugins.fitness.squared_error import MeanSquaredError, ScaledSquaredError

SETS = {
    "arithmetic": ARITHMETIC,
    "transcendental": (*ARITHMETIC, "exp", "log", "sin", "cos", "sqrt"),
}
# Columns and evaluations, by rows.
TABLES = {900: (13, 300_000), 5000: (40, 100_000), 60_000: (10, 15_000)}


def table(rows, seed):
    """Correlated normal, skewed and two-valued inputs, and labels from a noisy law of six.

    Inputs lie in [0, 100] and labels are 0 or 100, which is what evomed's search sees.
    """
    rng = np.random.default_rng([rows, seed])
    X = rng.normal(size=(rows, TABLES[rows][0])) + 0.5 * rng.normal(size=(rows, 1))
    a, b, c, d, e, f = rng.permutation(X.T)[:6]
    y = a + b * c + np.abs(d) - np.tanh(2 * e) + (f > 0.5) + rng.logistic(0, 0.5, rows) > 1.5
    X[:, 1::4], X[:, 3::4] = np.exp(X[:, 1::4] / 2), X[:, 3::4] > 0
    return 100 * (X - X.min(axis=0)) / np.ptp(X, axis=0), 100.0 * y


class StopAt:
    def __init__(self, error):
        self.error = error

    @hookimpl
    def evomed_observe(self, run):
        return "target" if run.best.cost[0, 0] <= self.error else None


def run_evomed(X, y, functions, evaluations, seed, scaling=False, plugins=()):
    """Seconds, nodes in all candidates, and the final training error."""
    model = OffspringSelectionClassifier(
        functions=functions,
        max_length=50,
        max_depth=8,
        validation_fraction=0,
        max_evaluations=evaluations,
        plugins=[ScaledSquaredError() if scaling else MeanSquaredError(), *plugins],
        random_state=seed,
    )
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    nodes = sum(row["evals"] * row["mean_size"] for row in model.logbook_)
    return seconds, nodes, np.mean((model.formula_values(X)[:, 0] - y) ** 2)


def run_operon(X, y, functions, evaluations, seed, scaling):
    """The same. Operon's own `mse` fits a slope and an intercept first, unless `scaling` is off."""
    history, evaluators = [(0, 0)], []

    def evaluator(objective, problem, table, uncertainty):
        evaluators.append(pyoperon.Evaluator(problem, table, pyoperon.MSE(), scaling))
        return evaluators[-1]

    class Watched(pyoperon.GeneticProgrammingAlgorithm):
        def Run(self, rng, callback, threads, warm_start):
            def report():
                start = time.process_time()
                sizes = [each.Genotype.Length for each in list(self.Individuals)[:1000]]
                history.append((evaluators[0].CallCount, np.mean(sizes)))
                watching.append(time.process_time() - start)

            super().Run(rng, report, threads, warm_start)

    # evomed's log and sqrt take the absolute value first.
    symbols = [{"log": "logabs", "sqrt": "sqrtabs"}.get(name, name) for name in functions]
    model = Operon(
        allowed_symbols=",".join([*symbols, "constant", "variable"]),
        offspring_generator="os",
        comparison_factor=1,
        max_selection_pressure=100,
        female_selector="proportional",
        male_selector="random",
        mutation_probability=0.1,
        objectives=["mse"],
        optimizer_iterations=0,
        population_size=1000,
        max_length=50,
        max_depth=8,
        initialization_method="ptc2",
        initialization_max_length=50,
        max_evaluations=evaluations,
        model_selection_criterion="mean_squared_error",
        n_threads=1,
        random_state=seed + 1,
    )
    watching = []
    with (
        mock.patch.object(pyoperon, "GeneticProgrammingAlgorithm", Watched),
        mock.patch.object(Operon, "_init_evaluator", staticmethod(evaluator)),
    ):
        start = time.process_time()
        model.fit(X, y)
        seconds = time.process_time() - start - sum(watching)
    counts, sizes = np.transpose(history)
    nodes = np.diff(counts) @ sizes[1:] + (evaluators[0].CallCount - counts[-1]) * sizes[-1]
    return seconds, nodes, min(each.GetFitness(0) for each in model.individuals_[:1000])


def run_gplearn(X, y, functions, generations):
    from gplearn.genetic import SymbolicRegressor

    model = SymbolicRegressor(
        generations=generations,
        function_set=[name for name in functions if name != "exp"],  # gplearn has none
        metric="mse",
        init_depth=(2, 6),
        parsimony_coefficient=0,
        random_state=0,
    )
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start, 1000 * sum(model.run_details_["average_length"])


def run_deap(X, y, functions, generations):
    plain = {"div": np.divide, "sub": np.subtract, "mul": np.multiply}
    primitives = gp.PrimitiveSet("formula", X.shape[1])
    for name in functions:
        primitives.addPrimitive(
            plain.get(name) or getattr(np, name), len(BUILT_IN[name].takes), name
        )
    primitives.addEphemeralConstant("constant", partial(random.uniform, -20, 20))
    columns, sizes, box = np.ascontiguousarray(X.T), [], base.Toolbox()

    def error(tree):
        sizes.append(len(tree))
        return (
            np.nan_to_num(np.mean((gp.compile(tree, primitives)(*columns) - y) ** 2), nan=math.inf),
        )

    box.register("evaluate", error)
    box.register("select", tools.selTournament, tournsize=3)
    box.register("mate", gp.cxOnePoint)
    box.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=primitives)
    for operator in "mate", "mutate":
        box.decorate(operator, gp.staticLimit(len, 50))
    random.seed(0)
    start = time.process_time()
    population = [creator.Tree(gp.genHalfAndHalf(primitives, 2, 4)) for _ in range(1000)]
    algorithms.eaSimple(population, box, 1.0, 0.1, generations - 1, verbose=False)
    return time.process_time() - start, sum(sizes)


def billions(rows, seconds, nodes, *_):
    return nodes * rows / seconds / 1e9


def speed(rows, functions, evaluations, seeds):
    ours, theirs = [], []
    for seed in range(seeds):
        ours.append(run_evomed(*table(rows, seed), functions, evaluations, seed))
        theirs.append(run_operon(*table(rows, seed), functions, evaluations, seed, scaling=False))
    a, b = (median(billions(rows, *run) for run in runs) for runs in (ours, theirs))
    sizes = [round(median(run[1] / evaluations for run in runs)) for runs in (ours, theirs)]
    errors = [round(median(run[2] for run in runs)) for runs in (ours, theirs)]
    return f"evomed {a:.1f}, Operon {b:.2f}, ratio {a / b:.1f}; sizes {sizes}, errors {errors}"


def error(rows, functions, evaluations, seeds):
    """Both fit a line to each candidate, as Operon does by default."""
    X, y = table(rows, 0)
    theirs = [run_operon(X, y, functions, evaluations, seed, True) for seed in range(seeds)]
    seconds, target = median(run[0] for run in theirs), median(run[2] for run in theirs)
    ours = [
        run_evomed(X, y, functions, 20 * evaluations, seed, True, [StopAt(target)])
        for seed in range(seeds)
    ]
    # The allowance is for the rounding of the printed formula.
    times = [run[0] if run[2] <= target * 1.001 else math.inf for run in ours]
    return (
        f"Operon {target:.1f} in {seconds:.2f} s; evomed in {median(times):.2f} s "
        f"({median(times) / seconds:.2f} of it), "
        f"{sum(map(math.isfinite, times))} of {seeds} got there"
    )


def others(rows, functions, evaluations, seeds):
    X, y = table(rows, 0)
    generations = 5 if len(X) < 10_000 else 2
    runs = {
        "evomed": run_evomed(X, y, functions, evaluations, 0),
        "DEAP": run_deap(X, y, functions, generations),
        "gplearn": run_gplearn(X, y, functions, generations),
    }
    return ", ".join(f"{name} {billions(len(X), *run):.2f}" for name, run in runs.items())


if __name__ == "__main__":
    measures = {
        "speed": speed,
        "error": error,
        "others": others,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--rows", type=int, nargs="+", default=TABLES, choices=TABLES)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    creator.create("Error", base.Fitness, weights=(-1.0,))
    creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)
    with threadpool_limits(1):
        run_evomed(*table(900, 0), ARITHMETIC, 5000, 0)
        for rows in arguments.rows:
            columns, evaluations = TABLES[rows]
            for kind, functions in SETS.items():
                found = measures[arguments.measure](rows, functions, evaluations, arguments.seeds)
                print(f"{rows} × {columns}, {kind}: {found}", flush=True)
