"""Offspring-selection GP against Operon, side by side on one thread.

python tests/benchmarks/tree_speed.py speed --data FOLDER
python tests/benchmarks/tree_speed.py error --data FOLDER
python tests/benchmarks/tree_speed.py others --data FOLDER
"""

import argparse
import math
import random
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
import pandas as pd
import pyoperon
from deap import algorithms, base, creator, gp, tools
from gplearn.genetic import SymbolicRegressor as Gplearn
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
EVALUATIONS = {"pima": 500_000, "thyroid": 200_000, "synthetic": 30_000}


def load(name, folder):
    """Inputs in [0, 100] and labels 0 or 100, which is what evomed's search sees."""
    if name == "synthetic":
        rng = np.random.default_rng(0)
        X = rng.uniform(size=(100_000, 20))
        y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) - X[:, 3] + rng.normal(0, 0.2, len(X)) > 0.4
    else:
        table = pd.read_csv(Path(folder) / f"{name}.csv")
        X, labels = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1]
        y = (labels != labels.mode()[0]).to_numpy()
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
    model = Gplearn(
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


def speed(X, y, functions, evaluations, seeds):
    ours, theirs = [], []
    for seed in range(seeds):
        ours.append(run_evomed(X, y, functions, evaluations, seed))
        theirs.append(run_operon(X, y, functions, evaluations, seed, scaling=False))
    a, b = (median(billions(len(X), *run) for run in runs) for runs in (ours, theirs))
    sizes = (median(run[1] / evaluations for run in runs) for runs in (ours, theirs))
    rates = f"evomed {a:.1f}, Operon {b:.1f}, ratio {a / b:.1f}"
    return f"{rates}; mean sizes {next(sizes):.0f} and {next(sizes):.0f}"


def error(X, y, functions, evaluations, seeds):
    """Both fit a line to each candidate, as Operon does by default."""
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


def others(X, y, functions, evaluations, seeds):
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
    parser.add_argument("--data", required=True, help="a folder with pima.csv and thyroid.csv")
    parser.add_argument("--tables", nargs="+", default=EVALUATIONS, choices=EVALUATIONS)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    creator.create("Error", base.Fitness, weights=(-1.0,))
    creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)
    with threadpool_limits(1):
        run_evomed(*load("pima", arguments.data), ARITHMETIC, 2000, 0)
        for name in arguments.tables:
            X, y = load(name, arguments.data)
            for kind, functions in SETS.items():
                found = measures[arguments.measure](
                    X, y, functions, EVALUATIONS[name], arguments.seeds
                )
                print(f"{name} {X.shape}, {kind}: {found}", flush=True)
