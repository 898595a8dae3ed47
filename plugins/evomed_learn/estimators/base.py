"""What all estimators share: checking input, preparing the table, and running the search."""

import inspect
import secrets
import time
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import check_number
from evomed_learn.calibration import checked_probabilities
from evomed_learn.estimators.search import Search
from evomed_learn.notices import notify
from evomed_learn.tables.labels import check_spellings, positive_class
from evomed_learn.tables.limits import MAX_CLASSES
from evomed_learn.tables.patients import mention_hidden_identifiers
from evomed_learn.tables.preparation import Preparation, as_table
from evomed_learn.tables.training import Training, check_weights, number_groups

# Settings that say how a fit is run, not what it gives.
RUNNING = ("n_jobs", "verbose", "checkpoint")
# A checkpoint judges for itself whether it can go on under other limits.
LIMITS = ("max_time", "max_evaluations", "max_generations")


class EvolvedEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass takes the settings below, and implements `_search`.

    That gives `model_`, a msgspec struct with all that prediction needs besides the preparation.
    It is what `save` writes, and its `inputs` lists the features that it reads.
    """

    population_size: int
    max_evaluations: int | None
    max_time: float | None
    categorical: Any
    missing_values: Any
    plugins: Any
    checkpoint: Any
    random_state: Any
    n_jobs: int | None
    verbose: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Evolve a model.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
            May hold text and blanks.
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts as the row twice in the loss.
        groups : array of shape (rows,), optional
            Each row's patient. No split inside the fit parts a patient's rows.
        """
        started = time.monotonic()
        self.__dict__.pop("model_", None)
        table = as_table(X)
        validate_data(self, table, y, skip_check_array=True)
        target = column_or_1d(y, warn=True)
        check_consistent_length(table, target)
        if (blank := pd.isna(target)).any():
            raise EvomedError(
                f"y is blank (NaN) in {blank.sum()} rows, first in row {blank.argmax() + 1}"
            )
        weights = check_weights(sample_weight, len(table))
        numbers = number_groups(groups, len(table))
        if not (kept := weights > 0).all():
            table, target, weights, numbers = (
                table[kept],
                target[kept],
                weights[kept],
                numbers[kept],
            )
        encoded, n_classes = self._learn_target(target)
        if groups is None:
            mention_hidden_identifiers(table, encoded)
        self.preparation_ = Preparation.learn(table, self.categorical, self.missing_values)
        training = Training(
            self.preparation_.transform(table), encoded, weights, numbers, n_classes
        )
        # A caller who keeps no table gets its memory back for the search.
        del X, table, target
        pa.default_memory_pool().release_unused()

        search = self._plan_search(training, started)
        self.model_ = self._search(training, search)
        self.logbook_, self.n_evaluations_ = search.logbook, search.n_evaluations
        self.stop_reason_ = search.stop_reason
        if self.stop_reason_ == "interrupted":
            notify("the search was interrupted; the model is the best so far")
        if not self.model_.inputs:
            notify("the search found nothing: the model is a constant that uses no column")
        return self

    @abstractmethod
    def _learn_target(self, y: Array) -> tuple[Array, int]:
        """The target as numbers, and how many classes it has."""

    @abstractmethod
    def _search(self, training: Training, search: Search) -> Any:
        """Evolve and return the model."""

    @abstractmethod
    def _default_evaluations(self, training: Training) -> int | None:
        """The budget when `max_evaluations` is None. It counts work, never seconds."""

    def _compile(self) -> None:
        """Compile what the search needs, so that doing so does not use up `max_time`."""

    def _plan_search(self, training: Training, started: float) -> Search:
        if not isinstance(self.plugins, list | tuple | None):
            raise EvomedError(f"plugins must be a list of plugins, not {self.plugins!r}")
        check_number("population_size", self.population_size, 1, whole=True)
        evaluations = self.max_evaluations
        if evaluations is None:
            evaluations = self._default_evaluations(training)
        else:
            check_number("max_evaluations", evaluations, 1, whole=True)
        if self.max_time is not None:
            check_number("max_time", self.max_time, 0)
            started += self._seconds_compiling()
        seed = self._seed()
        key = None if self.checkpoint is None else self._checkpoint_key(training)
        running = self.n_jobs, bool(self.verbose), self.checkpoint
        limits = self.population_size, evaluations, self.max_time
        return Search(*limits, seed, *running, key, started=started)

    def _seconds_compiling(self) -> float:
        """Only real compiling is free of `max_time`; loading compiled code is not."""
        from numba.core.event import install_timer

        seconds: list[float] = []
        with install_timer("numba:compile", seconds.append):
            self._compile()
        return sum(seconds)

    def _checkpoint_key(self, training: Training) -> dict[str, Any]:
        """Defaults are left out, so that a checkpoint outlives the adding of a setting."""
        from evomed_plugins.checkpoints.fingerprint import fingerprint

        defaults = inspect.signature(type(self)).parameters
        settings = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name not in (*RUNNING, *LIMITS) and repr(value) != repr(defaults[name].default)
        }
        return {
            "the estimator": type(self).__name__,
            "the data": fingerprint(training),
            "the list of changed settings": ", ".join(settings),
            **settings,
        }

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        if self.random_state is None:
            # A fit that is to be resumed must split its rows the same way again.
            return secrets.randbits(63) if self.checkpoint is None else 0
        check_number("random_state", self.random_state, 0, whole=True)
        return int(self.random_state)

    def _features(self, X: Any) -> Array:
        """New rows as the model's features."""
        check_is_fitted(self)
        table = as_table(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        return self.preparation_.transform(table, self.model_.inputs)

    @property
    def used_columns_(self) -> list[str]:
        """The columns that the model reads."""
        return self.preparation_.names_of(self.model_.inputs)

    def describe(self) -> str:
        """The fitted model in words, as `evomed show` prints it."""
        return f"{type(self).__name__} on {', '.join(self.used_columns_)}"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class EvolvedClassifier(ClassifierMixin, EvolvedEstimator):  # type: ignore[misc]
    """Its model has `probabilities(X)` and `decide(X)`, which gives class numbers."""

    pos_label: Any

    def predict(self, X: Any) -> Array:
        """Each row's label. Where the model has thresholds, they decide."""
        features = self._features(X)
        return np.asarray(self.classes_[self.model_.decide(features)])

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        features = self._features(X)
        return checked_probabilities(self.model_, features)

    @property
    def positive_class_(self) -> int | None:
        """The position in `classes_` of the positive label, if that is stated or evident."""
        return positive_class(self.classes_, self.pos_label)

    def _learn_target(self, y: Array) -> tuple[Array, int]:
        if y.dtype.kind == "f":
            check_array(y, ensure_2d=False, input_name="y")
        if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
            raise EvomedError("y mixes text and numbers")
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) == 1:
            raise EvomedError(f"there is only one class, {self.classes_.tolist()[0]!r}")
        if len(self.classes_) > MAX_CLASSES:
            raise EvomedError(
                f"there are {len(self.classes_):,} classes; the limit is {MAX_CLASSES}"
            )
        check_spellings(self.classes_)
        positive_class(self.classes_, self.pos_label)
        return numbers, len(self.classes_)


class EvolvedRegressor(RegressorMixin, EvolvedEstimator):  # type: ignore[misc]
    """Its model has `estimate(X)`."""

    def predict(self, X: Any) -> Array:
        """Each row's estimate of the target."""
        features = self._features(X)
        return np.asarray(self.model_.estimate(features))

    def _learn_target(self, y: Array) -> tuple[Array, int]:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), 0
