"""A tree is a row of nodes in prefix order, padded with zeros. Here is its compiled surgery."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, unsigned
from evomed_plugins.engine.random_streams import below, uniform

# `size` and `height` are the subtree's, and 1 for a leaf. `value` is a constant or a weight.
NODE = np.dtype([("value", "f8"), ("symbol", "u4"), ("size", "u2"), ("height", "u2")], align=True)


class Workspace(NamedTuple):
    """One thread's scratch arrays, as kernels cannot allocate."""

    stream: Array
    picks: Array
    path: Array
    pending: Array
    branch: Array

    @classmethod
    @lru_cache(maxsize=256)
    def for_trees(cls, max_length: int, thread: int) -> "Workspace":
        return cls(
            np.empty(1, np.uint64),
            np.empty(max_length + 1, np.int64),
            np.empty(max_length + 1, np.int64),
            np.empty((max_length + 1, 3), np.int64),
            np.empty(max_length, NODE),
        )


@helper
def copy_nodes(out: Array, at: int, source: Array, start: int, count: int) -> None:
    for offset in range(count):
        out[unsigned(at + offset)] = source[unsigned(start + offset)]


@helper
def pad(out: Array, length: int) -> None:
    """Zero the nodes after a tree, so that equal trees are equal bytes."""
    for position in range(length, len(out)):
        node = out[unsigned(position)]
        node.value, node.symbol, node.size, node.height = 0.0, 0, 0, 0


@helper
def measure(tree: Array, position: int, arity: int) -> None:
    """Set a node's size and height from its children's."""
    size, height = 1, 0
    for _ in range(arity):
        child = tree[position + size]
        size += child.size
        height = max(height, child.height)
    tree[position].size, tree[position].height = size, height + 1


@helper
def pick_node(tree: Array, inner_share: float, stream: Array, picks: Array) -> int:
    """A random position: of a function with probability `inner_share`, else of a leaf."""
    inner = uniform(stream) < inner_share and tree[0].size > 1
    count = 0
    for position in range(tree[0].size):
        picks[unsigned(count)] = position
        count += (tree[unsigned(position)].size > 1) == inner
    return int(picks[below(stream, count)])


@helper
def locate(tree: Array, position: int, argument_types: Array, path: Array) -> tuple[int, int]:
    """The type that a position requires and its depth; `path` receives its ancestors."""
    here, depth, wanted = 0, 0, 0
    while here != position:
        path[depth] = here
        depth += 1
        child, argument = here + 1, 0
        while child + tree[child].size <= position:
            child += tree[child].size
            argument += 1
        wanted = argument_types[tree[here].symbol, argument]
        here = child
    return wanted, depth


@helper
def splice(
    out: Array, tree: Array, cut: int, donor: Array, start: int, ancestors: Array, symbols: Array
) -> None:
    """Write `tree` with its subtree at `cut` replaced by the donor's at `start`."""
    added, rest = int(donor[start].size), cut + tree[cut].size
    copy_nodes(out, 0, tree, 0, cut)
    copy_nodes(out, cut, donor, start, added)
    copy_nodes(out, cut + added, tree, rest, tree[0].size - rest)
    pad(out, cut + added + tree[0].size - rest)
    for depth in range(len(ancestors) - 1, -1, -1):
        measure(out, ancestors[depth], symbols[out[ancestors[depth]].symbol].arity)
