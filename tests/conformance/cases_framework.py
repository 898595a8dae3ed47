import random

import numpy as np

import evomed_plugins as ep
from evomed_plugins.recipes.problems import TourLength


def sphere(genes):
    return (genes**2).sum(axis=1)


def noisy_sum(individual):
    return (sum(individual) + random.random(),)


def positive(batch):
    return batch.genes[:, 0] > 0


def case(plugin, *others, **settings):
    return {"plugin": plugin, "others": others} | settings


CASES = {
    "absorbing-evolution": lambda _: case(ep.AbsorbingEvolution(positive, islands=2)),
    "batch-fitness": lambda _: case(ep.BatchFitness(sphere)),
    "bit-strings": lambda _: case(ep.BitStrings(12), ep.BitFlip()),
    "cached": lambda _: case(ep.Cached(ep.BatchFitness(sphere), size=30)),
    # A run has one checkpoint, so the check cannot add its own.
    "checkpoint": lambda folder: case(
        ep.Checkpoint(folder / "run"), skip=["resume"], max_generations=1
    ),
    "deap-crossover": lambda _: case(ep.from_deap("cxBlend", alpha=0.5)),
    "deap-fitness": lambda _: case(ep.from_deap(noisy_sum, weights=(1.0,))),
    "deap-mutation": lambda _: case(ep.from_deap("mutGaussian", mu=0, sigma=1, indpb=0.5)),
    "deap-selection": lambda _: case(ep.from_deap("selTournament", tournsize=2)),
    "deap-survival": lambda _: case(ep.from_deap("selNSGA2")),
    "graph": lambda _: case(ep.Graph([(0, 1), (0, 2)], interval=2)),
    "local-cores": lambda _: case(ep.LocalCores(2)),
    "permutations": lambda _: case(ep.Permutations(8), ep.Inversion()),
    "real-vectors": lambda _: case(ep.RealVectors([0, 1], 2), ep.GaussianMutation()),
    "sasegasa": lambda _: case(ep.SASEGASA(3, interval=2), ep.OffspringSelection(0.5)),
    "stagnation": lambda _: case(ep.Stagnation(3), max_generations=12),
    "start-from": lambda _: case(ep.StartFrom([[0, 0, 0, 0, 0.5]])),
    "target": lambda _: case(ep.Target(0.05), ep.BatchFitness(sphere)),
    "tour-length": lambda _: case(
        TourLength(np.random.default_rng(0).random((9, 2))), ep.Permutations(9), ep.Inversion()
    ),
    "trees": lambda _: case(ep.Trees(ep.primitive_set(3)), ep.TreeMutation()),
    "validation-choice": lambda _: case(ep.ValidationChoice(ep.BatchFitness(sphere), 0.5)),
}
