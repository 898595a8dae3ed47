"""A cohort in summary. A lowest or highest value would be one patient's, so there are none."""

import math
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from msgspec import Struct

from evomed import Array
from evomed_learn.preprocessing.columns import CategoryColumn, Column
from evomed_learn.preprocessing.schema import Schema

# Nothing is said of fewer patients than this but their number.
MIN_DESCRIBED = 10
MAX_LEVELS, MAX_COLUMNS, MAX_ROWS = 8, 60, 20_000


class ColumnSummary(Struct, frozen=True, omit_defaults=True):
    """`missing` is a share of the rows, and `levels` are shares of the rows with a value."""

    missing: float
    quartiles: tuple[float, float, float] | None = None
    levels: dict[str, float] = {}


class CohortSummary(Struct, frozen=True):
    """`classes` has the rows of each class, if the target has classes."""

    rows: int
    patients: int
    classes: dict[str, int]
    columns: dict[str, ColumnSummary]


def common_levels(column: Column, values: Array, patients: Array) -> dict[str, float] | None:
    """By name, the values of the commonest levels in their own order; None for a measurement."""
    if isinstance(column, CategoryColumn):
        levels = {name: float(number) for number, name in enumerate(column.categories)}
    elif column.two_valued:
        levels = {f"{each:g}": each for each in (column.low, column.high)}
    else:
        return None
    sizes = pd.Series(patients).groupby(values).nunique()
    common = sizes[(sizes >= MIN_DESCRIBED) & sizes.index.isin(list(levels.values()))]
    return {name: v for name, v in levels.items() if v in common.nlargest(MAX_LEVELS).index}


def summarise_column(
    column: Column, series: pd.Series, patients: Array, subsets: Iterable[Array] = ()
) -> list[ColumnSummary]:
    """Of all rows, and then of each subset."""
    values, unknown = column.read(series)
    levels = common_levels(column, values, patients)
    filled = ~np.isnan(values) | unknown
    summaries = []
    for rows in np.ones(len(values), bool), *subsets:
        known, missing = values[rows & filled], float(1 - filled[rows].mean())
        if len(np.unique(patients[rows & ~np.isnan(values)])) < MIN_DESCRIBED:
            summaries.append(ColumnSummary(missing))
        elif levels is None:
            summaries.append(ColumnSummary(missing, _quartiles(known)))
        else:
            shares = {name: float(np.mean(known == each)) for name, each in levels.items()}
            summaries.append(ColumnSummary(missing, levels=shares))
    return summaries


def sample_for_summary(table: pd.DataFrame, patients: Array) -> tuple[pd.DataFrame, Array]:
    """Enough rows to describe a table, which can then be freed."""
    if len(table) <= MAX_ROWS:
        return table, patients
    rows = np.random.default_rng(0).choice(len(table), MAX_ROWS, replace=False)
    return table.iloc[rows], patients[rows]


def summarise_cohort(
    schema: Schema,
    used: Collection[str],
    sample: pd.DataFrame,
    sampled: Array,
    patients: Array,
    classes: dict[str, int],
) -> CohortSummary:
    """For a model to carry. `sampled` and `patients` are those of the sample and of all rows."""
    columns = {
        column.name: summarise_column(column, sample.iloc[:, column.position], sampled)[0]
        for column in [each for each in schema.columns if each.name in used][:MAX_COLUMNS]
    }
    return CohortSummary(len(patients), len(pd.unique(patients)), classes, columns)


def _quartiles(values: Array) -> tuple[float, float, float]:
    """To three digits, or to as many as tell them apart."""
    low, middle, high = quartiles = np.nanquantile(values, [0.25, 0.5, 0.75])
    digits = math.ceil(math.log10(max(abs(middle) / (high - low or math.inf), 1))) + 1
    low, middle, high = (float(f"{each:.{max(digits, 3)}g}") for each in quartiles)
    return low, middle, high
