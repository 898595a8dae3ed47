"""From held-out predictions to every estimate of an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.evaluation.folds import Cohort
from evomed_learn.evaluation.intervals import Estimates, resample
from evomed_learn.evaluation.metrics import BY_CLASS, Predictions, Scorer
from evomed_learn.evaluation.subgroups import MIN_PATIENTS


@dataclass(frozen=True, eq=False)
class Scores:
    """One method's results.

    Attributes
    ----------
    by_class : of more than two classes, each against the rest, by its number
    difference : this method minus logistic regression
    confusion : rows by true and predicted class, as the mean over the repeats
    """

    estimates: Estimates
    by_class: dict[int, Estimates]
    difference: Estimates
    confusion: Array
    predictions: Predictions


@dataclass(frozen=True)
class Subgroup:
    """The model's results in some of the rows. A very small subgroup has no estimates."""

    name: str
    rows: int
    patients: int
    estimates: Estimates


def score_all(
    cohort: Cohort,
    predictions: Mapping[str, Predictions],
    positive: int | None,
    masks: Mapping[str, Array],
    rng: np.random.Generator,
) -> tuple[dict[str, Scores], list[Subgroup]]:
    """Without a `positive` class, those of one class against the rest are means over classes."""
    n_classes = len(cohort.classes)

    def classes_in(rows: Any) -> list[int]:
        return np.unique(cohort.y[rows]).tolist() if positive is None else [positive]

    def scorer(method: str, classes: list[int], rows: Any = slice(None)) -> Scorer:
        given = predictions[method].take(rows), cohort.y[rows], cohort.patients[rows]
        return Scorer(*given, cohort.n_patients, classes)

    main = classes_in(...)
    each = sorted({*main, *np.unique(cohort.y).tolist()}) if n_classes > 2 else main
    sizes = {name: cohort.count_patients(rows) for name, rows in masks.items()}
    large = {name: rows for name, rows in masks.items() if sizes[name] >= MIN_PATIENTS}
    scorers = [scorer(method, each) for method in predictions]
    scorers += [scorer("model", classes_in(rows), rows) for rows in large.values()]
    drawn = resample(scorers, cohort.n_patients, rng)

    by_method, chosen = dict(zip(predictions, drawn, strict=False)), [each.index(c) for c in main]
    scores = {}
    for method, draws in by_method.items():
        by_chance, own = method != "majority", predictions[method]
        by_class = {c: draws.estimates([k], by_chance=by_chance) for k, c in enumerate(each)}
        compared = method != "logistic" and "logistic" in by_method
        counts = np.bincount((cohort.y * n_classes + own.decisions).ravel(), minlength=n_classes**2)
        scores[method] = Scores(
            draws.estimates(chosen, by_chance=by_chance),
            {c: {n: f[n] for n in BY_CLASS} for c, f in by_class.items() if n_classes > 2},
            draws.difference(by_method["logistic"], chosen) if compared else {},
            counts.reshape(n_classes, n_classes) / len(own.decisions),
            own,
        )
    estimates = {
        name: draws.estimates(range(len(classes_in(rows))))
        for (name, rows), draws in zip(large.items(), drawn[len(predictions) :], strict=True)
    }
    return scores, [
        Subgroup(name, int(rows.sum()), sizes[name], estimates.get(name, {}))
        for name, rows in masks.items()
    ]
