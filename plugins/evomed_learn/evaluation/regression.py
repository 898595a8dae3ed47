"""The assessment of a regressor."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.linear_model import LinearRegression

from evomed import Array, EvomedError
from evomed_learn.evaluation.assessment import Assessment, Metric
from evomed_learn.evaluation.baselines import Ridge
from evomed_learn.evaluation.cohort import Predictions, varies_within
from evomed_learn.evaluation.findings import departure
from evomed_learn.evaluation.intervals import Measure, ratio
from evomed_learn.evaluation.prediction_groups import group_table
from evomed_learn.evaluation.table import Table, cell, in_words
from evomed_learn.evaluation.wrappers import innermost
from evomed_learn.notices import without_notices
from evomed_learn.outcomes.base import Outcome, as_target
from evomed_learn.outcomes.continuous import Continuous

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation


@dataclass(frozen=True, eq=False)
class Regression(Assessment):
    """Predictions' values are the estimate and its interval's limits, which are NaN without one."""

    outcome: Outcome

    metrics: ClassVar[Mapping[str, Metric]] = {
        "r2": Metric("R²"),
        "mae": Metric("Mean absolute error", short="MAE"),
        "rmse": Metric("Root mean squared error", short="RMSE"),
        "calibration_slope": Metric("Calibration slope", 2, "Slope"),
        "mean_residual": Metric("Mean residual"),
        "coverage": Metric("Within the interval"),
    }
    headline = brief = "r2", "mae", "calibration_slope", "coverage"
    glossary: ClassVar[Mapping[str, str]] = {
        "R²": "The share of the target's variance that the predictions explain; 0 is no better "
        "than the mean.",
        "Calibration": "A slope of 1 and a mean residual of 0 are ideal. A lower slope means that "
        "predictions are too extreme; a lower residual, that they are too high.",
        "Within the interval": "The share of rows whose value lies in their prediction interval.",
    }
    baselines, method_ending = ("ridge", "mean"), "-regressor"
    effect, effect_is_ratio, positive = "Mean difference", False, None

    @staticmethod
    def accepts(estimator: Any) -> bool:
        return bool(is_regressor(estimator))

    @classmethod
    def learn(
        cls, estimator: Any, y: Any, n_rows: int, *, external: bool, **options: Any
    ) -> tuple[Self, Array]:
        outcome, numbers = Continuous.learn(as_target(y, n_rows))
        if not np.ptp(numbers):
            raise EvomedError("the target has the same value in every row")
        return cls(outcome), numbers

    def target(self, y: Array) -> Array:
        return y

    def baseline(self, name: str, n_rows: int, **reading: Any) -> Any:
        return Ridge(name, **reading)

    def values(self, model: Any, table: pd.DataFrame) -> Array:
        values = np.full((len(table), 3), np.nan)
        values[:, 0] = np.ravel(model.predict(table))
        if not np.isfinite(values[:, 0]).all():
            raise EvomedError(f"the {type(model).__name__} gave a prediction that is no number")
        with without_notices():
            inner, X = innermost(model, table)
            if hasattr(inner, "predict_interval"):
                values[:, 1:] = inner.predict_interval(X)
        return values

    def prediction_columns(self, said: Predictions, y: Array) -> dict[str, Array]:
        named = zip(("prediction", "lower", "upper"), said.values.T, strict=True)
        return {"observed": y} | {name: each for name, each in named if not np.isnan(each).all()}

    def measure(self, said: Predictions, y: Array) -> Iterator[tuple[str, Measure]]:
        (predicted, lower, upper), everyone = said.values.T, np.ones(len(y))
        residuals, centred = y - predicted, predicted - predicted.mean()
        unexplained = ratio(residuals**2, (y - y.mean()) ** 2)
        yield "r2", Measure(1 - unexplained.value, -unexplained.influence, everyone)
        yield "mae", ratio(np.abs(residuals), everyone, "positive")
        squared, influence, *_ = ratio(residuals**2, everyone)
        root = squared**0.5
        yield "rmse", Measure(root, influence / (2 * root or 1), everyone, "positive")
        centred *= varies_within(predicted, said.folds)
        slope = ratio(centred * (y - y.mean()), centred**2)
        yield "calibration_slope", slope._replace(among=everyone)
        yield "mean_residual", ratio(residuals, everyone)
        yield "coverage", ratio((lower <= y) & (y <= upper), ~np.isnan(lower), "share")

    def from_score(self, design: Array, y: Array) -> Array:
        fitted = LinearRegression().fit(design, y).predict(design)
        return np.column_stack([fitted, np.full((len(y), 2), np.nan)])

    def measure_score(self, said: Predictions, y: Array) -> Iterable[tuple[str, Measure]]:
        found = dict(self.measure(said, y))
        return [(self.metrics[name].title, found[name]) for name in ("r2", "mae")]

    def linear_predictors(self, values: Array) -> dict[str, Array]:
        return {"": values[:, 0]}

    def meaning(self) -> str:
        return "A residual is observed minus predicted, in the target's own unit."

    def tables(self, evaluation: "Evaluation") -> Iterator[Table | None]:
        def measuring(said: Predictions, y: Array) -> dict[str, Measure]:
            return {"observed": ratio(y, np.ones(len(y))), **dict(self.measure(said, y))}

        more = {"mae": "MAE"}
        if evaluation.scores["model"].estimates["coverage"].value is not None:
            more["coverage"] = self.metrics["coverage"].title
        about = "Means, from the lowest predictions to the highest."
        yield group_table(evaluation, "prediction_groups", "By prediction", about, measuring, more)

    def findings(self, evaluation: "Evaluation") -> Iterator[str]:
        found = evaluation.scores["model"].estimates
        said = {n: in_words(cell(found[n], each.digits)) for n, each in self.metrics.items()}
        explains = (found["r2"].interval or (0, 0))[0] > 0
        doubt = "" if explains else ", which is not clearly better than predicting the mean"
        yield f"Accuracy: R² is {said['r2']}{doubt}. The mean absolute error is {said['mae']}."
        low, high = found["mean_residual"].interval or (0, 0)
        faults = ["too low"] * (low > 0) + ["too high"] * (high < 0)
        if too_flat := explains and departure(found["calibration_slope"]):
            faults.append("too close to the average" if too_flat > 0 else "too extreme")
        verdict = "no clear miscalibration" if explains else "too uncertain to judge"
        verdict = f"the predictions are {' and '.join(faults)}" if faults else verdict
        yield (
            f"Calibration: {verdict}. The slope is {said['calibration_slope']}, and the mean "
            f"residual is {said['mean_residual']}."
        )
        if found["coverage"].value is not None:
            yield f"The share of rows within their prediction interval is {said['coverage']}."

    def methods(self, evaluation: "Evaluation") -> Iterator[str]:
        yield (
            "Accuracy was measured by R² and the mean absolute and squared errors, and calibration "
            "by the slope of observed on predicted values and the mean residual."
        )
        if self.baselines[0] in evaluation.scores:
            yield (
                "We compared the model with a ridge regression on standardised predictors, whose "
                "penalty was chosen by leaving one row out."
            )
