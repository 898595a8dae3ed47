"""What a fitted estimator can tell and score without scikit-learn, which is slow to import."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from evomed import Array
from evomed_learn.models.calibration import Cutoff
from evomed_learn.models.origin import Origin
from evomed_learn.outcomes.labels import positive_class
from evomed_learn.preprocessing.remarks import Remarks
from evomed_learn.preprocessing.schema import Schema, as_table
from evomed_learn.preprocessing.summaries import CohortSummary


class Fitted:
    """The base of every estimator. The commands open a model file as no more than this."""

    model_type: ClassVar[type]
    model_: Any
    schema_: Schema
    classes_: Array
    logbook_: Any
    n_evaluations_: int
    stop_reason_: str
    cutoff_: Cutoff | None = None
    cohort_: CohortSummary | None = None
    origin_: Origin = Origin()
    # That of the file that it was loaded from.
    _checksum: str | None = None

    @property
    def used_columns_(self) -> list[str]:
        """The columns that the model reads."""
        return self.schema_.names_of(self.model_.inputs)

    @property
    def positive_class_(self) -> int | None:
        """The position in `classes_` of the positive label, if that is stated or evident."""
        return positive_class(self.classes_, getattr(self, "pos_label", None))

    @property
    def threshold_(self) -> float | None:
        """The probability from which the positive class is predicted, if a threshold was set."""
        return None if self.cutoff_ is None else self.cutoff_.probability

    @property
    def update_results_(self) -> pd.DataFrame | None:
        """The calibration on held-out rows before and after the last `update`; None without one."""
        if not self.origin_.updates:
            return None
        return pd.DataFrame(self.origin_.updates[-1].calibration, ["before", "after"]).T

    def check(self, X: Any) -> pd.Series:
        """Each row's note: what was assumed, or why training cannot support it; else empty."""
        codes, texts = self._read(X)[1].notes()
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.Series(texts.to_numpy(zero_copy_only=False)[codes], index, name="note")

    def describe(self) -> str:
        """The fitted model in words, as `evomed show` prints it."""
        text = f"{type(self).__name__} on {', '.join(self.used_columns_)}"
        return "\n".join([text, *self._threshold_lines])

    @property
    def _labels(self) -> list[Any]:
        """None for a regressor."""
        return self.classes_.tolist() if hasattr(self, "classes_") else []

    @property
    def _needed_schema(self) -> Schema:
        """Of the columns that the model reads, or one that can be picked from its front."""
        models = self.model_, *getattr(self.model_, "front", ())
        return self.schema_.reduced_to({index for each in models for index in each.inputs})

    @property
    def _threshold_lines(self) -> list[str]:
        if (cutoff := self.cutoff_) is None:
            return []
        label = self._labels[cutoff.positive]
        return [f"Threshold: {label} from a probability of {cutoff.probability:.6g}."]

    def _decide(self, features: Array) -> Array:
        """Class numbers."""
        if self.cutoff_ is None:
            return np.asarray(self.model_.decide(features))
        return self.cutoff_.decide(self.model_.probabilities(features))

    def _table(self, X: Any) -> pd.DataFrame:
        """New rows with the columns of training."""
        return as_table(X)

    def _read(self, X: Any) -> tuple[Array, Remarks]:
        table, inputs = self._table(X), self.model_.inputs
        remarks = Remarks(self.schema_.rules(inputs))
        return self.schema_.transform(table, inputs, remarks), remarks

    def _features(self, X: Any) -> Array:
        """New rows as the model's features."""
        return self.schema_.transform(self._table(X), self.model_.inputs)
