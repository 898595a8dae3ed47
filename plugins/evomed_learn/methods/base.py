"""What all estimators share: checking input, learning the schema, and running the search."""

import inspect
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, make_dataclass
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted, validate_data

from evomed import Array, EvomedError, Interrupted, check_number
from evomed.algorithm import MAX_POPULATION
from evomed_learn.checks.follow_up import classes_or_events, follow_up_problems
from evomed_learn.checks.leakage import mention_leaks
from evomed_learn.checks.patients import doubtful_identifiers, find_patients, identifier_problems
from evomed_learn.methods import PREVALENCE
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.fitted import Fitted
from evomed_learn.methods.thresholds import (
    INNER_FOLDS,
    ThresholdRule,
    choose_threshold,
    out_of_fold,
)
from evomed_learn.model_selection.budget import Budget
from evomed_learn.model_selection.dataset import Dataset, check_weights, number_groups
from evomed_learn.models.calibration import Cutoff, checked_probabilities
from evomed_learn.models.files import RUNNING
from evomed_learn.models.formula import FormulaModel
from evomed_learn.models.origin import Origin
from evomed_learn.notices import notify, refuse_all
from evomed_learn.outcomes.base import Outcome, as_target
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.continuous import Continuous
from evomed_learn.outcomes.labels import positive_class, required_positive
from evomed_learn.preprocessing.counts import are_counts
from evomed_learn.preprocessing.matching import as_trained, match_columns
from evomed_learn.preprocessing.remarks import is_training_table
from evomed_learn.preprocessing.schema import (
    Schema,
    as_table,
    categorical_names,
    is_named,
    names_in,
)
from evomed_learn.preprocessing.summaries import sample_for_summary, summarise_cohort

# A checkpoint judges for itself whether it can go on under other limits.
LIMITS = ("max_time", "max_evaluations", "max_generations")
# The data under the names that checkpoints have always taken its fingerprint with.
_Fingerprinted = make_dataclass("Training", ["X", "y", "weights", "groups", "n_classes"])


