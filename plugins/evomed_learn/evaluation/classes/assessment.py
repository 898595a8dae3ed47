"""The assessment of a classifier."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression

from evomed import Array, EvomedError
from evomed_learn.checks.follow_up import follow_up_times
from evomed_learn.checks.leakage import find_leaks
from evomed_learn.evaluation.assessment import Assessment, Metric
from evomed_learn.evaluation.classes import metrics, tables
from evomed_learn.evaluation.classes.baselines import MAX_SVM_ROWS, Baseline, Thresholded, rule_of
from evomed_learn.evaluation.cohort import Cohort, Predictions
from evomed_learn.evaluation.findings import enough_events, risk_findings
from evomed_learn.evaluation.intervals import Measure, plain_estimates
from evomed_learn.evaluation.names import BASELINES, OPTIONAL_BASELINES, title_of
from evomed_learn.evaluation.risks import Event, log_odds
from evomed_learn.evaluation.table import Table
from evomed_learn.evaluation.tables import net_benefit
from evomed_learn.evaluation.wrappers import own_setting
from evomed_learn.methods.thresholds import ThresholdRule
from evomed_learn.notices import notify
from evomed_learn.outcomes.base import Outcome, as_target
from evomed_learn.outcomes.classes import Classes, number_labels
from evomed_learn.outcomes.labels import class_number, positive_class, required_positive
from evomed_learn.outcomes.ordinal import class_order
from evomed_plugins.scaling import standardised

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

MAX_CONTRASTS = 5


@dataclass(frozen=True, eq=False)
class Classification(Assessment):
    """Predictions' values are the classes' probabilities.

    Attributes
    ----------
    positive : the class that is set against the rest; None for means over the classes
    rule : how the model's threshold is set, and so the other methods' too
    by_size : the classes from the commonest to the rarest
    order : the classes from low to high, if more than two are ordered
    """

    outcome: Outcome
    positive: int | None
    rule: ThresholdRule
    by_size: Array
    order: tuple[int, ...] = ()

    metrics: ClassVar[Mapping[str, Metric]] = {
        "auc": Metric("AUC"),
        "calibration_slope": Metric("Calibration slope", 2, "Slope"),
        "observed_expected": Metric("Observed ÷ expected", 2, "O ÷ E"),
        "calibration_intercept": Metric("Calibration intercept", 2),
        "brier": Metric("Brier score"),
        "sensitivity": Metric("Sensitivity"),
        "specificity": Metric("Specificity"),
        "ppv": Metric("Positive predictive value", short="PPV"),
        "npv": Metric("Negative predictive value"),
        "accuracy": Metric("Accuracy"),
        "balanced_accuracy": Metric("Balanced accuracy"),
    }
    headline = "auc", "calibration_slope", "observed_expected", "sensitivity", "specificity"
    brief = "auc", "observed_expected", "sensitivity", "specificity"
    glossary: ClassVar[Mapping[str, str]] = {
        "AUC": "The chance that a positive row gets a higher risk than a negative one; 0.5 is "
        "guessing.",
        "Calibration": "A slope of 1, a ratio of 1 and an intercept of 0 are ideal. A lower slope "
        "means that risks are too extreme; a lower ratio or intercept, that they are too high.",
        "Brier score": "The mean squared error of the risks; lower is better.",
        "Sensitivity, specificity": "The shares of positive and of negative rows that are "
        "recognised.",
        "Predictive values": "How often a positive or a negative prediction is right. They hold "
        "only where the classes are as common as in this table.",
    }
    baselines, optional_baselines = tuple(BASELINES), tuple(OPTIONAL_BASELINES)
    effect = "Odds ratio"

    @staticmethod
    def accepts(estimator: Any) -> bool:
        return is_classifier(estimator) and hasattr(estimator, "predict_proba")

    @classmethod
    def learn(
        cls, estimator: Any, y: Any, n_rows: int, *, external: bool, **options: Any
    ) -> tuple[Self, Array]:
        classes, numbers = number_labels(as_target(y, n_rows))
        if external:
            known = [class_number(k, estimator.classes_, "the table") for k in classes.tolist()]
            classes, numbers = estimator.classes_, np.take(known, numbers)
        outcome = Classes.of(classes)
        if (label := options["pos_label"]) is None:
            label = own_setting(estimator, "pos_label")
        positive = positive_class(classes, label)
        if len(classes) == 2:
            positive = required_positive(classes, label, "sensitivity")
        by_size = np.argsort(-np.bincount(numbers, minlength=len(classes)), kind="stable")
        ordered = own_setting(estimator, "ordered_classes") if len(classes) > 2 else None
        order = () if ordered is None else class_order(classes, ordered)
        return cls(outcome, positive, rule_of(estimator), by_size, order), numbers

    @property
    def labels(self) -> list[Any]:
        return list(self.outcome.classes.tolist())

    def target(self, y: Array) -> Array:
        return np.asarray(self.outcome.classes[y])

    def baseline(self, name: str, n_rows: int, **reading: Any) -> Any:
        if name == "svm" and n_rows > MAX_SVM_ROWS:
            raise EvomedError(
                f"the baseline 'svm' takes at most {MAX_SVM_ROWS:,} rows, not {n_rows:,}"
            )
        plain = Baseline(name, **reading)
        return plain if name == self.baselines[-1] else self.on_equal_terms(plain)

    def on_equal_terms(self, estimator: Any) -> Any:
        if self.positive is None or not self.rule.given or rule_of(estimator).given:
            return estimator
        if estimator.get_params(deep=False).keys() >= set(self.rule._fields):
            return estimator.set_params(**self.rule.given)
        return Thresholded(estimator, self.rule.given, self.labels[self.positive])

    def values(self, model: Any, table: pd.DataFrame) -> Array:
        values, index = np.zeros((len(table), len(self.labels))), pd.Index(self.outcome.classes)
        values[:, index.get_indexer(model.classes_)] = model.predict_proba(table)
        if not np.isfinite(values).all():
            raise EvomedError(f"the {type(model).__name__} gave a probability that is no number")
        return values

    def decisions(self, model: Any, table: pd.DataFrame) -> Array:
        return np.asarray(pd.Index(self.outcome.classes).get_indexer(model.predict(table)))

    def prediction_columns(self, said: Predictions, y: Array) -> dict[str, Array]:
        each = {f"probability_{label}": said.values[:, c] for c, label in enumerate(self.labels)}
        return {"label": self.target(y), "prediction": self.target(said.decisions)} | each

    def measure(self, said: Predictions, y: Array) -> Iterable[tuple[str, Measure]]:
        return metrics.overall(said, y, self.positive)

    def from_score(self, design: Array, y: Array) -> Array:
        if (c := self.positive) is None:
            c = required_positive(self.outcome.classes, None, "comparing with a score")
        if not np.ptp((y == c) * 1):
            raise EvomedError("the rows that have the score are all of one class")
        if design.min() >= 0 and design.max() <= 1 and len(np.unique(design)) > 2:
            design = log_odds(design)
        scaled = standardised(design)
        line = LogisticRegression(C=1e4, solver="newton-cholesky").fit(scaled, y == c)
        return np.asarray(line.predict_proba(scaled)[:, 1:] * (np.arange(len(self.labels)) == c))

    def measure_score(self, said: Predictions, y: Array) -> Iterator[tuple[str, Measure]]:
        yield "AUC", metrics.auc(said.values[:, self.positive], y == self.positive, said.folds)

    def linear_predictors(self, values: Array) -> dict[str, Array]:
        logs = np.log(np.maximum(values, np.finfo(float).tiny))
        if self.order:
            # Under proportional odds, every cut gives the same odds ratios.
            halves = np.array_split(logs[:, self.order], 2, axis=1)
            low, high = (np.logaddexp.reduce(each, axis=1) for each in halves)
            return {"of a higher class": high - low}
        if (c := self.positive) is not None:
            return {"": logs[:, c] - np.logaddexp.reduce(np.delete(logs, c, 1), axis=1)}
        base, *others = self.by_size[: MAX_CONTRASTS + 1]
        return {
            f"{self.labels[c]} against {self.labels[base]}": logs[:, c] - logs[:, base]
            for c in others
        }

    def predicted_event(self, y: Array) -> Event | None:
        return None if self.positive is None else Event(y == self.positive)

    def strata(self, y: Array) -> dict[str, Array]:
        return {str(self.labels[c]): y == c for c in np.unique(y)}

    def meaning(self) -> str:
        if self.positive is None:
            return (
                "AUC, sensitivity, specificity, predictive values and calibration are means over "
                "the classes, each against the rest."
            )
        positive = f"The positive class is '{self.labels[self.positive]}'"
        if len(self.labels) > 2:
            return f"{positive}, against all others."
        return f"{positive}. {self._threshold('is')}"

    def tables(self, evaluation: "Evaluation") -> Iterator[Table | None]:
        for make in tables.by_patient, tables.confusion, tables.by_class:
            yield make(evaluation)
        if (c := self.positive) is not None and 0 < np.mean(evaluation.cohort.y == c) < 1:
            yield tables.calibration(evaluation, c)
            yield net_benefit(evaluation, Event(evaluation.cohort.y == c))
        if not evaluation.external:
            yield tables.sample_size(evaluation, self.by_size[-1] if c is None else c)

    def findings(self, evaluation: "Evaluation") -> Iterator[str]:
        yield from risk_findings(evaluation, "the AUC", "calibration")
        cohort, found = evaluation.cohort, evaluation.performance_tables
        if by_class := found.get("classes"):
            # A mean over classes can hide one that is mostly missed.
            share, label = min((row["sensitivity"].value, name) for name, row in by_class.rows)
            yield f"The class recognised least often is '{label}', in {share:.0%} of its rows."
        if evaluation.external:
            sizes = list(map(cohort.count_patients, self.strata(cohort.y).values()))
            n = min(sizes) if sizes[1:] else 0
            yield f"Sample size: the smallest class has {n:,} patients, which {enough_events(n)}."
            return
        values = {name: row["value"] for name, row in found["sample_size"].rows}
        needed, each = values["Patients needed"], values["Events for each candidate parameter"]
        n = cohort.n_patients
        verdict = "enough" if n >= needed.value else "too few, so expect an unstable model"
        yield (
            f"Sample size: {n:,} patients are {verdict}. Riley's criteria ask for at least "
            f"{needed.text}, and there are {each.text} events for each candidate parameter."
        )

    def methods(self, evaluation: "Evaluation") -> Iterator[str]:
        within = "" if evaluation.external else " within folds"
        yield (
            f"Discrimination was measured by the AUC{within}; calibration by the slope, the ratio "
            "of observed to expected events and a restricted cubic spline of the predicted "
            "log-odds; and clinical usefulness by net benefit."
        )
        yield self.meaning() if len(self.labels) > 2 else self._threshold("was")
        if others := [n for n in evaluation.scores if n not in ("model", *self.baselines[1:])]:
            names = ", ".join(map(title_of, others))
            yield (
                f"We compared the model with {names}. The logistic regression had linear terms, "
                "standardised predictors and a ridge penalty of 1."
            )
        if not evaluation.external:
            yield "The sample size was judged afterwards, by the criteria of Riley et al."

    def details(self, evaluation: "Evaluation", method: str | None = None) -> dict[str, Any]:
        if method is None:
            positive = None if self.positive is None else self.labels[self.positive]
            return {"classes": self.labels, "positive": positive}
        found = {"confusion_matrix": tables.confusion_matrix(evaluation, method).tolist()}
        if by_class := tables.class_estimates(evaluation, method):
            found["by_class"] = {label: plain_estimates(each) for label, each in by_class.items()}
        return found

    def mention_flaws(self, cohort: Cohort, missing_values: Any) -> None:
        for leak in find_leaks(cohort.table, self.target(cohort.y), missing_values):
            notify(leak.message)
        for name in follow_up_times(cohort.table, self.target(cohort.y)):
            notify(
                f"column {name!r} looks like a follow-up time; unless it is known when a "
                "prediction is made, all results are too good until it is left out"
            )

    def _threshold(self, verb: str) -> str:
        if self.rule.given:
            return f"For every method, the threshold {verb} {self.rule}."
        return f"Each method's decision rule {verb} its own: for the baselines, a threshold of 0.5."
