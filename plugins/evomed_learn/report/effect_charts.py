"""The charts of what each column does to the prediction."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullLocator

from evomed import Array
from evomed_learn.evaluation.effects import Effects, Grid
from evomed_learn.evaluation.table import people
from evomed_learn.report.charts import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    INK,
    RED,
    Chart,
    Drawing,
    Key,
    short,
)

MAX_CHARTS = 12
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _strongest(effects: Effects) -> list[int]:
    """The positions of the grids whose curves range furthest."""
    curves = zip(*effects.model.curves.values(), strict=True)
    return list(np.argsort([-np.ptp(each, axis=1).max() for each in curves])[:MAX_CHARTS])


def _from_typical(effects: Effects, name: str, number: int) -> Array:
    """The value, and the two ends of its interval, at each point of a grid."""
    grid = effects.grids[number]
    found = (effects.between(name, number, grid.typical, n) for n in range(len(grid.points)))
    return np.array([(value, *(interval or (value, value))) for value, interval in found]).T


def _effect_axis(
    effects: Effects, axis: Any, values: Array, below: float, above: float
) -> tuple[float, float]:
    """Set its scale, and give the limits that show these values."""
    forward, back = (np.log, np.exp) if effects.as_ratio else (np.asarray, np.asarray)
    low, high = forward([values.min(), values.max()])
    span = high - low or 1
    if effects.as_ratio:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        whole = span * (1 + below + above)
        steps = (1, 1.5, 2, 3, 5, 7) if whole < 3 else (1, 2, 5) if whole < 6 else (1,)
        axis.set_major_locator(LogLocator(subs=steps, numticks=8 if whole < 6 else 6))
        axis.set_major_formatter(_ratio_label)
        axis.set_minor_locator(NullLocator())
    return float(back(low - below * span)), float(back(high + above * span))


def _ratio_label(value: float, _: Any) -> str:
    if 1e-3 < value < 1e3:
        return people(value)
    return (
        "10" + str(round(np.log10(value))).translate(SUPERSCRIPTS) if f"{value:e}"[0] == "1" else ""
    )


def curve_charts(effects: Effects, effect: str) -> list[Chart]:
    """One for each column, all on one scale."""
    curves = {
        number: {name: _from_typical(effects, name, number) for name in effects.model.curves}
        for number in _strongest(effects)
        if not effects.is_flat(number)
    }
    if not curves:
        return []
    values, *ends = np.hstack([each for own in curves.values() for each in own.values()])
    # One wide band should not flatten every curve.
    shown = np.r_[values, np.quantile(ends, [0.02, 0.98])]
    charts = []
    for number, own in curves.items():
        grid = effects.grids[number]
        places = np.array([point for point in grid.points if not isinstance(point, str)])
        drawing = Drawing("", effect.lower(), 0.2, (3.0, 2.3))
        drawing.axes.axhline(float(effects.as_ratio), **GUIDE)
        if len(places):
            _draw_curves(drawing, grid, places, own)
        else:
            _draw_levels(drawing, grid, own)
        drawing.axes.set_ylim(_effect_axis(effects, drawing.axes.yaxis, shown, 0.2, 0.05))
        charts.append(drawing.finish(grid.column.name, ""))
    return charts


def _draw_curves(drawing: Drawing, grid: Grid, places: Array, curves: dict[str, Array]) -> None:
    for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
        value, low, high = curve[:, : len(places)]
        drawing.line(places, value, Key(name, colour))
        drawing.band(places, low, high, colour)
    # The outer points take in the tails, and would stand out.
    edges = np.convolve(places, [0.5, 0.5], "valid")
    if len(edges) > 1:
        below = np.cumsum(grid.shares[: len(edges)])
        even = np.linspace(edges[0], edges[-1], min(len(edges), 13))
        drawing.distribution(even, np.diff(np.interp(even, edges, below)) + 1e-12)
    drawing.axes.locator_params(axis="x", nbins=5)


def _draw_levels(drawing: Drawing, grid: Grid, curves: dict[str, Array]) -> None:
    places = np.arange(len(grid.points))
    for n, (name, colour) in enumerate(zip(curves, COLOURS, strict=False)):
        value, low, high = curves[name]
        shifted = places + 0.12 * (n - (len(curves) - 1) / 2)
        drawing.axes.vlines(shifted, low, high, color=colour, alpha=0.5)
        drawing.axes.plot(shifted, value, "o", color=colour)
        drawing.explain(Key(name, colour))
    with_gaps = np.c_[grid.shares, 0 * grid.shares].ravel()[:-1]
    drawing.distribution(np.c_[places - 0.3, places + 0.3].ravel(), with_gaps)
    drawing.axes.set_xticks(places, [short(each, 11) for each in grid.points], size=8)
    for label in drawing.axes.get_xticklabels() if len(places) > 3 else ():
        label.set(rotation=25, ha="right", rotation_mode="anchor")
    drawing.axes.set_xlim(-0.5, len(places) - 0.5)


def contributions_chart(effects: Effects, effect: str) -> Chart | None:
    """How far, and which way, each column moves a patient from the typical one."""
    if len(effects.grids) < 2 or len(effects.model.curves) > 1:
        return None
    (name,), numbers = effects.model.curves, _strongest(effects)
    drawing = Drawing(f"{effect.lower()} against a typical patient", "", left=0.34)
    axes, middle, shown = drawing.axes, float(effects.as_ratio), []
    for row, number in enumerate(numbers):
        grid, values = effects.grids[number], _from_typical(effects, name, number)[0]
        ends = {Key("lowers", BLUE): values.argmin(), Key("raises", RED): values.argmax()}
        for key, end in ends.items():
            if values[end] != middle:
                shown.append(values[end])
                axes.barh(row, values[end] - middle, 0.6, middle, color=key.colour)
                side, gap = ("left", 3) if values[end] > middle else ("right", -3)
                text, place = short(grid.label(int(end)), 10), (values[end], row)
                style: dict[str, Any] = {"ha": side, "va": "center", "size": 7.5, "color": GREY}
                axes.annotate(text, place, (gap, 0), textcoords="offset points", **style)
                drawing.explain(key)
    if not shown:
        return None
    axes.set_yticks(
        range(len(numbers)), [short(effects.grids[n].column.name, 22) for n in numbers], size=8
    )
    axes.set_xlim(_effect_axis(effects, axes.xaxis, np.array([middle, *shown]), 0.3, 0.3))
    axes.axvline(middle, color=INK, linewidth=0.8)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    caption = (
        "A typical patient has each column's median or commonest level. A bar ends at the value "
        "written beside it: the one that moves the prediction most, within the middle 95%."
    )
    return drawing.finish("What moves the prediction", caption)
