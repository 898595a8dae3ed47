"""The assessment of a model of the time to an event."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from evomed import Array, EvomedError
from evomed_learn.evaluation.assessment import Assessment, Metric
from evomed_learn.evaluation.baselines import Cox
from evomed_learn.evaluation.cohort import Predictions
from evomed_learn.evaluation.findings import enough_events, risk_findings
from evomed_learn.evaluation.intervals import Estimate, Measure
from evomed_learn.evaluation.prediction_groups import group_table
from evomed_learn.evaluation.survival import metrics
from evomed_learn.evaluation.survival.cox import fit_cox, trends_in_time
from evomed_learn.evaluation.survival.metrics import Horizon
from evomed_learn.evaluation.table import Cell, Table, cell, word
from evomed_learn.evaluation.tables import net_benefit
from evomed_learn.evaluation.wrappers import innermost, layers, own_setting
from evomed_learn.notices import without_notices
from evomed_learn.outcomes.survival import (
    Survival,
    checked_horizon,
    follow_up_columns,
    read_follow_up,
)
from evomed_learn.preprocessing.remarks import from_training_table
from evomed_plugins.scaling import standardised

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class TimeToEvent(Assessment):
    """Predictions' values are the risk by the horizon, and the score that ranks the patients."""

    outcome: Survival
    horizon: float
    time_column: str

    metrics: ClassVar[Mapping[str, Metric]] = {
        "harrell_c": Metric("Harrell's C"),
        "uno_c": Metric("Uno's C"),
        "auc": Metric("AUC at the horizon", short="AUC"),
        "calibration_slope": Metric("Calibration slope", 2, "Slope"),
        "observed_expected": Metric("Observed ÷ expected", 2, "O ÷ E"),
        "brier": Metric("Brier score"),
    }
    headline = brief = "harrell_c", "auc", "calibration_slope", "observed_expected"
    glossary: ClassVar[Mapping[str, str]] = {
        "C": "The chance that of two patients, the one whose event comes first has the higher "
        "risk; 0.5 is guessing. Harrell's is over all follow-up. Uno's ends at the horizon, and "
        "does not depend on the censoring.",
        "AUC": "The chance that a patient with the event by the horizon has a higher risk than one "
        "without.",
        "Calibration": "A slope of 1 and a ratio of 1 are ideal. A lower slope means that risks "
        "are too extreme; a lower ratio, that they are too high.",
        "Brier score": "The mean squared error of the risks at the horizon; lower is better.",
    }
    baselines, effect, method_ending = ("cox", "kaplan_meier"), "Hazard ratio", "-survival"
    positive = 0

    @staticmethod
    def accepts(estimator: Any) -> bool:
        *_, inner = layers(estimator)
        return hasattr(inner, "predict_risk") or hasattr(inner, "predict_survival_function")

    @classmethod
    def learn(
        cls, estimator: Any, y: Any, n_rows: int, *, external: bool, **options: Any
    ) -> tuple[Self, Array]:
        label, horizon = (
            own_setting(estimator, name) if options[name] is None else options[name]
            for name in ("pos_label", "horizon")
        )
        censored = own_setting(estimator, "censored")
        _, target = Survival.learn(read_follow_up(y, n_rows, label, censored))
        if external and horizon is None:
            horizon = getattr([*layers(estimator)][-1], "horizon_", None)
        name = follow_up_columns(y)[1].name
        name = name if isinstance(name, str) else "time"
        return cls(Survival(), checked_horizon(horizon, target), name), target

    def target(self, y: Array) -> Array:
        names = ["event" + "_" * (self.time_column == "event"), self.time_column]
        return np.asarray(np.rec.fromarrays(y.T, list(zip(names, (bool, float), strict=True))))

    def baseline(self, name: str, n_rows: int, **reading: Any) -> Any:
        return Cox(name, **reading)

    def values(self, model: Any, table: pd.DataFrame) -> Array:
        model, X = innermost(model, table)
        if hasattr(model, "predict_risk"):
            risks = model.predict_risk(X, self.horizon)
        else:
            risks = [1 - curve(self.horizon) for curve in model.predict_survival_function(X)]
        with without_notices():
            return np.column_stack([risks, model.predict(X)])

    def prediction_columns(self, said: Predictions, y: Array) -> dict[str, Array]:
        columns = y[:, 0] == 1, y[:, 1], *said.values.T
        return dict(zip(("event", "time", "risk", "score"), columns, strict=True))

    def measure(self, said: Predictions, y: Array) -> Iterable[tuple[str, Measure]]:
        return metrics.overall(said, y, self.horizon)

    def from_score(self, design: Array, y: Array) -> Array:
        if not y[:, 0].any():
            raise EvomedError("the rows that have the score have no events")
        if design.min() >= 0 and design.max() <= 1 and len(np.unique(design)) > 2:
            design = metrics.log_hazards(design.clip(1e-6, 1 - 1e-6))
        scores = (X := standardised(design)) @ fit_cox(X, y, ridge=1e-4)
        return np.column_stack([self.outcome.risks(scores, scores, y, self.horizon), scores])

    def measure_score(self, said: Predictions, y: Array) -> Iterator[tuple[str, Measure]]:
        titles = (each.title for each in self.metrics.values())
        return zip(titles, metrics.concordances(said, y, self.predicted_event(y)), strict=False)

    def linear_predictors(self, values: Array) -> dict[str, Array]:
        return {"": metrics.log_hazards(values[:, 0])}

    def predicted_event(self, y: Array) -> Horizon:
        return Horizon(y, self.horizon)

    def events(self, y: Array) -> Array:
        return np.asarray(y[:, 0] == 1)

    def strata(self, y: Array) -> dict[str, Array]:
        masks = {"censored": y[:, 0] == 0, "event": y[:, 0] == 1}
        return {name: rows for name, rows in masks.items() if rows.any()}

    def meaning(self) -> str:
        return f"Risks are of the event by the horizon, {self.time_column} = {self.horizon:g}."

    def tables(self, evaluation: "Evaluation") -> Iterator[Table | None]:
        def observed(_: Predictions, y: Array) -> dict[str, Measure]:
            horizon = Horizon(y, self.horizon)
            return {"observed": horizon.mean(horizon.cases, "share")}

        caption = f"Observed risks are Kaplan-Meier estimates. {self.meaning()}"
        yield group_table(evaluation, "risk_groups", "By risk group", caption, observed, {})
        yield net_benefit(evaluation, self.predicted_event(evaluation.cohort.y))
        yield _proportional_hazards(evaluation)

    def findings(self, evaluation: "Evaluation") -> Iterator[str]:
        yield from risk_findings(evaluation, "Harrell's C", "risk_groups")
        cohort = evaluation.cohort
        trends = evaluation.performance_tables.get("proportional_hazards")
        for _, row in trends.rows[:1] if trends else ():
            if row["p"].value < SIGNIFICANCE:
                yield (
                    f"The hazards are not proportional: the score's effect {row['trend'].text} "
                    "with time. Hazard ratios are averages over the follow-up, so judge the risks "
                    "at each horizon that you use."
                )
        events = cohort.count_patients(self.predicted_event(cohort.y).cases)
        followed = cohort.count_patients(cohort.y[:, 1] >= self.horizon)
        yield (
            f"Sample size: {events:,} patients had the event by the horizon, which "
            f"{enough_events(events)}, and {followed:,} were followed that long."
        )

    def methods(self, evaluation: "Evaluation") -> Iterator[str]:
        within = "" if evaluation.external else " within folds"
        yield (
            f"{self.meaning()} Discrimination was measured{within} by Harrell's and Uno's C and "
            "the cumulative/dynamic AUC; calibration by the slope of a Cox regression up to the "
            "horizon, and by Kaplan-Meier estimates overall and by risk group; and clinical "
            "usefulness by net benefit. Metrics at the horizon were weighted by the inverse "
            "probability of censoring, which was taken as independent of the predictors. "
            "Proportional hazards were checked by the Grambsch-Therneau test."
        )
        if self.baselines[0] in evaluation.scores:
            yield (
                "We compared the model with a Cox regression that had linear terms, standardised "
                "predictors, a ridge penalty of 1 and Efron's handling of ties."
            )

    def details(self, evaluation: "Evaluation", method: str | None = None) -> dict[str, Any]:
        return {} if method else {"horizon": self.horizon}


