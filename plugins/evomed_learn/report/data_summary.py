"""The table in summary. A lowest or highest value would be one patient's, so there are none."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evomed_learn.evaluation.result import Evaluation
from evomed_learn.io.spellings import Cells, read_numbers
from evomed_learn.preprocessing.columns import CategoryColumn, Column

MAX_COLUMNS, MAX_CATEGORIES = 60, 3
# Fewer values than this are not described.
MIN_VALUES = 10


class ColumnSummary(NamedTuple):
    """`chosen` is how many of the folds' models use the column."""

    name: str
    values: str
    missing: float
    used: bool
    chosen: int


def summarise_columns(evaluation: Evaluation) -> tuple[list[ColumnSummary], int]:
    """The columns, those most often chosen first, and how many more there are."""
    used, chosen = getattr(evaluation.model, "used_columns_", None), evaluation.chosen or {}
    columns = list(evaluation.schema.columns)
    if evaluation.external and used is not None:
        columns = [column for column in columns if column.name in used]
    columns.sort(key=lambda column: (column.name not in (used or ()), -chosen.get(column.name, 0)))
    shown = sorted(columns[:MAX_COLUMNS], key=lambda column: -chosen.get(column.name, 0))
    summaries = [
        ColumnSummary(
            column.name,
            *_describe(column, evaluation.cohort.table.iloc[:, column.position]),
            column.name in (used or ()),
            chosen.get(column.name, 0),
        )
        for column in shown
    ]
    return summaries, len(columns) - len(shown)


def _describe(column: Column, series: pd.Series) -> tuple[str, float]:
    if isinstance(column, CategoryColumn):
        cells = Cells(series, column.missing)
        cells.keep_apart(column.twins)
        tally = sorted(cells.tally().values(), key=lambda each: -each[1])
        filled = sum(count for _, count in tally)
        common = [f"{name} {n / filled:.0%}" for name, n in tally if n >= MIN_VALUES]
        parts = common[:MAX_CATEGORIES]
        if more := len(tally) - len(parts):
            parts.append(f"{more} more" if parts else f"{more} rare categories")
        return ", ".join(parts), 1 - filled / len(series)
    values = read_numbers(column.name, series, column.missing, column.unit)
    known = values[~np.isnan(values)]
    text = "too few values"
    if len(known) >= MIN_VALUES:
        quartiles = np.quantile(known, [0.5, 0.25, 0.75])
        text = "{:g} ({:g} to {:g})".format(*(float(f"{each:.3g}") for each in quartiles))
        if np.isin(known, (0, 1)).all():
            text = f"1 in {known.mean():.0%}, else 0"
    return text, 1 - len(known) / len(values)
