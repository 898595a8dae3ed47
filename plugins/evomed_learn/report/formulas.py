"""A formula typeset in HTML, and laid out as a tree."""

from html import escape
from typing import NamedTuple

from evomed_learn.export.drawing import Node
from evomed_learn.export.typeset_maths import Notation

# HTML and CSS wrap a long line, and need no font for mathematics; MathML does neither.
HTML = Notation(
    escape,
    {
        "words": "$0",
        "name": '<span class="name">$0</span>',
        "letter": "<i>$0</i>",
        "function": "$0",
        "indicator": "[$0]",
        "below": "$0<sub>$1</sub>",
        "power": "$0<sup>$1</sup>",
        "beside": "$0 $1",
        "of": "$0$1",
        "comma": "$0, $1",
        "plus": "+&nbsp;$0",
        "minus": "−&nbsp;$0",
        "negative": "−$0",
        "times": "$0 × $1",
        "over": "$0 / $1",
        "fraction": '<span class="fraction"><span>$0</span><span>$1</span></span>',
        "brackets": "($0)",
        "abs": "|$0|",
        "root": '√<span class="root">$0</span>',
        "sum": "∑<sub>$0</sub> $1",
        "<": "$0 &lt; $1",
        ">": "$0 &gt; $1",
        ">=": "$0 ≥ $1",
        **{word: f"$0 {word} $1" for word in ("and", "or", "xor")},
        "not": "not $0",
        "if": "<span>$0</span><span>if $1</span>",
        "otherwise": "<span>$0</span><span>otherwise</span>",
        "rows": "$0$1",
        "cases": '<span class="cases">$0</span>',
    },
)

# In pixels. The font has a fixed width.
LETTER, PADDING, GAP, ROW = 6.7, 14, 22, 24


class Box(NamedTuple):
    """A node by its left edge and its middle, and where the line from its parent starts."""

    node: Node
    x: float
    y: float
    width: float
    start: tuple[float, float]


class Tree(NamedTuple):
    name: str
    boxes: list[Box]
    width: float
    height: float


def lay_out(name: str, root: Node) -> Tree:
    """From left to right, with a row for each leaf."""
    boxes: list[Box] = []

    def place(node: Node, left: float, row: int, parent: tuple[float, float] | None) -> None:
        x = left + LETTER * len(node.role)
        y, width = ROW * (row + _count_leaves(node) / 2), PADDING + LETTER * len(node.label)
        boxes.append(Box(node, round(x, 1), y, round(width, 1), parent or (x, y)))
        for child in node.children:
            place(child, x + width + GAP, row, (round(x + width, 1), y))
            row += _count_leaves(child)

    place(root, 1, 0, None)
    return Tree(name, boxes, max(b.x + b.width for b in boxes) + 1, ROW * _count_leaves(root))


def _count_leaves(node: Node) -> int:
    return sum(map(_count_leaves, node.children)) or 1
