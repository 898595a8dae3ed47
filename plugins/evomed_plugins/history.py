"""A run's logbook as a table and as plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from evomed import EvomedError, check_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each panel's label and the logbook's columns that it draws.
PANELS = {
    "fitness": ("fitness", ["best", "median", "validation"]),
    "size": ("mean size", ["mean_size"]),
    "pressure": ("selection pressure", ["pressure"]),
    "operators": ("probability", ["selection", "crossover", "mutation", "survival"]),
}


def to_frame(source: Any) -> pd.DataFrame:
    """The logbook of a result or a fitted estimator, or a logbook itself, indexed by generation.

    Several objectives become the columns `best_0`, `best_1` and so on.
    """
    logbook = getattr(source, "logbook", getattr(source, "logbook_", source))
    if not isinstance(logbook, list) or not logbook:
        raise EvomedError(
            f"expected a result, a fitted estimator or a logbook, not {type(source).__name__}"
        )
    rows = [
        {name: value for key, entry in row.items() for name, value in _cells(key, entry).items()}
        for row in logbook
    ]
    return pd.DataFrame(rows).set_index("gen")


def _cells(name: str, entry: Any) -> dict[str, Any]:
    if isinstance(entry, list):
        return {f"{name}_{number}": value for number, value in enumerate(entry)}
    return {name: entry}


def plot_history(source: Any, panels: Sequence[str] | str | None = None) -> Figure:
    """Plot "fitness", "size", "pressure" and "operators" by generation; by default all logged.

    `source` is as for `to_frame`. Each of several objectives gets a panel of its own.
    """
    from matplotlib import pyplot

    frame = to_frame(source)
    drawn: dict[str, list[str]] = {}
    for panel in [panels] if isinstance(panels, str) else panels or PANELS:
        check_name("panel", panel, PANELS)
        found = _lines(frame, *PANELS[panel])
        if panels and not found:
            raise EvomedError(f"this run did not log {PANELS[panel][0]}")
        drawn |= found
    size = 7, 1 + 2 * len(drawn)
    figure, axes = pyplot.subplots(
        len(drawn), sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    for axis, (label, columns) in zip(axes[:, 0], drawn.items(), strict=True):
        frame[columns].plot(ax=axis, legend=len(columns) > 1, xlabel="generation", ylabel=label)
        if ": " in columns[0]:
            names = [column.partition(": ")[2] for column in columns]
            axis.legend(names, fontsize="x-small", loc="upper left", bbox_to_anchor=(1, 1))
            figure.set_figwidth(10)
        axis.locator_params(axis="x", integer=True)
    return figure


def _lines(frame: pd.DataFrame, label: str, names: list[str]) -> dict[str, list[str]]:
    """The columns to draw, by the label of their panel."""
    lines: dict[str, list[str]] = {}
    for column in frame.columns:
        name, _, objective = column.rpartition("_")
        if column in names:
            lines.setdefault(label, []).append(column)
        elif name in names and objective.isdigit():
            lines.setdefault(f"{label} {objective}", []).append(column)
        elif (kind := column.partition(": ")[0]) in names:
            lines.setdefault(f"{kind} {label}", []).append(column)
    return lines
