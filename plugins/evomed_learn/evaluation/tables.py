"""An evaluation's tables and their captions, for the terminal and the report alike."""

from typing import NamedTuple

from evomed_learn.evaluation.intervals import Estimate, Estimates, count_resamples
from evomed_learn.evaluation.names import BASELINES, title_of
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.subgroups import MIN_PATIENTS
from evomed_learn.outcomes.classes import Classes

UNDEFINED = "n/a"
METRICS = Classes.metrics
_SHORT = {"ppv": "PPV"}


class Cell(NamedTuple):
    value: str
    interval: str = ""


class Table(NamedTuple):
    """Each row begins with its name."""

    title: str
    caption: str
    header: list[str]
    rows: list[tuple[str, list[Cell]]]


def cell(estimate: Estimate | None, *, signed: bool = False) -> Cell:
    if estimate is None or estimate.value is None:
        return Cell(UNDEFINED)
    low_and_high = (_number(each, signed) for each in estimate.interval or ())
    return Cell(_number(estimate.value, signed), " to ".join(low_and_high))


def count(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _number(value: float, signed: bool) -> str:
    return f"{value:{'+' * signed}z.3f}"


def source(evaluation: Evaluation) -> str:
    """Which rows the model's estimates come from."""
    return f"From {evaluation.rows_of()}."


def meaning(evaluation: Evaluation) -> str:
    if evaluation.positive is None:
        return (
            "AUC, sensitivity, specificity, predictive values and calibration are means over the "
            "classes, each against the rest."
        )
    rest = ", against all others" * (len(evaluation.labels) > 2)
    return f"The positive class is '{evaluation.labels[evaluation.positive]}'{rest}."


def performance(evaluation: Evaluation) -> Table:
    scores, resamples = evaluation.scores, count_resamples(evaluation.cohort.n_patients)
    columns = {title_of(n): scores[n].estimates for n in ("model", *BASELINES) if n in scores}
    caption = [source(evaluation), meaning(evaluation)]
    if evaluation.external and "logistic" in scores:
        others = (
            f"Other methods are fitted to the model's columns: {evaluation.rows_of('logistic')}."
        )
        caption.insert(1, others)
    caption.append(f"Confidence intervals are 95%, from {resamples:,} resamples of the patients.")
    table = _by_metric("Performance", " ".join(caption), columns)
    if difference := scores["model"].difference:
        table.header.append("minus logistic")
        for name, (_, cells) in zip(METRICS, table.rows, strict=True):
            cells.append(cell(difference[name], signed=True))
    return table


def compared(evaluation: Evaluation) -> Table | None:
    if not evaluation.scores.keys() - {"model", *BASELINES}:
        return None
    names = "auc", "sensitivity", "specificity", "accuracy", "brier"
    rows = [
        (
            title_of(method),
            [*_cells(each.estimates, names), cell(each.difference.get("auc"), signed=True)],
        )
        for method, each in evaluation.scores.items()
        if method != "majority"
    ]
    caption = f"From {evaluation.rows_of('logistic')}, with the same folds for all."
    if evaluation.external:
        caption += " The model itself was not fitted again."
    return Table("Other methods", caption, [*_titles(names), "AUC minus logistic"], rows)


def confusion(evaluation: Evaluation) -> Table:
    scores, labels = evaluation.scores["model"], list(map(str, evaluation.labels))
    caption = f"Rows by true class (down) and the model's prediction (across). {source(evaluation)}"
    if len(scores.predictions.folds) > 1:
        caption += " Counts are means over the repeats."
    header = [f"predicted {label}" for label in labels]
    if len(labels) > 3:
        header = [str(number + 1) for number in range(len(labels))]
        labels = [f"{number}. {label}" for number, label in zip(header, labels, strict=True)]
    counts = ([Cell(count(each)) for each in row] for row in scores.confusion)
    return Table("Confusion matrix", caption, header, list(zip(labels, counts, strict=True)))


def by_class(evaluation: Evaluation) -> Table | None:
    names = "auc", "sensitivity", "specificity", "ppv", "calibration_slope", "calibration_intercept"
    rows = [
        (str(evaluation.labels[number]), _cells(estimates, names))
        for number, estimates in evaluation.scores["model"].by_class.items()
    ]
    caption = f"The model, with each class against the rest. {source(evaluation)}"
    return Table("By class", caption, _titles(names), rows) if rows else None


def by_subgroup(evaluation: Evaluation) -> Table | None:
    names = "auc", "sensitivity", "specificity", "accuracy", "calibration_intercept"
    rows = [
        (each.name, [Cell(f"{each.patients:,}"), *_cells(each.estimates, names)])
        for each in evaluation.subgroups
    ]
    caption = f"The model's predictions, split afterwards. {source(evaluation)}"
    if not all(each.estimates for each in evaluation.subgroups):
        caption += f" A subgroup of fewer than {MIN_PATIENTS} patients gets no estimates."
    title = f"By {evaluation.subgroup_name or 'subgroup'}"
    return Table(title, caption, ["Patients", *_titles(names)], rows) if rows else None


def _by_metric(title: str, caption: str, columns: dict[str, Estimates]) -> Table:
    rows = [(METRICS[n], [cell(estimates[n]) for estimates in columns.values()]) for n in METRICS]
    return Table(title, caption, list(columns), rows)


def _cells(estimates: Estimates, names: tuple[str, ...]) -> list[Cell]:
    return [cell(estimates.get(name)) for name in names]


def _titles(names: tuple[str, ...]) -> list[str]:
    return [_SHORT.get(name, METRICS[name]) for name in names]
