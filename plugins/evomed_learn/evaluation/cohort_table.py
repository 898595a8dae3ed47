"""The cohort by outcome: a paper's Table 1."""

from typing import TYPE_CHECKING

from evomed_learn.evaluation.table import UNDEFINED, Cell, Table, count, people, percent
from evomed_learn.preprocessing.summaries import (
    MAX_COLUMNS,
    MIN_DESCRIBED,
    ColumnSummary,
    summarise_column,
)

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

MAX_STRATA = 6


def cohort_table(evaluation: "Evaluation") -> Table:
    cohort, used = evaluation.cohort, evaluation.used_columns
    every = evaluation.assessment.strata(cohort.y)
    strata = every if len(every) <= MAX_STRATA else {}
    header = {"all": "All", **{f"outcome_{name}": name for name in strata}}
    masks = [cohort.patients >= 0, *strata.values()]
    sizes = {key: int(rows.sum()) for key, rows in zip(header, masks, strict=True)}
    patients = {key: cohort.count_patients(rows) for key, rows in zip(header, masks, strict=True)}
    shares = {name: {"all": rows.mean()} for name, rows in every.items()}
    before = getattr(evaluation.model, "cohort_", None) if evaluation.external else None
    if before:
        header |= {"all": "Validation, all", "development": "Development"}
        sizes["development"], patients["development"] = before.rows, before.patients
        for name, n in before.classes.items():
            shares.setdefault(name, {"all": 0.0})["development"] = n / before.rows

    counts = {key: count(n) for key, n in sizes.items()}
    for key in list(header)[1 : len(strata) + 1]:
        counts[key] = _share(sizes[key] / sizes["all"], sizes["all"])._replace(value=sizes[key])
    rows = [("Patients", counts)]
    if sizes != patients:
        rows = [("Patients", {key: count(n) for key, n in patients.items()}), ("Rows", counts)]
    for name, own in shares.items() if before or not strata else ():
        cells = {key: _share(share, sizes[key]) for key, share in own.items()}
        rows.append((f"{evaluation.target or 'outcome'}: {name}", cells))
    # A report holds nothing of an unused column but its name.
    candidates = [column for column in evaluation.schema.columns if column.name in used]
    for column in (shown := candidates[:MAX_COLUMNS]):
        series = cohort.table.iloc[:, column.position]
        found = summarise_column(column, series, cohort.patients, strata.values())
        summaries = dict(zip(header, found, strict=False))
        if before and column.name in before.columns:
            summaries["development"] = before.columns[column.name]
        rows += _describe(column.name, summaries, sizes)
    caption = (
        "The columns are those that the model uses. "
        "Measurements are the median and the quartiles; levels are rows, and their share of the "
        f"rows with a value. Levels and groups of under {MIN_DESCRIBED} patients are not described."
    )
    if more := len(candidates) - len(shown):
        caption += f" {more:,} more columns are not listed."
    if not cohort.grouped:
        caption += " No column was named as the patient's id, so each row counts as a patient."
    if evaluation.external and not before:
        caption += " The model holds no summary of its development cohort."
    return Table("cohort", "The cohort", caption, header, rows)


def _describe(
    name: str, summaries: dict[str, ColumnSummary], sizes: dict[str, int]
) -> list[tuple[str, dict[str, Cell]]]:
    levels = list(dict.fromkeys(level for each in summaries.values() for level in each.levels))
    if len(levels) == 2 and abs(sum(summaries["all"].levels.values()) - 1) < 1e-9:
        # Of two levels, one says everything.
        del levels[0]
    rows = []
    if not levels:
        rows.append((name, {key: _median(each) for key, each in summaries.items()}))
    for level in levels:
        cells = {
            key: _share(each.levels.get(level), sizes[key] * (1 - each.missing))
            for key, each in summaries.items()
        }
        rows.append((f"{name}: {level}", cells))
    if any(each.missing for each in summaries.values()):
        cells = {key: _share(each.missing, sizes[key]) for key, each in summaries.items()}
        rows.append((f"{name}: missing", cells))
    return rows


def _median(summary: ColumnSummary) -> Cell:
    if summary.quartiles is None:
        return Cell(UNDEFINED)
    low, middle, high = summary.quartiles
    return Cell(people(middle, 9), middle, f"{people(low, 9)} to {people(high, 9)}", (low, high))


def _share(share: float | None, total: float) -> Cell:
    if share is None:
        return Cell(UNDEFINED)
    return Cell(f"{share * total:,.0f} ({percent(share)})", float(share))
