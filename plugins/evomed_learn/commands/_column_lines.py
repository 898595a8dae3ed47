"""The table that `evomed check` prints: a line for each column. It quotes no rare text."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from evomed_learn.commands._training_table import Screening
from evomed_learn.io.spellings import Cells, holds_numbers
from evomed_learn.preprocessing.columns import CategoryColumn, Column
from evomed_learn.preprocessing.inference import DATES, IDENTIFIERS
from evomed_plugins.column_names import find_column

HEADER = "column", "role", "type", "missing", "range or levels", "what is done"
MAX_LEVELS, MAX_WIDTH = 4, 24


def column_lines(arguments: Namespace, found: Screening, learned: dict[str, Any]) -> list[str]:
    given = {"target": arguments.target, "time": arguments.time, "group": arguments.group}
    roles = {find_column(arguments.file_columns, n): role for role, n in given.items() if n}
    rows: list[tuple[str, ...]] = [HEADER]
    for name in arguments.file_columns:
        if (series := found.table.get(name, found.aside.get(name))) is None:
            continue
        column = learned.get(name)
        if name in found.problems:
            line = _unused(series, roles.get(name, "problem"), "stops a fit; see below")
        elif roles.get(name) == "target":
            line = _target(found.outcome, is_number=arguments.regression)
        elif roles.get(name) == "time":
            line = _unused(series, "time", "the follow-up time")
        elif name in roles:
            line = _unused(series, "group", "keeps each patient's rows together")
        elif column is None:
            line = _unused(series, "dropped", "left out")
        elif isinstance(column, str):
            role = {IDENTIFIERS: "identifier", DATES: "date"}.get(column, "unused")
            line = _unused(series, role, f"left out, as it {column}")
        else:
            line = _feature(column, series)
        rows.append((name, *line))
    widths = [max(map(len, each)) for each in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _unused(series: pd.Series, role: str, action: str) -> tuple[str, ...]:
    cells = Cells(series)
    is_number = holds_numbers(series) or (cells.common and cells.are_mostly_numbers())
    kind = "date" if role == "date" else "number" if is_number else "text"
    missing = _percent(1 - cells.n_filled / len(series))
    return role, kind, missing, f"{cells.n_distinct:,} distinct", action


def _target(labels: pd.Series, *, is_number: bool) -> tuple[str, ...]:
    if is_number:
        return "target", "number", "0%", f"{labels.nunique():,} distinct", "predicted"
    counts = labels.value_counts()
    return "target", "class", "0%", _levels(counts / len(labels)), "predicted"


def _feature(column: Column, series: pd.Series) -> tuple[str, ...]:
    values, unknown = reading = column.read(series)
    share = np.mean(np.isnan(column.encode(reading)) & ~unknown)
    actions = ["used", *["missing values are imputed"] * bool(share)]
    if isinstance(column, CategoryColumn):
        kind, held = "category", _levels(pd.Series(column.shares, column.categories))
        actions += [f"rare levels ({_percent(column.rare)}) get the average effect"] * bool(
            column.rare
        )
    else:
        word = "or" if column.two_valued else "to"
        kind, held = "number", f"{column.low:g} {word} {column.high:g} {column.unit}".rstrip()
        count = np.count_nonzero((values < column.low) | (values > column.high))
        actions += [f"{count:,} held to the range"] * bool(count)
    kind = "two-valued" if column.two_valued else kind
    return "feature", kind, _percent(share), held, "; ".join(actions)


def _levels(shares: pd.Series) -> str:
    shown = shares.sort_values(ascending=False, kind="stable").iloc[:MAX_LEVELS]
    parts = [f"{str(level)[:MAX_WIDTH]} {_percent(share)}" for level, share in shown.items()]
    return ", ".join(parts + [f"{len(shares) - len(shown):,} more"] * (len(shares) > MAX_LEVELS))


def _percent(share: Any) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
