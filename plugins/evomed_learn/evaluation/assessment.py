"""What an evaluation must know of a kind of outcome. All else in this folder serves any kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from evomed import Array
from evomed_learn.evaluation.cohort import Cohort, Predictions
from evomed_learn.evaluation.intervals import Measure
from evomed_learn.evaluation.risks import Event
from evomed_learn.evaluation.table import Table
from evomed_learn.outcomes.base import Outcome

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation


class Metric(NamedTuple):
    title: str
    digits: int = 3
    short: str = ""


class Assessment(ABC):
    """How predictions of one kind of outcome are made, measured and put into words.

    Attributes
    ----------
    metrics : those that `measure` gives, in the order of the main table
    headline : the metrics that lead the summary; the first is the one that methods are ranked by
    brief : the metrics of a subgroup, a site or a compared method
    glossary : what the metrics mean, for the report
    baselines : those that always run; differences are from the first, and the last uses no column
    optional_baselines : those that `compare` can name
    method_ending : what the names of its methods end in
    positive : which of the `values` is the risk of the one event that is predicted, if there is one
    effect : what the exponential of a difference in `linear_predictors` is, or else the difference
    """

    metrics: ClassVar[Mapping[str, Metric]]
    headline: ClassVar[tuple[str, ...]]
    brief: ClassVar[tuple[str, ...]]
    glossary: ClassVar[Mapping[str, str]]
    baselines: ClassVar[tuple[str, ...]]
    optional_baselines: ClassVar[tuple[str, ...]] = ()
    method_ending: ClassVar[str] = ""
    effect: ClassVar[str]
    effect_is_ratio: ClassVar[bool] = True
    outcome: Outcome
    positive: int | None

    @staticmethod
    @abstractmethod
    def accepts(estimator: Any) -> bool:
        """Whether it predicts this kind of outcome."""

    @classmethod
    @abstractmethod
    def learn(
        cls, estimator: Any, y: Any, n_rows: int, *, external: bool, **options: Any
    ) -> tuple[Self, Array]:
        """The assessment, and the checked target as numbers. `options` are `evaluate`'s."""

    @abstractmethod
    def target(self, y: Array) -> Any:
        """From those numbers back to what `fit` takes."""

    @abstractmethod
    def baseline(self, name: str, n_rows: int, **reading: Any) -> Any:
        """`reading` has the model's `categorical` and `missing_values`."""

    def on_equal_terms(self, estimator: Any) -> Any:
        """A method to compare, with what it must share with the model."""
        return estimator

    @abstractmethod
    def values(self, model: Any, table: pd.DataFrame) -> Array:
        """A fitted model's `Predictions.values`."""

    def decisions(self, model: Any, table: pd.DataFrame) -> Array:
        """A fitted model's `Predictions.decisions`."""
        return np.zeros(len(table))

    @abstractmethod
    def prediction_columns(self, said: Predictions, y: Array) -> dict[str, Array]:
        """The target and the predictions as the user knows them."""

    @abstractmethod
    def measure(self, said: Predictions, y: Array) -> Iterable[tuple[str, Measure]]:
        """Each of `metrics`."""

    @abstractmethod
    def from_score(self, design: Array, y: Array) -> Array:
        """`values` from an existing score, which has a column for each of its parameters."""

    @abstractmethod
    def measure_score(self, said: Predictions, y: Array) -> Iterable[tuple[str, Measure]]:
        """By title, what an existing score is compared on, beside net benefit. The first leads."""

    @abstractmethod
    def linear_predictors(self, values: Array) -> dict[str, Array]:
        """The scales on which effects add up, by name; "" if there is just one."""

    def predicted_event(self, y: Array) -> Event | None:
        """What the `positive` values are risks of."""
        return None

    def events(self, y: Array) -> Array | None:
        """A mask of the rows with the event, at any time, if there is one event."""
        event = self.predicted_event(y)
        return event.cases if event else None

    def strata(self, y: Array) -> dict[str, Array]:
        """Masks of the rows that the cohort is described by."""
        return {}

    @abstractmethod
    def meaning(self) -> str:
        """A sentence on what is predicted, for captions."""

    @abstractmethod
    def tables(self, evaluation: "Evaluation") -> Iterable[Table | None]:
        """Those that only this kind of outcome has."""

    @abstractmethod
    def findings(self, evaluation: "Evaluation") -> Iterable[str]:
        """The summary's sentences on discrimination, calibration and sample size."""

    @abstractmethod
    def methods(self, evaluation: "Evaluation") -> Iterable[str]:
        """The sentences of the methods paragraph on metrics, baselines and sample size."""

    def details(self, evaluation: "Evaluation", method: str | None = None) -> dict[str, Any]:
        """More for `to_dict`: about a method, or about the whole."""
        return {}

    def mention_flaws(self, cohort: Cohort, missing_values: Any) -> None:  # noqa: B027
        """Notify of what would make the estimates too good."""
