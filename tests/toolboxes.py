"""DEAP toolboxes, one for each kind of individual. Each is made with its best fitness."""

import array
import operator
import random
import warnings
from collections import Counter
from functools import partial

import numpy as np
from deap import base, cma, creator, gp, tools


def created(name, kind, weights=None, **attributes):
    with warnings.catch_warnings(action="ignore"):
        if weights:
            creator.create(f"{name}Fitness", base.Fitness, weights=weights)
            attributes["fitness"] = getattr(creator, f"{name}Fitness")
        creator.create(name, kind, **attributes)
    return getattr(creator, name)


def toolbox_of(**entries):
    toolbox = base.Toolbox()
    for name, function in ({"select": partial(tools.selTournament, tournsize=3)} | entries).items():
        toolbox.register(name, function)
    return toolbox


def sequence(kind, **attributes):
    return toolbox_of(
        individual=partial(
            tools.initRepeat,
            created("Bits", kind, (2.0,), **attributes),
            partial(random.randint, 0, 1),
            12,
        ),
        evaluate=lambda bits: (sum(bits),),
        mate=partial(tools.cxUniform, indpb=0.5),
        mutate=partial(tools.mutFlipBit, indpb=0.1),
    ), 12


def swap(first, second):
    first[0], second[0] = second[0], first[0]
    return first, second


def nested():
    def change(rows):
        random.choice(rows)[random.randrange(2)] ^= 1

    kind = created("Rows", list, (1.0,))
    count = lambda rows: (np.sum(rows),)  # noqa: E731
    return toolbox_of(
        individual=lambda: kind([0, 0] for _ in "ab"), evaluate=count, mate=swap, mutate=change
    ), 4


def sets():
    def toggle(items):
        items ^= {random.randrange(8)}
        return (items,)

    def share(first, second):
        first |= second
        return first, second

    kind = created("Items", set, (-1.0,))
    return toolbox_of(
        individual=lambda: kind([7]),
        evaluate=lambda s: (len(s ^ {1, 2, 3}),),
        mate=share,
        mutate=toggle,
    ), 0


def counters():
    def add(counts):
        counts[random.randrange(2)] += 1
        return (counts,)

    kind = created("Counts", Counter, (-1.0,))
    return toolbox_of(
        individual=kind, evaluate=lambda c: (abs(c[0] - 2) + abs(c[1] - 1),), mate=swap, mutate=add
    ), 0


class Point:
    def __init__(self):
        self.position = [random.randint(-9, 9)]


def objects():
    def step(point):
        point.position[0] += random.choice([-1, 1])
        return (point,)

    kind = created("Walker", Point, (-1.0,))
    return toolbox_of(
        individual=kind,
        evaluate=lambda p: (abs(p.position[0] - 11),),
        mate=lambda a, b: (a, b),
        mutate=step,
    ), 0


def self_adaptive():
    kind = created("Adaptive", array.array, (-1.0,), typecode="d", strategy=None)
    created("Steps", array.array, typecode="d")

    def individual():
        new = kind([random.uniform(1, 2), random.uniform(1, 2)])
        new.strategy = creator.Steps([0.5, 0.5])
        return new

    toolbox = toolbox_of(
        individual=individual,
        evaluate=lambda x: (x[0] ** 2 + x[1] ** 2,),
        mate=partial(tools.cxESBlend, alpha=0.1),
        mutate=partial(tools.mutESLogNormal, c=1.0, indpb=0.5),
    )
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda x: x[0] >= 0.5, 99))
    return toolbox, 0.25


def trees():
    primitives = gp.PrimitiveSet("main", 1)
    for function in operator.add, operator.mul:
        primitives.addPrimitive(function, 2)
    primitives.addEphemeralConstant("whole", partial(random.randint, 0, 2))
    primitives.renameArguments(ARG0="x")
    grow, kind = (
        partial(gp.genFull, pset=primitives, min_=0, max_=2),
        created("Tree", gp.PrimitiveTree, (-1.0,)),
    )

    def error(tree):
        formula = gp.compile(tree, primitives)
        return (sum(abs(formula(x) - x * x - 1) for x in range(4)),)

    toolbox = toolbox_of(individual=lambda: kind(grow()), evaluate=error, mate=gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=grow, pset=primitives)
    for name in "mate", "mutate":
        toolbox.decorate(name, gp.staticLimit(operator.attrgetter("height"), 3))
    return toolbox, 0


def strategy(kind):
    individual = created("Sample", list, (-1.0,))
    parent = individual([2.0, 2.0])
    parent.fitness.values = (8,)
    model = kind(parent, sigma=1.0, lambda_=10)
    toolbox = toolbox_of(evaluate=lambda x: (x[0] ** 2 + x[1] ** 2,), update=model.update)
    toolbox.register("generate", model.generate, individual)
    return toolbox, 0


TOOLBOXES = {
    "list": partial(sequence, list),
    "array": partial(sequence, array.array, typecode="b"),
    "ndarray": partial(sequence, np.ndarray),
    "nested": nested,
    "set": sets,
    "counter": counters,
    "object": objects,
    "self-adaptive": self_adaptive,
    "tree": trees,
    "cma": partial(strategy, cma.Strategy),
    "one plus lambda": partial(strategy, cma.StrategyOnePlusLambda),
}
