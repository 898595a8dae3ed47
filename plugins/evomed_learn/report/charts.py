"""Drawing with matplotlib, into pictures that a page can carry."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from threading import Lock
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch

# Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#882255", "#999933", "#332288"),
)
BLUE, RED, GREY, INK = COLOURS[0], COLOURS[1], "#6b7280", "#111827"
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
_DRAWING = Lock()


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
    """One thread at a time, as matplotlib's settings belong to the whole process."""
    with _DRAWING, matplotlib.style.context(["default", _STYLE]):
        yield


class _Renderer(RendererSVG):
    def get_text_width_height_descent(self, s: str, *others: Any, **named: Any) -> Any:
        """The browser draws the text. Matplotlib measures it, and warns of letters it lacks."""
        measured = s.encode("latin-1", "replace").decode("latin-1")
        return super().get_text_width_height_descent(measured, *others, **named)  # type: ignore[no-untyped-call]


class Drawing:
    """One pair of axes, and the legend of what has been drawn on it."""

    def __init__(
        self,
        x: str,
        y: str,
        left: float = 0.14,
        size: tuple[float, float] = (4.2, 3.2),
        **settings: Any,
    ) -> None:
        self._figure, bottom = Figure(size, dpi=72), 0.46 / size[1]
        self.axes: Axes = self._figure.add_axes((left, bottom, 0.95 - left, 0.975 - bottom))
        self.axes.set(xlabel=x, ylabel=y, **settings)
        self.legend: list[Key] = []

    def line(self, x: Any, y: Any, key: Key, **style: Any) -> None:
        self.axes.plot(x, y, color=key.colour, linestyle=key.dashes, **style)
        self.explain(key)

    def band(self, x: Any, low: Any, high: Any, colour: str) -> None:
        self.axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)

    def histogram(self, values: Any, edges: Any, key: Key) -> None:
        """In percent. The outer bars take in the extremes."""
        shares = 100 * np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / values.size
        self.axes.stairs(shares, edges, color=key.colour, fill=True, alpha=0.25)
        self.axes.stairs(shares, edges, color=key.colour, linewidth=1.4)
        self.explain(key)

    def distribution(self, edges: Any, counts: Any) -> None:
        """A histogram along the bottom, whatever the vertical scale is."""
        heights = np.divide(counts, np.diff(edges))
        place = self.axes.get_xaxis_transform()
        shape = StepPatch(0.14 * heights / heights.max(), edges, transform=place)
        self.axes.add_artist(shape).set(color=GREY, alpha=0.35, linewidth=0)

    def explain(self, key: Key) -> None:
        if key.label and key not in self.legend:
            self.legend.append(key)

    def finish(self, title: str, caption: str) -> Chart:
        svg, (width, height) = StringIO(), self._figure.bbox.size
        renderer = _Renderer(width, height, svg, metadata={"Date": None, "Creator": None})  # type: ignore[no-untyped-call]
        self._figure.draw(renderer)
        renderer.finalize()  # type: ignore[no-untyped-call]
        picture = "data:image/svg+xml;base64," + b64encode(svg.getvalue().encode()).decode()
        return Chart(title, caption, picture, self.legend)


def short(label: object, width: int = 24) -> str:
    """A name for an axis, without what XML cannot hold."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(label)).split())
    return text if len(text) <= width else text[: width - 1] + "…"
