"""What the evolved SVMs share: their limits, and the course of a fit."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import evomed
from evomed import Array, EvomedError, check_number
from evomed_learn.methods.base import EvolvedClassifier
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.recipes import compose, owner_of
from evomed_learn.methods.svm.description import FittedSVM
from evomed_learn.methods.svm.finalists import STANDARD
from evomed_learn.methods.svm.rows import SVMRows
from evomed_learn.methods.svm.training import GROWTH_EXPONENT, Finalist, FinalTraining
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import complete_folds
from evomed_learn.models.svm import SVMModel
from evomed_learn.notices import notify
from evomed_learn.outcomes.base import Outcome
from evomed_plugins import StartFrom, gram
from evomed_plugins.fitness.svm import class_weights
from evomed_plugins.representations.kernels import LINEAR

# The Gram matrix of this many rows takes 1.15 GB, and a file of this many cells about 180 MB.
MAX_ROWS, MAX_CELLS = 12_000, 7_000_000
CALIBRATION_FOLDS = 5
# The search sees so few rows that this many candidates would fit into the time.
CANDIDATES_IN_TIME, MIN_SEARCH_ROWS = 60, 200
# The last training is left the time of this many cross-validations, up to a share of all.
RESERVED_TRAININGS, MAX_RESERVED = 4, 2 / 3


@dataclass(kw_only=True, eq=False, repr=False)
class EvolvedSVM(FittedSVM, EvolvedClassifier):
    """A subclass documents these settings, and implements `_evolve`."""

    cv: int = 5
    search_rows: int = 1000
    class_weight: Any = None
    max_iter: int | None = None
    keep_support_vectors: bool = False

    def decision_function(self, X: Any) -> Array:
        """The SVM's scores, laid out as by `SVC.decision_function`. They govern `predict`."""
        features = self._features(X)
        return self.model_.decisions(features).values

    @abstractmethod
    def _evolve(
        self, sample: SVMRows, n_rows: int, context: FitContext, reserve: float
    ) -> Iterable[Finalist]:
        """Search on a sample of the `n_rows`, leaving `reserve` seconds. Best first."""

    def _learn_outcome(self, y: Array) -> tuple[Outcome, Array]:
        self._check_size(len(y), self.n_features_in_)
        return super()._learn_outcome(y)

    def _check_size(self, rows: int, features: int) -> None:
        if rows > MAX_ROWS or rows * features > MAX_CELLS:
            raise EvomedError(
                f"the table has {rows:,} rows of {features:,} features; an SVM's limits are "
                f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Fit a sample, or a formula"
            )

    def _compile(self) -> None:
        gram(LINEAR, np.zeros((200, 1)))

    def evolve_model(self, dataset: Dataset, context: FitContext) -> SVMModel:
        self._check_size(*dataset.X.shape)
        check_number("cv", self.cv, 2, whole=True)
        check_number("search_rows", self.search_rows, 20, MAX_ROWS, whole=True)
        context.spare_workers()
        rows = SVMRows.of(dataset, complete_folds(dataset, self.cv, context.rng("folds")))
        fresh_folds = complete_folds(dataset, CALIBRATION_FOLDS, context.rng("calibration"))
        by_class = class_weights(self.class_weight, self.classes_)
        all_rows, keep = replace(rows, folds=fresh_folds), self.keep_support_vectors
        final = FinalTraining(all_rows, by_class, self.max_iter, context, keep)
        # BLAS's threads gain nothing on matrices of this size, and would ignore `n_jobs`.
        with threadpool_limits(1):
            sample, seconds = self._sample(final, rows, context)
            reserve = min(RESERVED_TRAININGS * seconds, MAX_RESERVED * context.budget.seconds_left)
            return final.model(self._evolve(sample, len(rows), context, reserve), len(sample))

    def _sample(
        self, final: FinalTraining, rows: SVMRows, context: FitContext
    ) -> tuple[SVMRows, float]:
        """The rows that the search sees, and the time that one SVM of all rows would take."""
        probe, most = partial(final.fit, STANDARD), min(self.search_rows, len(rows))
        timing = context.budget.affordable(
            probe, MIN_SEARCH_ROWS, most, GROWTH_EXPONENT, 1 / CANDIDATES_IN_TIME
        )
        sample = rows.subsample(timing.rows, context.rng("subsample"))
        seen = f"the search sees {len(sample):,} of the {len(rows):,} rows"
        if timing.rows < most:
            context.note_short_time(seen)
        elif sample is not rows:
            notify(f"{seen} (search_rows); the final training is not limited to those")
        return sample, timing.seconds_for(len(rows))

    def _recipe_for(
        self, sample: SVMRows, defaults: Sequence[object], starts: Sequence[Any]
    ) -> list[object]:
        """The defaults and the user's plugins, with the fitness bound to the search's rows."""
        positive = None if self.positive_class_ is None else self.classes_[self.positive_class_]
        labels = self.classes_[sample.dataset.y]
        data = sample.standardised, labels, sample.dataset.weights, sample.folds, positive
        recipe = compose(defaults, self.plugins, *data)
        # A run has one StartFrom, in which the user's individuals come first.
        theirs = next((each for each in recipe if isinstance(each, StartFrom)), StartFrom([]))
        first = theirs.individuals
        if isinstance(first, evomed.Batch):
            first = list(map(owner_of("populate", recipe).decode, first.genes))
        room = max(0, self.population_size - len(first))
        merged = replace(theirs, individuals=[*first, *starts[:room]])
        return [*(each for each in recipe if each is not theirs), merged]
