"""The toolboxes of DEAP's own examples, unchanged: under DEAP's loop, and through `from_toolbox`.

pip download --no-deps --no-binary deap deap, unpack it, and then
python tests/benchmarks/deap_examples.py FOLDER/examples [--seeds 10] [NAME ...]

Each example is imported for its toolbox. Both sides get its rates, and the same sizes and
generations, which are cut where it is slow. DEAP keeps a `HallOfFame(1)`, as evomed keeps a
best, but no statistics.
"""

import argparse
import os
import random
import runpy
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import moocore
import numpy as np
from deap import algorithms, benchmarks, cma, creator, tools

import evomed
import evomed_plugins as ep

PLUS, COMMA = "eaMuPlusLambda", "eaMuCommaLambda"
# Population, generations, cxpb, mutpb and, unless it is eaSimple, the algorithm and its λ.
EXAMPLES = {
    "ga/evoknn": (50, 3, 0.7, 0.3, PLUS, 100),
    "ga/evoknn_jmlr": (50, 3, 0.5, 0.1, PLUS, 50),
    "ga/evosn": (100, 10, 0.5, 0.2),
    "ga/knapsack": (50, 50, 0.7, 0.2, PLUS, 100),
    "ga/kursawefct": (50, 150, 0.5, 0.2, PLUS, 100),
    "ga/nqueens": (300, 100, 0.5, 0.2),
    "ga/nsga2": (100, 100, 0.9, 1.0),
    "ga/nsga3": (92, 100, 1.0, 1.0),
    **{
        f"ga/onemax{name}": (300, 40, 0.5, 0.2)
        for name in ("", "_island", "_island_scoop", "_multidemic", "_numpy", "_short")
    },
    "ga/tsp": (300, 40, 0.7, 0.2),
    "ga/xkcd": (100, 40, 0.3, 0.6, PLUS, 200),
    "gp/ant": (100, 10, 0.5, 0.2),
    "gp/multiplexer": (40, 10, 0.8, 0.1),
    "gp/parity": (100, 10, 0.5, 0.2),
    "gp/spambase": (100, 10, 0.5, 0.2),
    **{f"gp/symbreg{name}": (300, 20, 0.5, 0.1) for name in ("", "_harm", "_numpy")},
    "gp/symbreg_epsilon_lexicase": (100, 5, 0.5, 0.1),
    "es/fctmin": (10, 100, 0.6, 0.3, COMMA, 100),
    "es/cma_minfct": (600, 100),
    "es/cma_1+l_minfct": (10, 200),
    "es/cma_mo": (10, 200),
}


def load(name, folder):
    """The example's globals, after what its `main` does to the toolbox before the loop."""
    path = folder / f"{name}.py"
    os.chdir(path.parent)
    sys.path.insert(0, str(path.parent))
    # Stands in for a package that only the example's problem comes from.
    problem = SimpleNamespace(evaluate=lambda x, return_values_of: benchmarks.dtlz2(x, 3))
    factory = SimpleNamespace(get_problem=lambda *_, **__: problem)
    sys.modules["pymop.factory"], sys.modules["pymop"] = factory, SimpleNamespace(factory=factory)
    random.seed(0)
    names = runpy.run_path(str(path))
    if name == "gp/ant":
        names["ant"].parse_matrix(Path("ant/santafe_trail.txt").read_text().splitlines())
    return names


def register_strategy(name, toolbox, seed):
    rng = np.random.default_rng(seed)
    parents = [creator.Individual(x) for x in rng.random((10, 30 if "cma_minfct" in name else 5))]
    for parent in parents:
        parent.fitness.values = toolbox.evaluate(parent)
    if name == "es/cma_minfct":
        strategy = cma.Strategy(centroid=[5.0] * 30, sigma=5.0, lambda_=600)
    elif name == "es/cma_mo":
        strategy = cma.StrategyMultiObjective(parents, sigma=1.0, mu=10, lambda_=10)
    else:
        strategy = cma.StrategyOnePlusLambda(parents[0], sigma=5.0, lambda_=10)
    toolbox.register("generate", strategy.generate, creator.Individual)
    toolbox.register("update", strategy.update)


