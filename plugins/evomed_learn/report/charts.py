"""Drawing with matplotlib, into pictures that a page can carry."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#882255", "#999933", "#332288"),
)
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#6b7280"
GUIDE: dict[str, Any] = {"color": "#9ca3af", "linewidth": 0.9, "linestyle": ":"}
_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "evomed",
    # A name with dollar signs is no formula.
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceff3",
    "lines.linewidth": 1.7,
    "lines.markersize": 4,
}


class Key(NamedTuple):
    """An entry of a legend. The page sets it, where long names can wrap."""

    label: str
    colour: str
    dashes: str = "solid"


class Chart(NamedTuple):
    title: str
    caption: str
    picture: str
    legend: list[Key]


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Drawing:
    """One pair of axes, and the legend of what has been drawn on it."""

    def __init__(self, x: str, y: str, left: float = 0.14, **settings: Any) -> None:
        self._figure = Figure(figsize=(4.2, 3.2))
        self.axes: Axes = self._figure.add_axes((left, 0.145, 0.97 - left, 0.83))
        self.axes.set(xlabel=x, ylabel=y, **settings)
        self.legend: list[Key] = []

    def line(self, x: Any, y: Any, key: Key, **style: Any) -> None:
        self.axes.plot(x, y, color=key.colour, linestyle=key.dashes, **style)
        self.explain(key)

    def explain(self, key: Key) -> None:
        if key.label and key not in self.legend:
            self.legend.append(key)

    def finish(self, title: str, caption: str) -> Chart:
        svg = BytesIO()
        self._figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        picture = "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
        return Chart(title, caption, picture, self.legend)


def short(label: object, width: int = 24) -> str:
    """A name for an axis, without what XML cannot hold."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(label)).split())
    return text if len(text) <= width else text[: width - 1] + "…"
