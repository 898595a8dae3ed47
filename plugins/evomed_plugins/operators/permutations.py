"""Batch operators for permutations. As for vectors, `rate` is the share of children acted on."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Deme, hookimpl
from evomed.batch import Array
from evomed_plugins.engine.compilation import kernel, unsigned
from evomed_plugins.operators.vectors import Operator, couples


def _stretches(count: int, length: int, deme: Deme) -> Array:
    """The first and last positions of random stretches; they differ wherever they can."""
    one = deme.rng.integers(length, size=count)
    other = (one + 1 + deme.rng.integers(max(1, length - 1), size=count)) % length
    return np.column_stack([np.minimum(one, other), np.maximum(one, other)])


@dataclass(frozen=True)
class OrderCrossover(Operator):
    """Keep a stretch of the first parent in place, and go on from it in the second's order."""

    accepts: ClassVar[tuple[str, ...]] = ("permutation",)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme) -> Array:
        children, fathers = couples(parents, deme)
        rows, length = np.flatnonzero(self.acts_on(len(parents), deme)), children.shape[1]
        kept, order = np.full(length, -1), np.empty(length + 1, dtype=children.dtype)
        _cross_in_order(children, fathers, rows, _stretches(len(rows), length, deme), kept, order)
        return children


@dataclass(frozen=True)
class Inversion(Operator):
    """Reverse a random stretch, which in a tour exchanges two edges."""

    rate: float = 0.1
    accepts: ClassVar[tuple[str, ...]] = ("permutation",)

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme) -> Array:
        rows, mutants = np.flatnonzero(self.acts_on(len(genes), deme)), genes.copy()
        _invert(mutants, rows, _stretches(len(rows), genes.shape[1], deme))
        return mutants


@kernel
def _cross_in_order(
    children: Array, fathers: Array, rows: Array, stretches: Array, kept: Array, order: Array
) -> None:
    length = children.shape[1]
    for turn, row in enumerate(rows):
        child, father = children[row], fathers[row]
        first, after = stretches[turn, 0], stretches[turn, 1] + 1
        for position in range(first, after):
            kept[unsigned(child[unsigned(position)])] = row
        count = 0
        for step in range(after, after + length):
            gene = father[unsigned(step - length * (step >= length))]
            order[unsigned(count)] = gene
            count += kept[unsigned(gene)] != row
        for step in range(after, after + count):
            child[unsigned(step - length * (step >= length))] = order[unsigned(step - after)]


@kernel
def _invert(genes: Array, rows: Array, stretches: Array) -> None:
    for turn, row in enumerate(rows):
        first, last = stretches[turn, 0], stretches[turn, 1]
        while first < last:
            genes[row, first], genes[row, last] = genes[row, last], genes[row, first]
            first, last = first + 1, last - 1