def with_deap(toolbox, size, generations, cxpb=None, mutpb=None, algorithm=None, lambda_=None):
    """The costs of the best individual or, among several objectives, of the last population."""
    hall = tools.HallOfFame(1, similar=lambda a, b: a is b)
    quiet = {"halloffame": hall, "verbose": False}
    if cxpb is None:
        population, _ = algorithms.eaGenerateUpdate(toolbox, generations + 1, **quiet)
    elif algorithm:
        run = getattr(algorithms, algorithm)
        population, _ = run(
            toolbox.population(n=size), toolbox, size, lambda_, cxpb, mutpb, generations, **quiet
        )
    elif toolbox.select.func in (tools.selNSGA2, tools.selNSGA3):
        population = toolbox.select(evaluated(toolbox, toolbox.population(n=size)), size)
        for _ in range(generations):
            crowded = toolbox.select.func is tools.selNSGA2
            parents = (tools.selTournamentDCD if crowded else tools.selRandom)(population, size)
            children = evaluated(
                toolbox, algorithms.varAnd(parents, returning(toolbox), cxpb, mutpb)
            )
            population = toolbox.select(population + children, size)
    else:
        population, _ = algorithms.eaSimple(
            toolbox.population(n=size), toolbox, cxpb, mutpb, generations, **quiet
        )
    several = len(population[0].fitness.weights) > 1
    return -np.array([each.fitness.wvalues for each in (population if several else hall)])


def returning(toolbox):
    """`varAnd` needs a mutation that returns its individual."""
    return SimpleNamespace(
        clone=toolbox.clone, mate=toolbox.mate, mutate=lambda i: toolbox.mutate(i) or (i,)
    )


def evaluated(toolbox, individuals):
    for individual in individuals:
        if not individual.fitness.valid:
            individual.fitness.values = toolbox.evaluate(individual)
    return individuals


def with_evomed(
    toolbox, seed, size, generations, cxpb=0.5, mutpb=0.2, algorithm="eaSimple", lambda_=None
):
    plugins = ep.from_toolbox(toolbox, cxpb, mutpb, algorithm=algorithm, lambda_=lambda_)
    result = evomed.evolve(plugins, population_size=size, max_generations=generations, seed=seed)
    if result.winner.cost.shape[1] > 1:
        return result.population.cost
    # Under noise the luckiest, as in DEAP's hall of fame.
    logged = result.algorithm.as_fitness(np.array(result.logbook.select("best")))
    return np.array([[min(*logged, result.winner.cost[0, 0])]])


def compare(name, folder, seeds):
    from scipy.stats import mannwhitneyu

    toolbox, settings = load(name, folder)["toolbox"], EXAMPLES[name]
    costs, seconds = [[], []], np.zeros(2)
    for seed in range(seeds):
        if "cma" in name:
            register_strategy(name, toolbox, seed)
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        for side, run in enumerate(
            [partial(with_evomed, toolbox, seed), partial(with_deap, toolbox)]
        ):
            began = time.process_time()
            costs[side].append(run(*settings))
            seconds[side] += time.process_time() - began
    if costs[0][0].shape[1] == 1:
        kind, scores = "cost", np.array(costs)[:, :, 0, 0]
    else:
        fronts = np.concatenate([moocore.filter_dominated(each) for side in costs for each in side])
        low, span = fronts.min(axis=0), np.ptp(fronts, axis=0) + 1e-12
        corner = [1.1] * len(low)
        kind = "hypervolume"
        scores = [
            [moocore.hypervolume((c - low) / span, ref=corner) for c in side] for side in costs
        ]
    ours, theirs = np.median(scores, axis=1)
    p_value, ratio = mannwhitneyu(*scores).pvalue, seconds[0] / seconds[1]
    print(
        f"| {name} | {kind} | {ours:.4g} | {theirs:.4g} | {p_value:.2f} | {ratio:.2f} |", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=EXAMPLES)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    examples = options.folder.resolve()
    print("| Example | Score | evomed | DEAP | p | CPU time |")
    for example in options.names:
        compare(example, examples, options.seeds)
