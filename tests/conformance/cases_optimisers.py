import numpy as np

import evomed_plugins as ep
from conformance.cases_framework import case
from toy_problems import VARIABLES, sphere

TWO = ep.BatchFitness(lambda x: np.c_[sphere(x), sphere(x - 1)])
X = np.random.default_rng(0).normal(size=(60, 3))
FORMULAS = [ep.Trees(ep.primitive_set(3)), ep.TreeMutation()]
SQUARED = ep.MeanSquaredError(X, X[:, 0] * X[:, 1])
OPERATORS = [ep.SimulatedBinaryCrossover(), ep.PolynomialMutation()]


def ignore(run, population):
    pass


CASES = {
    "callback": lambda _: case(ep.Callback(ignore)),
    "down-sampled": lambda _: case(ep.DownSampled(SQUARED), *FORMULAS, ep.Lexicase()),
    "hypervolume": lambda _: case(ep.Hypervolume([9, 9]), TWO, ep.HallOfFame(), ep.Ring(2, 0.1, 2)),
    "integers": lambda _: case(ep.Integers(-3, 9, 4), *OPERATORS),
    "lexicase": lambda _: case(ep.Lexicase(down_sample=0.5), *FORMULAS, SQUARED),
    "map-elites": lambda _: case(ep.MapElites([0, 1], -1, 1), ep.Ring(2, 0.1, 2)),
    "mixed": lambda _: case(ep.Mixed(VARIABLES), *OPERATORS),
    "nsga3": lambda _: case(ep.NSGA3(), TWO),
}
