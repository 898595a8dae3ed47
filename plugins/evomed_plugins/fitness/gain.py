"""How much a new term would improve a logistic model."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from evomed import Algorithm, Batch, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.fitness.data import DataFitness
from evomed_plugins.fitness.projection import Projection
from evomed_plugins.fitness.rows import Rows
from evomed_plugins.losses import indicators, softmax
from evomed_plugins.representations.formulas.conversion import input_numbers
from evomed_plugins.representations.trees.plugin import Trees
from evomed_plugins.scaling import standardised


@dataclass(frozen=True, eq=False)
class TermGain(DataFitness):
    """The fall in total log-loss from adding a tree as a term, after one Newton step; maximised.

    The step refits the model's other terms too, so a tree earns nothing for what they explain.
    With several classes the gain is that of the class which profits most. The fitness is
    gain² ÷ (gain + penalty): about gain − penalty for a strong term, while weak ones still
    differ by their gain. Individuals get the columns "gain" and "penalty".

    Parameters
    ----------
    y : class numbers from 0, if `scores` are given
    scores : array of shape (rows,) or (rows, classes), optional
        The model's log-odds of class 1, or the inputs of its softmax; by default the base rates.
    terms : array of shape (rows, terms), optional
        The values of the terms that the model has, without the intercept.
    ridge : float
        The penalty on the squared coefficient of a term, scaled to a variance of 1.
    input_penalty : float, or one for each input
    constant_penalty : float
        What each use of an input, and each tunable number, adds to a tree's penalty.
    max_inputs : int, optional
        A tree with more uses of inputs is invalid.
    """

    scores: ArrayLike | None = field(default=None, repr=False)
    terms: ArrayLike | None = field(default=None, repr=False)
    ridge: float = 1.0
    input_penalty: Any = field(default=3.0, repr=False)
    constant_penalty: float = 2.5
    max_inputs: int | None = None
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    maximise: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("TermGain's ridge", self.ridge, 1e-6)
        check_number("TermGain's input_penalty", np.min(self.input_penalty), 0)
        check_number("TermGain's constant_penalty", self.constant_penalty, 0)
        if self.max_inputs is not None:
            check_number("TermGain's max_inputs", self.max_inputs, 1, whole=True)

    def given(self, scores: ArrayLike, terms: ArrayLike) -> Self:
        """The same fitness for another model of the same rows, which are not laid out again."""
        changed = replace(self, scores=scores, terms=terms)
        vars(changed).update(data=self.data, rows=self.rows)
        return changed

    @hookimpl
    def evomed_evaluate(self, genes: Array, algorithm: Algorithm) -> Batch:
        return self.judge(algorithm.representation, genes, algorithm.n_jobs)

    def judge(self, trees: Trees, genes: Array, n_jobs: int = 1) -> Batch:
        """The trees' cost, gain and penalty."""
        rows = self.rows
        sums = self._projection.of(
            lambda some: rows.outputs(trees, genes[some]), len(genes), n_jobs
        )
        information = sums.information + self.ridge * sums.variance
        gain = (sums.gradient**2 / (2 * information + 1e-30)).max(axis=1)
        inputs = input_numbers(trees, genes)
        penalties = np.append(np.broadcast_to(self.input_penalty, rows.n_inputs), 0)
        numbers = trees.grammar.symbols["tunable"][genes["symbol"]] & (genes["size"] > 0)
        penalty = penalties[inputs].sum(axis=1) + self.constant_penalty * numbers.sum(axis=1)
        valid = np.isfinite(gain) & ((inputs >= 0).sum(axis=1) <= (self.max_inputs or np.inf))
        gain[~valid] = 0
        cost = np.where(valid, -(gain**2) / np.maximum(gain + penalty, 1e-300), np.inf)
        return Batch(cost=cost, gain=gain, penalty=penalty)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.data[0])

    @cached_property
    def _projection(self) -> Projection:
        weights = self.data[2]
        targets, predicted = self._targets_and_probabilities()
        terms = np.empty((len(weights), 0)) if self.terms is None else self._by_row("terms")
        bases = [np.column_stack([np.ones(len(terms)), standardised(terms, weights)])]
        hessians = predicted * (1 - predicted)
        return Projection(targets - predicted, hessians, weights, bases * targets.shape[1])

    def _targets_and_probabilities(self) -> tuple[Array, Array]:
        _, y, weights = self.data
        if self.scores is None:
            classes, numbers = np.unique(y, return_inverse=True)
            targets = indicators(numbers, len(classes))
            return targets, np.broadcast_to(np.average(targets, 0, weights), targets.shape)
        scores = self._by_row("scores")
        n_classes = max(2, scores.shape[1])
        if not np.isin(y, np.arange(n_classes)).all():
            raise EvomedError(f"TermGain's y must hold the class numbers 0 to {n_classes - 1}")
        if scores.shape[1] == 2:
            scores = np.diff(scores, axis=1)
        return indicators(y, n_classes), softmax(scores)

    def _by_row(self, name: str) -> Array:
        """The scores or terms as a matrix, without the rows that weigh nothing."""
        values, count = np.asarray(getattr(self, name), np.float64), np.size(self.y)  # type: ignore[arg-type]
        if values.ndim not in (1, 2) or len(values) != count or not np.isfinite(values).all():
            raise EvomedError(f"TermGain's {name} must be finite numbers for each of {count} rows")
        matrix = values[:, None] if values.ndim == 1 else values
        return matrix if self.sample_weight is None else matrix[np.asarray(self.sample_weight) > 0]