def _proportional_hazards(evaluation: "Evaluation") -> Table | None:
    cohort, said = evaluation.cohort, evaluation.scores["model"].held_out.repeats[0]
    if evaluation.scores["model"].estimates["calibration_slope"].value is None:
        return None
    scores = metrics.log_hazards(said.values[:, :1])
    trends = {"The whole score": trends_in_time(scores, cohort.y)[0]}
    if getattr(evaluation.model, "n_terms_", 0):
        with without_notices(), from_training_table():
            terms = evaluation.model.contributions(cohort.table).iloc[:, 1:]
        trends |= dict(zip(terms, trends_in_time(terms.to_numpy(), cohort.y), strict=True))
    rows = []
    for name, z in trends.items():
        if np.isfinite(p := float(2 * ndtr(-abs(z)))):
            trend = "" if p >= SIGNIFICANCE else "grows" if z > 0 else "fades"
            shown = Cell(f"{p:.3f}" if p >= 0.001 else "<0.001", p)
            cells = {"z": cell(Estimate(float(z)), 2), "p": shown, "trend": word(trend)}
            rows.append((name, cells))
    caption = (
        "Grambsch and Therneau's test of whether an effect changes with the rank of time. It takes "
        "the rows as independent, and one term in twenty fails it by chance."
    )
    header = {"z": "z", "p": "p", "trend": "Effect with time"}
    return Table("proportional_hazards", "Proportional hazards", caption, header, rows)
