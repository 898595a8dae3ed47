"""What the evolved SVMs share: their limits, and the course of a fit."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

import evomed
from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import check_number
from evomed.roles import expand, roles_of
from evomed_learn.estimators.base import EvolvedClassifier
from evomed_learn.estimators.haste import note_haste, spare_workers
from evomed_learn.estimators.search import Search, fitness_among, on_rows
from evomed_learn.estimators.svm_rows import SVMRows
from evomed_learn.estimators.svm_training import Finalist, LastTraining
from evomed_learn.notices import listing, notify
from evomed_learn.svm_model import SVMModel
from evomed_learn.tables.training import Training
from evomed_plugins import StartFrom
from evomed_plugins.fitness.svm.base import class_weights, confined_class

# The Gram matrix of this many rows takes 1.15 GB, and a file of this many cells about 180 MB.
MAX_ROWS, MAX_CELLS = 12_000, 7_000_000
CALIBRATION_FOLDS = 5
# How often folds are dealt in the hope of having each class in two of them.
DEALS = 50
# Roughly what cross-validating an SVM takes for each pair of rows. It serves only to divide
# `max_time`; keeping to it rests on the clock.
SECONDS_PER_PAIR, SECONDS_PER_PAIR_AND_FEATURE = 6e-8, 1e-10
# The search sees so few rows that this many candidates would fit into the time.
CANDIDATES_IN_TIME, MIN_SEARCH_ROWS = 60, 200
# The last training is left the time of this many cross-validations, up to a share of all.
RESERVED_TRAININGS, MAX_RESERVED = 4, 2 / 3


class EvolvedSVM(EvolvedClassifier):
    """A subclass takes the settings below too, and implements `_evolve`."""

    model_: SVMModel

    cv: int
    search_rows: int
    class_weight: Any
    max_iter: int | None

    def decision_function(self, X: Any) -> Array:
        """The SVM's scores, laid out as by `SVC.decision_function`. They govern `predict`."""
        features = self._features(X)
        return self.model_.decisions(features).values

    @property
    def n_support_(self) -> Array:
        """The number of support vectors of each class."""
        check_is_fitted(self)
        return np.array(self.model_.counts)

    @property
    def n_iter_(self) -> int:
        """The iterations that the solver took for the model, in its slowest pair of classes."""
        check_is_fitted(self)
        return self.model_.iterations

    @property
    def saving_notice(self) -> str:
        check_is_fitted(self)
        return (
            f"the model holds {sum(self.model_.counts):,} patients' rows as support vectors, with "
            "their classes; protect the file as you do the data"
        )

    @abstractmethod
    def _evolve(
        self, sample: SVMRows, n_rows: int, search: Search, reserve: float
    ) -> Iterable[Finalist]:
        """Search on a sample of the `n_rows`, leaving `reserve` seconds. The best come first."""

    def _learn_target(self, y: Array) -> tuple[Array, int]:
        self._check_size(len(y), self.n_features_in_)
        return super()._learn_target(y)

    def _check_size(self, rows: int, features: int) -> None:
        if rows > MAX_ROWS or rows * features > MAX_CELLS:
            raise EvomedError(
                f"the table has {rows:,} rows of {features:,} features; an SVM's limits are "
                f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Fit a sample, or a formula"
            )

    def _search(self, training: Training, search: Search) -> SVMModel:
        self._check_size(*training.X.shape)
        check_number("cv", self.cv, 2, whole=True)
        check_number("search_rows", self.search_rows, 20, MAX_ROWS, whole=True)
        spare_workers(search)
        rows = SVMRows.of(training, self._folds(training, self.cv, search.rng("folds")))
        pair_seconds = SECONDS_PER_PAIR + SECONDS_PER_PAIR_AND_FEATURE * training.X.shape[1]
        sample = self._sample(rows, search, pair_seconds)
        needed = RESERVED_TRAININGS * pair_seconds * len(rows) ** 2
        reserve = min(needed, MAX_RESERVED * search.seconds_left)
        fresh_folds = self._folds(training, CALIBRATION_FOLDS, search.rng("calibration"))
        by_class = class_weights(self.class_weight, self.classes_)
        last = LastTraining(replace(rows, folds=fresh_folds), by_class, self.max_iter, search)
        # BLAS's threads gain nothing on matrices of this size, and would ignore `n_jobs`.
        with threadpool_limits(1):
            return last.model(self._evolve(sample, len(rows), search, reserve), len(sample))

    def _sample(self, rows: SVMRows, search: Search, pair_seconds: float) -> SVMRows:
        """The rows that the search sees."""
        affordable = math.sqrt(search.seconds_left / CANDIDATES_IN_TIME / pair_seconds)
        size = int(min(self.search_rows, max(affordable, MIN_SEARCH_ROWS)))
        sample = rows.subsample(size, search.rng("subsample"))
        if sample is not rows:
            seen = f"the search sees {len(sample):,} of the {len(rows):,} rows"
            if size < self.search_rows:
                note_haste(search, seen)
            else:
                notify(f"{seen} (search_rows); the last training is not limited to those")
        return sample

    def _folds(self, training: Training, count: int, rng: np.random.Generator) -> Array:
        """Folds that keep patients whole, and leave every class in each training set."""
        for _ in range(DEALS):
            folds = training.folds(count, rng)
            if (small := confined_class(training.y, folds)) is None:
                return folds
        rows = training.y == small
        raise EvomedError(
            f"the class {listing([self.classes_[small]])} is too small: cross-validation needs it "
            f"in two folds, and it has {rows.sum()} row(s) of "
            f"{len(np.unique(training.groups[rows]))} patient(s)"
        )

    def _recipe_for(
        self, sample: SVMRows, defaults: Sequence[object], starts: Sequence[Any]
    ) -> list[object]:
        """The defaults and the user's plugins, with the fitness bound to the search's rows."""
        recipe = evomed.override(defaults, self.plugins or ())
        positive = None if self.positive_class_ is None else self.classes_[self.positive_class_]
        labels, unbound = self.classes_[sample.training.y], fitness_among(recipe)
        data = sample.standardised, labels, sample.training.weights, sample.folds, positive
        recipe = [on_rows(each, *data) if each is unbound else each for each in recipe]
        # A run has one StartFrom, in which the user's individuals come first.
        theirs = next((each for each in recipe if isinstance(each, StartFrom)), StartFrom([]))
        first = theirs.individuals
        if isinstance(first, evomed.Batch):
            representation: Any = next(p for p in expand(recipe) if "populate" in roles_of(p))
            first = [representation.decode(genes) for genes in first.genes]
        room = max(0, self.population_size - len(first))
        merged = replace(theirs, individuals=[*first, *starts[:room]])
        return [*(each for each in recipe if each is not theirs), merged]
