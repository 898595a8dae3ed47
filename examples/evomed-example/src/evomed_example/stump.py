"""A method: one cut in one feature, found by a small genetic algorithm."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

import evomed
import evomed_plugins as ep
from evomed_learn import EvolvedClassifier


class Stump(Struct, frozen=True):
    """What is saved: the classes' probabilities up to the cut, and above it."""

    feature: int
    cut: float
    sides: tuple[list[float], list[float]]

    @classmethod
    def of(cls, genes, dataset):
        feature = int(genes[0] * (dataset.X.shape[1] - 1) + 0.5)
        cut = float(f"{np.quantile(dataset.X[:, feature], genes[1]):.3g}")
        counts = np.ones((2, dataset.n_classes))
        np.add.at(counts, (1 * (dataset.X[:, feature] > cut), dataset.y), dataset.weights)
        return cls(feature, cut, tuple((counts / counts.sum(axis=1, keepdims=True)).tolist()))

    @property
    def inputs(self):
        return [self.feature]

    def probabilities(self, X):
        return np.array(self.sides)[1 * (X[:, self.feature] > self.cut)]

    def decide(self, X):
        return self.probabilities(X).argmax(axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class StumpClassifier(EvolvedClassifier):
    """The cut of least log-loss."""

    model_type = Stump
    max_generations: int = 10

    def evolve_model(self, dataset, context):
        def loss(genes):
            found = Stump.of(genes, dataset).probabilities(dataset.X)
            return -dataset.weights @ np.log(found[np.arange(len(found)), dataset.y])

        defaults = [
            *(ep.RealVectors(0, 1, 2), ep.Tournament(), ep.GaussianMutation()),
            *(ep.ElitistReplacement(), ep.BatchFitness(lambda genes: [*map(loss, genes)])),
        ]
        plugins = evomed.override(defaults, self.plugins or ())
        result = context.evolve("cut", plugins, max_generations=self.max_generations)
        return Stump.of(result.best, dataset)

    def describe(self):
        return f"Split at {self.schema_.feature_names[self.model_.feature]} > {self.model_.cut:g}."