@dataclass(kw_only=True, eq=False, repr=False)
class EvolvedEstimator(Fitted, BaseEstimator, ABC):  # type: ignore[misc]
    """See `EvolvedClassifier`."""

    outcome_type: ClassVar[type[Outcome]]
    # If so, `evolve_model` gets `Schema.encode`'s columns, and gives `schema_` its own features.
    reads_columns: ClassVar[bool] = False

    population_size: int = 100
    max_evaluations: int | None = None
    max_time: float | None = None
    categorical: Any = None
    missing_values: Any = None
    keep: Any = None
    plugins: Sequence[object] | None = None
    checkpoint: Any = None
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Evolve a model.

        Ctrl-C raises `evomed.Interrupted`, and leaves the estimator with the best model so far.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
            May hold text and missing values.
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts as the row twice in the loss.
        groups : array of shape (rows,), optional
            Each row's patient. No split inside the fit parts a patient's rows. By default an id
            that repeats in X tells the patients, and so do copies of a row.
        """
        budget = Budget(max_time=self.max_time)
        for name in "model_", "_is_loaded", "_checksum":
            self.__dict__.pop(name, None)
        table = as_table(X)
        validate_data(self, table, y, skip_check_array=True)
        target = self._target(y, len(table))
        self.origin_ = Origin(self._target_name(y))
        weights, numbers = (
            check_weights(sample_weight, len(table)),
            number_groups(groups, len(table)),
        )
        if not (kept := weights > 0).all():
            table, target, weights, numbers = (a[kept] for a in (table, target, weights, numbers))
        outcome, encoded = self._learn_outcome(target)
        patients, names = None if groups is None else numbers, list[str]()
        if groups is None:
            codes = categorical_names(self.categorical, table)
            patients, names = find_patients(table, encoded, codes)
            numbers = numbers if patients is None else patients
        counts = weights if are_counts(weights, outcome.strata(encoded)) else None
        reading = self.categorical, self.missing_values
        self.schema_ = Schema.learn(table, *reading, patients, counts, names)
        if self.schema_.named and not is_training_table.get():
            self._check_leakage(table, classes_or_events(outcome, encoded))
        prepare = self.schema_.encode if self.reads_columns else self.schema_.transform
        dataset = Dataset(prepare(table), encoded, weights, numbers, outcome)
        if isinstance(outcome, Continuous) and not self.reads_columns:
            self.schema_.release(table, dataset.X)
        sample = sample_for_summary(table, numbers) if (weights == 1).all() else None
        # A caller who keeps no table gets its memory back for the search.
        del X, table, target
        pa.default_memory_pool().release_unused()

        context = self._context(dataset, budget)
        self.model_ = self._fit_model(dataset, context)
        self.cohort_ = sample and summarise_cohort(
            self.schema_, set(self.used_columns_), *sample, numbers, self._class_sizes(dataset)
        )
        self.logbook_, self.n_evaluations_ = context.logbook, budget.n_evaluations
        self.stop_reason_ = budget.stop_reason
        if budget.interrupted:
            raise Interrupted(self)
        if not self.model_.inputs:
            notify("the search found nothing: the model is a constant that uses no column")
        return self

    @abstractmethod
    def evolve_model(self, dataset: Dataset, context: FitContext) -> Any:
        """What a method implements: search, and return the model. `fit` calls it."""

    def _check_leakage(self, table: Any, labels: Array | None) -> None:
        kept = names_in(self.keep, self.schema_.names, "keep") | self.schema_.left_out.keys()
        kept |= categorical_names(self.categorical, table)
        problems = identifier_problems(doubtful_identifiers(table), kept)
        refuse_all((problems | follow_up_problems(table, labels, kept)).values())
        mention_leaks(table, labels, self.missing_values)

    def _fit_model(self, dataset: Dataset, context: FitContext) -> Any:
        return self.evolve_model(dataset, context)

    def _class_sizes(self, dataset: Dataset) -> dict[str, int]:
        return dict(zip(map(str, self._labels), np.bincount(dataset.strata).tolist(), strict=False))

    def _target_name(self, y: Any) -> str:
        return name if isinstance(name := getattr(y, "name", None), str) else ""

    def _target(self, y: Any, n_rows: int) -> Array:
        return as_target(y, n_rows)

    def _learn_outcome(self, y: Array) -> tuple[Outcome, Array]:
        return self.outcome_type.learn(y)

    def _default_evaluations(self, dataset: Dataset) -> int | None:
        """The budget when `max_evaluations` is None. It counts work, never seconds."""
        return None

    def _compile(self) -> None:
        """Compile what the search needs, so that doing so does not use up `max_time`."""

    def _context(self, dataset: Dataset, budget: Budget) -> FitContext:
        if not isinstance(self.plugins, list | tuple | None):
            raise EvomedError(f"plugins must be a list of plugins, not {self.plugins!r}")
        check_number("population_size", self.population_size, 1, MAX_POPULATION, whole=True)
        if self.max_evaluations is not None:
            check_number("max_evaluations", self.max_evaluations, 1, whole=True)
        budget.max_evaluations = self.max_evaluations or self._default_evaluations(dataset)
        if self.max_time is not None:
            check_number("max_time", self.max_time, 0)
            budget.started += self._seconds_compiling()
        key = None if self.checkpoint is None else self._checkpoint_key(dataset)
        running = self.n_jobs, bool(self.verbose), self.checkpoint
        return FitContext(self.population_size, budget, self._seed(), *running, key)

    def _seconds_compiling(self) -> float:
        """Only real compiling is free of `max_time`; loading compiled code is not."""
        from numba.core.event import install_timer

        seconds: list[float] = []
        with install_timer("numba:compile", seconds.append):
            self._compile()
        return sum(seconds)

    def _checkpoint_key(self, dataset: Dataset) -> dict[str, Any]:
        """Defaults are left out, so that a checkpoint outlives the adding of a setting."""
        from evomed_plugins.checkpoints.fingerprint import fingerprint

        defaults = inspect.signature(type(self)).parameters
        settings = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name not in (*RUNNING, *LIMITS, "keep")
            and repr(value) != repr(defaults[name].default)
        }
        data = dataset.X, dataset.y, dataset.weights, dataset.groups, dataset.n_classes
        return {
            "the estimator": type(self).__name__,
            "the data": fingerprint(_Fingerprinted(*data)),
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

    def _table(self, X: Any) -> Any:
        """A loaded model finds its columns by name. Else they are as in `fit`, as is usual."""
        check_is_fitted(self)
        table, schema = as_table(X), self.schema_
        if "_is_loaded" in vars(self) and schema.named and is_named(table):
            return as_trained(schema, table, match_columns(schema, self.used_columns_, [*table]))
        validate_data(self, table, reset=False, skip_check_array=True)
        return table

    def _features(self, X: Any) -> Array:
        """An estimator has no place for a row's note, so it warns or raises."""
        features, remarks = self._read(X)
        remarks.refuse_mismatches()
        remarks.tell("Every row is scored; check(X) gives each row's note")
        return features

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.endswith("_") and not name.startswith("_"):
                check_is_fitted(self)
            return super().__getattribute__(name)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle says no more of the unused columns than a model file does."""
        reduced = {"schema_": self._needed_schema} if self.__sklearn_is_fitted__() else {}
        return {**super().__getstate__(), **reduced}

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return str(estimator_html_repr(self))
        return f"<b>{escape(type(self).__name__)}</b><pre>{escape(self.describe())}</pre>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class EvolvedClassifier(ClassifierMixin, EvolvedEstimator):  # type: ignore[misc]
    """The base of every classifier, and the settings that they share.

    A subclass names its `model_type` and implements `evolve_model`. The model is a msgspec
    struct with all that prediction needs besides the schema. It has `inputs`, the features
    that it reads, `probabilities(X)`, and `decide(X)`, which gives class numbers.

    Parameters
    ----------
    population_size : int
    max_evaluations : int, optional
        For all runs of the fit together.
    max_time : float, optional
        Seconds for the whole fit.
    pos_label : label, optional
        Of two classes, the one that high scores stand for.
    threshold : float or "prevalence", optional
        Of two classes, the probability from which the positive one is predicted. By default the
        method's own rule decides, which for most is 0.5.
    sensitivity, specificity : float, optional
        Instead, set the threshold so that new patients get this on average. It is learned on
        inner folds, which for all methods but the formula are five more fits.
    categorical : list of columns, optional
        Columns whose numbers are codes.
    missing_values : dict, optional
        By column, a value or a list of values that stand for a missing value.
    keep : list of columns, optional
        Measurements that look like row numbers, ids, dates or a follow-up time.
    plugins : list, optional
        Each replaces the default that owns the same role, or is added.
    checkpoint : path, optional
        A journal from which the same fit resumes.
    random_state, n_jobs, verbose
        As in scikit-learn. The model does not depend on `n_jobs`.

    Attributes
    ----------
    classes_, threshold_, used_columns_, n_evaluations_, logbook_, stop_reason_
    """

    outcome_type = Classes
    # Whether `evolve_model` applies the three settings of the threshold itself.
    sets_threshold = False
    pos_label: Any = None
    threshold: float | str | None = None
    sensitivity: float | None = None
    specificity: float | None = None

    def predict(self, X: Any) -> Array:
        """Each row's label. Where the model has thresholds, they decide."""
        features = self._features(X)
        return np.asarray(self.classes_[self._decide(features)])

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        features = self._features(X)
        return checked_probabilities(self.model_, features)

    def _learn_outcome(self, y: Array) -> tuple[Outcome, Array]:
        outcome, numbers = super()._learn_outcome(y)
        self.classes_ = outcome.classes
        positive_class(self.classes_, self.pos_label)
        for name, value in ThresholdRule.of(self).given.items():
            if (n := len(self.classes_)) > 2:
                raise EvomedError(f"{name} sets a threshold between two classes, not {n}")
            # These two decide alike for either class.
            if name != "threshold" or value not in (PREVALENCE, 0.5):
                required_positive(self.classes_, self.pos_label, name)
        return outcome, numbers

    def _fit_model(self, dataset: Dataset, context: FitContext) -> Any:
        rule, self.cutoff_ = ThresholdRule.of(self), None
        if not rule.given or self.sets_threshold:
            return self.evolve_model(dataset, context)

        def predict(held: Array) -> Array:
            seconds = self.max_time and self.max_time / (INNER_FOLDS + 1)
            budget = Budget(max_evaluations=context.budget.max_evaluations, max_time=seconds)
            inner = FitContext(self.population_size, budget, context.seed, self.n_jobs)
            model = copy(self).evolve_model(dataset.take(~held), inner)
            if budget.interrupted:
                raise KeyboardInterrupt
            return np.asarray(model.probabilities(dataset.X[held]))

        c, risks = 1 if self.positive_class_ is None else self.positive_class_, None
        if rule.needs_held_out_rows:
            risks = out_of_fold(dataset, predict, context.rng("threshold"))[:, c]
        model = self.evolve_model(dataset, context)
        if risks is not None:
            risks = np.array([risks, model.probabilities(dataset.X)[:, c]])
        found = choose_threshold(rule, risks, dataset.y == c, dataset.weights, dataset.groups)
        # A formula keeps the threshold on its own scale, where its text and its exports read it.
        if isinstance(model, FormulaModel):
            return model.cut_at(Cutoff(c, found))
        self.cutoff_ = Cutoff(c, found)
        return model


class EvolvedRegressor(RegressorMixin, EvolvedEstimator):  # type: ignore[misc]
    """As `EvolvedClassifier`, for a number. Its model has `inputs` and `estimate(X)`."""

    outcome_type = Continuous

    def predict(self, X: Any) -> Array:
        """Each row's estimate of the target."""
        features = self._features(X)
        return np.asarray(self.model_.estimate(features))
