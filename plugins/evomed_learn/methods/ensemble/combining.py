"""From a pool of members to an ensemble, on rows that the members did not train on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

import evomed
import evomed_plugins as parts
from evomed import Array
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.symbolic.search import with_few_digits
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.ensemble import EnsembleModel, Member, classes_served
from evomed_learn.models.formula import Formula
from evomed_learn.outcomes.continuous import Continuous
from evomed_plugins import SelfConfiguring
from evomed_plugins.expressions import (
    Apply,
    Expression,
    Input,
    fold_constants,
    inputs_of,
    mean,
    renumbered,
)

COMBINATIONS = ("formula", "mean", "weighted", "best")
FUNCTIONS = ("mean", "add", "sub", "mul", "min", "max", "sin", "sqrt")
MAX_DEPTH, MAX_LENGTH = 6, 31
# What a node must save in total squared error.
NODE_PENALTY = 0.02
# The pool's weighted mean is taken on no more rows than this.
MAX_CONSENSUS_ROWS = 2000


class _ErrorAndSize(parts.MeanSquaredError):
    @evomed.hookimpl
    def evomed_evaluate(
        self, genes: Array, limit: Array | None, algorithm: evomed.Algorithm
    ) -> Array:
        penalties = NODE_PENALTY * algorithm.representation.sizes(genes) / self.data[2].sum()
        return np.asarray(super().evomed_evaluate(genes, limit, algorithm) + penalties)


@dataclass(frozen=True, eq=False)
class Pool:
    """Members, and the validation set that ranks them.

    Attributes
    ----------
    dataset, validation : all rows, and the validation set
    errors : each member's Brier score on those rows
    """

    members: Sequence[Member]
    errors: Array
    dataset: Dataset
    validation: Dataset
    positive: int

    @classmethod
    def rank(
        cls, models: Sequence[Member], dataset: Dataset, validation: Dataset, positive: int
    ) -> "Pool":
        """Number the members of each kind, whose name so far is their kind's letter, best first."""
        truth = np.eye(validation.n_classes)[validation.y]
        squares = (((m.model.probabilities(validation.X) - truth) ** 2).sum(axis=1) for m in models)
        errors = np.array([np.average(each, weights=validation.weights) for each in squares])
        members: list[Member] = []
        for each in (models[number] for number in errors.argsort(kind="stable")):
            place = sum(other.name[0] == each.name for other in members)
            members.append(structs.replace(each, name=f"{each.name}{place}"))
        return cls(members, np.sort(errors), dataset, validation, positive)

    @property
    def weights(self) -> Array:
        """The more rows there are to validate on, the more a difference in error counts."""
        ratios = (self.errors[0] + 1e-6) / (self.errors + 1e-6)
        weights = ratios ** np.sqrt(len(self.validation.y))
        return np.asarray(weights / weights.sum())

    def average(self, how: str) -> EnsembleModel:
        """The "best" member alone, the "mean" of all, or their "weighted" mean."""
        count = 1 if how == "best" else len(self.members)
        weights = self.weights if how == "weighted" else np.full(count, 1 / count)
        shares = tuple(share for each in weights.tolist() if (share := round(each, 5)))
        members = tuple(self.members[: len(shares)])
        return EnsembleModel(members, self.dataset.n_classes, self.positive, None, shares)

    def evolve(
        self, context: FitContext, consensus: float, plugins: Sequence[object]
    ) -> EnsembleModel:
        """Evolve a formula over the members' probabilities, and keep the members that it uses.

        Among dozens of members, some formula always fits a few held-out rows by chance. So it
        must also follow the pool's weighted mean, which counts as `consensus` rows.
        """
        validation = self.validation
        X = self._predictions(validation.X)
        y = np.concatenate([validation.y == label for label in self._served]).astype(float)
        weights = np.tile(validation.weights / validation.weights.mean(), len(self._served))
        if consensus:
            step = -(-len(self.dataset.X) // MAX_CONSENSUS_ROWS)
            more = self._predictions(rows := self.dataset.X[::step])
            X, y = np.vstack([X, more]), np.concatenate([y, more @ self.weights])
            weights = np.concatenate([weights, np.full(len(more), consensus / len(rows))])

        primitives = parts.primitive_set(X.shape[1], FUNCTIONS, weighted=False, constants=(0, 1))
        trees = parts.Trees(primitives, MAX_DEPTH, MAX_LENGTH)
        counts = [n for n in (16, 8, 4, 2, 1) if n <= len(self.members)][: context.population_size]
        start = parts.StartFrom([parts.to_tree(trees, _mean_of(range(n))) for n in counts])
        defaults = [trees, start, *SelfConfiguring.for_trees().parts, _ErrorAndSize(X, y, weights)]
        # The other half of the time is for training the kept members further.
        reserve = context.budget.seconds_left / 2
        result = context.evolve("combination", evomed.override(defaults, plugins), reserve=reserve)
        evolved = fold_constants(parts.to_expression(trees, result.winner.genes[0]))
        evolved = with_few_digits(evolved, Dataset(X, y, weights, np.arange(len(y)), Continuous()))

        used = inputs_of(evolved)
        formula = Formula(renumbered(evolved, used.index))
        members = tuple(self.members[number] for number in used)
        return EnsembleModel(members, self.dataset.n_classes, self.positive, formula)

    @property
    def _served(self) -> list[int]:
        return classes_served(self.dataset.n_classes, self.positive)

    def _predictions(self, X: Array) -> Array:
        """A column a member, with the rows of one class after those of another."""
        each = (member.model.probabilities(X)[:, self._served] for member in self.members)
        return np.column_stack([predictions.ravel(order="F") for predictions in each])


def _mean_of(members: range) -> Expression:
    """For a number of members that is a power of two."""
    if (half := len(members) // 2) == 0:
        return Input(members[0])
    return Apply(mean, (_mean_of(members[:half]), _mean_of(members[half:])))
