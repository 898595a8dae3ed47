"""From trees to the connections that they stand for.

A wiring is a row of whole numbers: how many hidden neurons there are, then for each of them,
and last for the output, its activation, its number of sources and those sources in rising
order. A source is an input's number, or the number of inputs plus an earlier neuron's.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, kernel, signed
from evomed_plugins.representations.networks.activations import ACTIVATIONS
from evomed_plugins.representations.trees.plugin import Trees

# Connections can grow with the square of a tree's length.
MAX_LENGTH = 500
# What a symbol is, if it is not an input, which has its number.
NEURON, BESIDE, BEFORE = -1, -2, -3
LINEAR = list(ACTIVATIONS).index("linear")
# `sends`: it has an outgoing connection. `fed`: a neuron feeds it. `source`: its number, or -1.
_PLACE = np.dtype([("role", "i4"), ("source", "i4"), ("sends", "?"), ("fed", "?")], align=True)

_ROLES: WeakKeyDictionary[Trees, Array] = WeakKeyDictionary()


class Wirings(NamedTuple):
    """Wirings end to end: tree i's is `codes[starts[i] : starts[i + 1]]`."""

    codes: Array
    starts: Array

    def as_bytes(self) -> list[bytes]:
        content, ends = self.codes.tobytes(), (self.starts * self.codes.itemsize).tolist()
        return [content[start:end] for start, end in pairwise(ends)]

    def units(self, tree: int) -> Iterator[tuple[int, list[int]]]:
        """The activation and sources of each hidden neuron, then of the output."""
        codes = iter(self.codes[self.starts[tree] : self.starts[tree + 1]].tolist())
        for _ in range(next(codes) + 1):
            yield next(codes), [next(codes) for _ in range(next(codes))]


def wire(trees: Trees, genes: Array) -> Wirings:
    """Each tree's connections, without the neurons that no input reaches."""
    roles, length = _roles(trees), genes.shape[1]
    activations = genes["value"][(roles[genes["symbol"]] == NEURON) & (genes["size"] > 0)]
    if not ((activations >= 0) & (activations < len(ACTIVATIONS))).all():
        raise EvomedError(f"a neuron's activation must be from 0 to {len(ACTIVATIONS) - 1}")
    leaves = (trees.sizes(genes).astype(np.int64) + 1) // 2
    codes = np.empty((leaves * (leaves + 5) // 2 + 3).sum(), np.int32)
    starts = np.zeros(len(genes) + 1, np.int64)
    scratch = np.empty(length, _PLACE), np.zeros((length + 1, length), bool)
    _wire(
        np.ascontiguousarray(genes), roles, len(trees.primitives.arguments), codes, starts, *scratch
    )
    return Wirings(codes[: starts[-1]], starts)


def _roles(trees: Trees) -> Array:
    if trees not in _ROLES:
        known = {"neuron": NEURON, "beside": BESIDE, "before": BEFORE}
        known |= {name: index for index, name in enumerate(trees.primitives.arguments)}
        if strangers := [name for name in trees.primitives.mapping if name not in known]:
            raise EvomedError(
                f"a network has no {strangers[0]!r}; make the set with network_primitives"
            )
        if trees.max_length > MAX_LENGTH:
            raise EvomedError(f"a network's max_length may be {MAX_LENGTH}, not {trees.max_length}")
        _ROLES[trees] = np.array([known[name] for name in trees.primitives.mapping])
    return _ROLES[trees]


@helper
def _has_neuron(places: Array, start: int, end: int) -> bool:
    found = False
    for position in range(start, end):
        found |= places[position].role == NEURON
    return found


@helper
def _connect(places: Array, links: Array, senders: range, receivers: range) -> None:
    """Link the loose ends among the senders to the neurons that no neuron feeds yet."""
    for receiver in receivers:
        if places[receiver].role == NEURON and not places[receiver].fed:
            for sender in senders:
                if places[sender].role >= NEURON and not places[sender].sends:
                    links[receiver, sender] = True
                    places[receiver].fed |= places[sender].role == NEURON
    for sender in senders:
        places[sender].sends = True


@helper
def _list_sources(codes: Array, at: int, links: Array, places: Array, length: int) -> int:
    """Write a row of links as a count and rising sources, each once, and clear the row."""
    first, count = at + 1, 0
    for sender in range(length):
        source, linked = places[sender].source, links[sender]
        links[sender] = False
        if not linked or source < 0:
            continue
        place = first + count
        while place > first and codes[place - 1] > source:
            place -= 1
        if place == first or codes[place - 1] != source:
            for later in range(first + count, place, -1):
                codes[later] = codes[later - 1]
            codes[place] = source
            count += 1
    codes[at] = count
    return count


@kernel
def _wire(
    genes: Array,
    roles: Array,
    n_inputs: int,
    codes: Array,
    starts: Array,
    places: Array,
    links: Array,
) -> None:
    for row in range(len(genes)):
        tree, length = genes[row], signed(genes[row, 0].size)
        for position in range(length - 1, -1, -1):
            place, role = places[position], roles[tree[position].symbol]
            place.role, place.source, place.sends, place.fed = role, max(role, -1), False, False
            if role == BEFORE:
                left, end = position + 1, position + signed(tree[position].size)
                right = left + signed(tree[left].size)
                if _has_neuron(places, right, end):
                    _connect(places, links, range(left, right), range(right, end))
                elif _has_neuron(places, left, right):
                    _connect(places, links, range(right, end), range(left, right))

        # Only inputs ever feed leftwards, so prefix order is an order in which to compute.
        at, hidden = starts[row] + 1, 0
        for position in range(length):
            links[length, position] = not places[position].sends
            if places[position].role == NEURON:
                codes[at] = int(tree[position].value)
                count = _list_sources(codes, at + 1, links[position], places, length)
                if count:
                    places[position].source = n_inputs + hidden
                    at, hidden = at + 2 + count, hidden + 1
        codes[starts[row]], codes[at] = hidden, LINEAR
        starts[row + 1] = at + 2 + _list_sources(codes, at + 1, links[length], places, length)
