"""How well the ports in examples/deap_ports solve their problems, beside DEAP's own loops.

DEAP gets the operators and settings of its own examples, and as many generations as it needs
to match the port's evaluations, since it evaluates only the children that changed.
"""

import math
import operator
import random
import runpy
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import moocore
import numpy as np
from deap import algorithms, benchmarks, gp, tools
from deap_speed import individual_class, toolbox_of

PORTS = Path(__file__).parents[2] / "examples" / "deap_ports"
SEEDS = range(20)


def simple(kind, first, toolbox, size, rates, budget, islands=1):
    """The best individual of eaSimple's loop, on a ring of islands if there are several."""
    demes = [[kind(first()) for _ in range(size)] for _ in range(islands)]
    best, generation = tools.HallOfFame(1), 0
    while budget > 0:
        for deme in demes:
            _, log = algorithms.eaSimple(deme, toolbox, *rates, 1, halloffame=best, verbose=False)
            budget -= sum(log.select("nevals"))
        generation += 1
        if islands > 1 and generation % 5 == 0:
            tools.migRing(demes, 5, tools.selBest, replacement=random.sample)
    return best[0]


def onemax(port, budget, islands=1):
    toolbox = toolbox_of(
        tools.cxTwoPoint, partial(tools.mutFlipBit, indpb=0.05), lambda b: [sum(b)]
    )
    kind, first = individual_class((1.0,), "b"), partial(random.choices, [0, 1], k=100)
    return sum(simple(kind, first, toolbox, 300, (0.5, 0.2), budget, islands))


def tsp(port, budget):
    def length(tour):
        return port.tour_lengths(np.array([tour])).tolist()

    toolbox = toolbox_of(
        tools.cxPartialyMatched, partial(tools.mutShuffleIndexes, indpb=0.05), length
    )
    kind, first = individual_class((-1.0,), "i"), partial(random.sample, range(17), 17)
    return length(simple(kind, first, toolbox, 300, (0.7, 0.2), budget))[0]


def genetic_programming(primitives, fitness, weight, size, rates, budget):
    mutate = partial(gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=primitives)
    toolbox = toolbox_of(gp.cxOnePoint, mutate, lambda tree: [fitness(tree)], max_height=17)
    first = partial(gp.genHalfAndHalf, primitives, 1, 2)
    return simple(individual_class((weight,)), first, toolbox, size, rates, budget)


def symbolic_regression(port, budget):
    primitives = gp.PrimitiveSet("main", 1)
    for function in operator.add, operator.sub, operator.mul:
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(lambda a, b: a / b if b else 1, 2, "div")
    for function in operator.neg, math.sin, math.cos:
        primitives.addPrimitive(function, 1)
    primitives.addEphemeralConstant("whole", partial(random.randint, -1, 1))

    def error(tree):
        return np.mean(([*map(gp.compile(tree, primitives), port.x.tolist())] - port.y) ** 2)

    return error(genetic_programming(primitives, error, -1.0, 300, (0.5, 0.1), budget))


def typed_classification(port, budget):
    # DEAP cannot grow a tree without a terminal of each type.
    for truth in (False, True) if "True" not in port.primitives.mapping else ():
        port.primitives.addTerminal(truth, bool)
    rule = genetic_programming(port.primitives, port.accuracy, 1.0, 100, (0.5, 0.2), budget)
    return port.accuracy(rule, port.X_test, port.y_test)


def hypervolume(points):
    return moocore.hypervolume(np.array(points), ref=[11, 11])


def nsga2(port, budget):
    bounds = {"eta": 20, "low": 0.0, "up": 1.0}
    mutate = partial(tools.mutPolynomialBounded, indpb=1 / 30, **bounds)
    toolbox = toolbox_of(partial(tools.cxSimulatedBinaryBounded, **bounds), mutate, benchmarks.zdt1)
    kind = individual_class((-1.0, -1.0), "d")
    population, children = [], [kind([random.random() for _ in range(30)]) for _ in range(100)]
    for _ in range(budget // 100):
        for child in children:
            child.fitness.values = toolbox.evaluate(child)
        population = tools.selNSGA2(population + children, 100, nd="log")
        children = algorithms.varAnd(tools.selTournamentDCD(population, 100), toolbox, 0.9, 1)
    return hypervolume([each.fitness.values for each in population])


def score(name, port, result):
    if name == "typed_classification":
        return port.accuracy(result.best, port.X_test, port.y_test)
    return hypervolume(result.front_fitness) if name == "nsga2" else result.best_fitness


PEERS = {
    "onemax": onemax,
    "islands": partial(onemax, islands=3),
    "symbolic_regression": symbolic_regression,
    "typed_classification": typed_classification,
    "tsp": tsp,
    "nsga2": nsga2,
}


def main():
    for name in sys.argv[1:] or PEERS:
        port = SimpleNamespace(**runpy.run_path(str(PORTS / f"{name}.py")))
        results = [port.solve(seed) for seed in SEEDS]
        ours, theirs = [score(name, port, result) for result in results], []
        for seed, result in zip(SEEDS, results, strict=True):
            random.seed(seed)
            theirs.append(PEERS[name](port, result.n_evaluations))
        for who, scores in ("evomed", ours), ("DEAP", theirs):
            spread = f"{np.mean(scores):.6g} ± {np.std(scores, ddof=1):.2g}"
            print(f"{name:21} {who:7} {spread}, median {np.median(scores):.6g}", flush=True)


if __name__ == "__main__":
    main()
