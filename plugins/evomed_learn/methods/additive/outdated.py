"""Reading the trees in a checkpoint of release 0.1.0, whose symbols had other numbers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evomed import Array

if TYPE_CHECKING:
    from evomed_learn.methods.additive.grammar import TermSpace

# These follow the inputs. None stands for shapes of one column, which are all tried anyway.
SYMBOLS = [
    *("cut", "zero", "pair", "triple", "ratio", "log", "root", "shift", "rise", "fall"),
    *(None, None, None, "above", "below", "unless"),
]


def converted(space: "TermSpace", genes: Array) -> Iterator[Array]:
    """Those of the trees that today's grammar has too."""
    symbols = dict(enumerate([*_inputs(space), *SYMBOLS]))
    for row in genes:
        found = [(symbols.get(n), value) for value, n, _, _ in row[: row["size"][0]].tolist()]
        nodes = [value if name == "cut" else name for name, value in found if name is not None]
        if len(nodes) == len(found) and (tree := space.interactions.tree(*nodes)) is not None:
            yield tree


def _inputs(space: "TermSpace") -> Iterator[int | None]:
    """Today's view for each input: in the table's order, and with every level of a category."""
    listed = space.variables.listed
    for column, n_levels in enumerate(space.variables.constraints.n_levels):
        views = [(n, listed[view.variable]) for n, view in enumerate(space.views)]
        own = [(n, each) for n, each in views if each.column == column]
        yield from (n for n, each in own if each.kind == "number")
        levels = {each.number: n for n, each in own if each.kind == "level"}
        yield from map(levels.get, range(n_levels == 2, n_levels))
