"""Evaluations per second at population 1,000: eaSimple, `from_deap`, and batch plugins.

All three use the same rates. eaSimple evaluates only changed children and evomed all of them,
so generations per second are shown as well.
"""

import array
import operator
import random
import statistics
import time
from functools import partial

import numpy as np
from deap import algorithms, base, benchmarks, creator, gp, tools

import evomed
import evomed_plugins as ep

POPULATION, GENERATIONS, REPEATS = 1000, 20, 5
CROSSED, MUTATED = 0.9, 0.2

cities = np.random.default_rng(0).uniform(size=(100, 2))
distances = np.linalg.norm(cities[:, None] - cities, axis=2)
table = distances.tolist()
x = np.arange(-10, 10) / 10
y = x**4 + x**3 + x**2 + x
points = list(zip(x.tolist(), y.tolist(), strict=True))
primitives = gp.PrimitiveSet("main", 1)
for function in operator.add, operator.sub, operator.mul:
    primitives.addPrimitive(function, 2)
primitives.addEphemeralConstant("whole", partial(random.randint, -1, 1))


def tour_length(tour):
    return (sum(table[a][b] for a, b in zip(tour, tour[1:] + tour[:1], strict=True)),)


def squared_error(tree):
    formula = gp.compile(tree, primitives)
    return (sum((formula(a) - b) ** 2 for a, b in points) / len(points),)


def rastrigin(genes):
    return (genes**2 + 10 - 10 * np.cos(2 * np.pi * genes)).sum(axis=1)


CAPS = {"max_depth": 17, "max_length": 100, "initial_length": 7}
PROBLEMS = {
    "OneMax, 100 bits": {
        "typecode": "b",
        "first": lambda: [random.randint(0, 1) for _ in range(100)],
        "weight": 1.0,
        "deap": [tools.cxTwoPoint, partial(tools.mutFlipBit, indpb=0.05), lambda b: (sum(b),)],
        "space": ep.BitStrings(100),
        "batch": [
            ep.BitStrings(100),
            ep.PointCrossover(CROSSED),
            ep.BitFlip(MUTATED, 0.05),
            ep.BatchFitness(lambda genes: genes.sum(axis=1), maximise=True),
        ],
    },
    "Rastrigin, 30 reals": {
        "typecode": "d",
        "first": lambda: [random.uniform(-5.12, 5.12) for _ in range(30)],
        "weight": -1.0,
        "deap": [
            tools.cxTwoPoint,
            partial(tools.mutGaussian, mu=0, sigma=1.024, indpb=0.05),
            benchmarks.rastrigin,
        ],
        "space": ep.RealVectors(-5.12, 5.12, 30),
        "batch": [
            ep.RealVectors(-5.12, 5.12, 30),
            ep.PointCrossover(CROSSED),
            ep.GaussianMutation(MUTATED, 0.05),
            ep.BatchFitness(rastrigin),
        ],
    },
    "TSP, 100 cities": {
        "typecode": "i",
        "first": lambda: random.sample(range(100), 100),
        "weight": -1.0,
        "deap": [tools.cxOrdered, tools.mutInversion, tour_length],
        "space": ep.Permutations(100),
        "batch": [
            ep.Permutations(100),
            ep.OrderCrossover(CROSSED),
            ep.Inversion(MUTATED),
            ep.BatchFitness(lambda tours: distances[tours, np.roll(tours, 1, axis=1)].sum(axis=1)),
        ],
    },
    "Quartic, 20 rows": {
        "first": lambda: gp.genHalfAndHalf(primitives, 1, 2),
        "weight": -1.0,
        "deap": [
            gp.cxOnePoint,
            partial(gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=primitives),
            squared_error,
        ],
        "space": ep.Trees(primitives, **CAPS),
        "batch": [
            ep.Trees(ep.primitive_set(1, ["add", "sub", "mul"], weighted=False), **CAPS),
            ep.TypedCrossover(),
            ep.TreeMutation(MUTATED),
            ep.MeanSquaredError(x[:, None], y),
        ],
    },
}


def individual_class(weights, typecode=None):
    """DEAP's fastest kind of individual: an array, unless it is a tree."""
    name = f"Individual{len(vars(creator))}"
    creator.create(f"FitnessOf{name}", base.Fitness, weights=weights)
    fitness = getattr(creator, f"FitnessOf{name}")
    if typecode:
        creator.create(name, array.array, typecode=typecode, fitness=fitness)
    else:
        creator.create(name, gp.PrimitiveTree, fitness=fitness)
    return getattr(creator, name)


def toolbox_of(mate, mutate, evaluate, max_height=None):
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=3)
    for name, function in {"mate": mate, "mutate": mutate, "evaluate": evaluate}.items():
        toolbox.register(name, function)
    for name in ("mate", "mutate") if max_height else ():
        toolbox.decorate(name, gp.staticLimit(operator.attrgetter("height"), max_height))
    return toolbox


def with_ea_simple(problem, seed):
    random.seed(seed)
    kind = individual_class((problem["weight"],), problem.get("typecode"))
    toolbox = toolbox_of(*problem["deap"], max_height=None if "typecode" in problem else 16)
    population = [kind(problem["first"]()) for _ in range(POPULATION)]
    _, log = algorithms.eaSimple(population, toolbox, CROSSED, MUTATED, GENERATIONS, verbose=False)
    return sum(log.select("nevals"))


def with_evomed(plugins, seed):
    plugins = [*plugins, ep.ElitistReplacement(0)]
    limits = {"population_size": POPULATION, "max_generations": GENERATIONS}
    return evomed.evolve(plugins, seed=seed, **limits).n_evaluations


def with_from_deap(problem, seed):
    mate, mutate, evaluate = problem["deap"]
    plugins = [
        problem["space"],
        ep.from_deap(tools.selTournament, tournsize=3),
        ep.from_deap(mate, rate=CROSSED),
        ep.from_deap(mutate, rate=MUTATED),
        ep.from_deap(evaluate, weights=(problem["weight"],)),
    ]
    return with_evomed(plugins, seed)


def with_batches(problem, seed):
    return with_evomed([*problem["batch"], ep.Tournament(3)], seed)


def main():
    for name, problem in PROBLEMS.items():
        with_batches(problem, 0)
        timings = {with_ea_simple: [], with_from_deap: [], with_batches: []}
        for seed in range(REPEATS):
            for way, found in timings.items():
                began = time.process_time()
                evaluations = way(problem, seed)
                found.append(np.array([evaluations, GENERATIONS]) / (time.process_time() - began))
        rates = [[*map(statistics.median, zip(*found, strict=True))] for found in timings.values()]
        print(name)
        for way, rate in zip(timings, rates, strict=True):
            evaluations, generations = np.divide(rate, rates[0])
            print(
                f"  {way.__name__:15} {rate[0]:11,.0f} evaluations/s {evaluations:6.2f}x"
                f"   generations/s {generations:6.2f}x"
            )


if __name__ == "__main__":
    main()
