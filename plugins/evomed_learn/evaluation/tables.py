"""The tables of performance that several kinds of outcome have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from evomed import Array
from evomed_learn.evaluation.assessment import Metric
from evomed_learn.evaluation.cohort import HeldOut, Paired, Predictions
from evomed_learn.evaluation.intervals import Estimate, Measure
from evomed_learn.evaluation.names import title_of
from evomed_learn.evaluation.risks import Event
from evomed_learn.evaluation.scores import Breakdown, ExistingScore
from evomed_learn.evaluation.table import Cell, Table, cell, count
from evomed_learn.preprocessing.summaries import MIN_DESCRIBED

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation


def source(evaluation: "Evaluation") -> str:
    """Which rows the model's estimates come from."""
    return f"From {evaluation.rows_of()}."


def titles(metrics: Mapping[str, Metric], names: Sequence[str]) -> dict[str, str]:
    return {name: metrics[name].short or metrics[name].title for name in names}


def cells(metrics: Mapping[str, Metric], estimates: Mapping[str, Estimate]) -> dict[str, Cell]:
    return {name: cell(estimates.get(name), each.digits) for name, each in metrics.items()}


def performance(evaluation: "Evaluation") -> Table:
    assessment, scores = evaluation.assessment, evaluation.scores
    first, difference = assessment.baselines[0], scores["model"].difference
    header = {name: title_of(name) for name in ("model", *assessment.baselines) if name in scores}
    rows = [
        (
            metric.title,
            {method: cell(scores[method].estimates[name], metric.digits) for method in header}
            | {"difference": cell(difference.get(name), metric.digits, signed=True)},
        )
        for name, metric in assessment.metrics.items()
    ]
    caption = [source(evaluation), assessment.meaning(), "The ranges are 95% confidence intervals."]
    if difference:
        header["difference"] = f"minus {first}"
    if difference and evaluation.external:
        others = f"Other methods are fitted to the model's columns: {evaluation.rows_of(first)}."
        caption.insert(1, others)
    return Table("performance", "Performance", " ".join(caption), header, rows)


def compared(evaluation: "Evaluation") -> Table | None:
    assessment, scores = evaluation.assessment, evaluation.scores
    if not scores.keys() - {"model", *assessment.baselines}:
        return None
    metrics, main = assessment.metrics, assessment.headline[0]
    first, *_, last = assessment.baselines
    rows = [
        (
            title_of(method),
            cells(metrics, each.estimates)
            | {"difference": cell(each.difference.get(main), metrics[main].digits, signed=True)},
        )
        for method, each in scores.items()
        if method != last
    ]
    caption = f"From {evaluation.rows_of(first)}, with the same folds for all."
    caption += " The model itself was not fitted again." * evaluation.external
    header = titles(metrics, assessment.brief)
    header["difference"] = f"{metrics[main].title} minus {first}"
    return Table("compared", "Other methods", caption, header, rows)


def against_score(evaluation: "Evaluation", score: ExistingScore) -> Table:
    rows = _paired_rows(score.results, "score")
    caption = (
        f"Paired, on the {score.rows.sum():,} rows that have this score. It was recalibrated to "
        f"these rows, which favours it slightly. {source(evaluation)}"
    )
    header = {"model": "model", "score": score.name, "difference": "difference"}
    return Table(f"score_{score.name}", f"Against {score.name}", caption, header, rows)


def net_benefit(evaluation: "Evaluation", event: Event) -> Table:
    def measuring(said: Predictions, _: Array) -> Iterator[tuple[str, Measure]]:
        risks = said.values[:, evaluation.assessment.positive]
        return ((f"{100 * t:g}%", event.net_benefit(risks, t)) for t in event.round_thresholds)

    model = evaluation.scores["model"].held_out
    everyone = HeldOut([model.repeats[0]._replace(values=np.ones_like(model.repeats[0].values))])
    results = evaluation.cohort.paired(model, everyone, measuring)
    header = {"model": "model", "all": "act on all", "difference": "difference"}
    caption = f"By the risk at which one would act. Acting on none gives 0. {source(evaluation)}"
    return Table("net_benefit", "Net benefit", caption, header, _paired_rows(results, "all"))


def _paired_rows(results: Paired, other: str) -> list[tuple[str, dict[str, Cell]]]:
    return [
        (title, {"model": cell(a), other: cell(b), "difference": cell(gap, signed=True)})
        for title, (a, b, gap) in results.items()
    ]


def by_subgroup(evaluation: "Evaluation", breakdown: Breakdown) -> Table:
    metrics, subgroups = evaluation.assessment.metrics, breakdown.subgroups
    rows = [
        (
            each.name,
            {"patients": count(each.patients), **cells(metrics, each.estimates)}
            | ({} if each.events is None else {"events": count(each.events)}),
        )
        for each in subgroups
    ]
    key, title = f"subgroups_{breakdown.column}", f"By {breakdown.column}"
    caption = f"The model's predictions, split afterwards. {source(evaluation)}"
    if breakdown.mean:
        key = "sites"
        rows.append(("Mean of the sites", cells(metrics, breakdown.mean)))
        if not evaluation.external:
            title = f"Leaving out each {breakdown.column}"
            caption = "Each site is scored by a model that was fitted to the other sites alone."
        caption += " The mean's interval allows for the differences between sites."
    if not all(each.estimates for each in subgroups):
        caption += f" A group of fewer than {MIN_DESCRIBED} patients gets no estimates."
    header = {"patients": "Patients"}
    if any(each.events is not None for each in subgroups):
        header["events"] = "Events"
    header |= titles(metrics, evaluation.assessment.brief)
    return Table(key, title, caption, header, rows)
