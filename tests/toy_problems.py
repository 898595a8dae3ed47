"""Small problems, one for each representation, in a module that workers can import."""

from dataclasses import dataclass

import numpy as np

import evomed_plugins as ep
from evomed import Batch, Deme, hookimpl


def ones(genes):
    return genes.sum(axis=1)


def sphere(genes):
    return (genes**2).sum(axis=1)


def displacement(genes):
    return np.abs(genes - np.arange(genes.shape[1])).sum(axis=1)


def bits(length=24, fitness=None):
    fitness = fitness or ep.BatchFitness(ones, maximise=True)
    return [ep.BitStrings(length), ep.PointCrossover(), ep.BitFlip(), fitness]


def reals(fitness=None):
    operators = [ep.ArithmeticCrossover(extension=0.25), ep.GaussianMutation(0.3)]
    return [ep.RealVectors(-5, 5, 6), *operators, fitness or ep.BatchFitness(sphere)]


def permutations():
    operators = [ep.OrderCrossover(), ep.Inversion(0.3)]
    return [ep.Permutations(12), *operators, ep.BatchFitness(displacement)]


def trees():
    X = np.random.default_rng(0).uniform(-2, 2, (40, 2))
    return [
        ep.Trees(ep.primitive_set(2, ["add", "sub", "mul"], constants=(-2, 2)), max_length=20),
        ep.TypedCrossover(),
        ep.TreeMutation(0.3),
        ep.MeanSquaredError(X, X[:, 0] * X[:, 1] + X[:, 0]),
    ]


PROBLEMS = {"bits": bits, "reals": reals, "permutations": permutations, "trees": trees}
GA = [ep.Tournament(), ep.ElitistReplacement()]
TOPOLOGIES = {
    "one": [],
    "ring": [ep.Ring(3, interval=2)],
    "full": [ep.FullyConnected(3, interval=2)],
    "graph": [ep.Graph([(0, 1), (0, 2)], interval=2)],
    "sega": [ep.SEGA(3, interval=2)],
    "sasegasa": [ep.SASEGASA(3, interval=2)],
    "absorbing": [ep.AbsorbingEvolution(lambda batch: np.isfinite(batch.cost[:, 0]), 3)],
}
VARIABLES = {
    "rate": {"real": (1e-5, 1), "log": True},
    "depth": {"integer": (1, 9)},
    "units": {"integer": (1, 1000), "log": True},
    "kernel": {"choice": ["rbf", "poly", "linear"]},
}


def deme_of(cost, genes=None, seed=0, **columns):
    """A deme whose genes, unless given, repeat its costs."""
    cost = np.array(cost, dtype=float).reshape(len(cost), -1)
    genes = cost.copy() if genes is None else np.asarray(genes)
    return Deme(len(cost), np.random.default_rng(seed), Batch(genes=genes, cost=cost, **columns))


def outcome(result):
    """All that two equal runs must share."""
    demes = [(d.population.genes.tobytes(), d.stalled) for d in result.demes if d.size]
    return result.winner.genes.tobytes(), demes, list(result.logbook), result.stop_reason


@dataclass
class Watch:
    """Calls a function with the run at each observation."""

    function: object

    @hookimpl
    def evomed_observe(self, run):
        return self.function(run)
