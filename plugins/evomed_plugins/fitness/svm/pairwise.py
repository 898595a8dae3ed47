"""Compiled sums over the coordinates of pairs of vectors, and work on square matrices.

Vectors have the shape (coordinates, rows, columns), where either of the last two may be 1.
`add_up` sums in the coordinates' order, so a value never depends on its block or on threads.
"""

import math

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, kernel, unsigned

# In place of the p of |a − b|ᵖ.
PRODUCT = 0.0
POWERS = (PRODUCT, 1.0, 1.5, 2.0, 3.0)
TILE = 32
# A matrix product pays from so many coordinates on.
MIN_WIDE = 32
# Below this share of two vectors' squared lengths, their squared distance would lose digits.
MIN_APART = 1e-3


@helper
def _term(a: float, b: float, p: float) -> float:
    if p == PRODUCT:
        return a * b
    gap = abs(a - b)
    if p == 2.0:
        return gap * gap
    if p == 1.0:
        return gap
    return gap * (math.sqrt(gap) if p == 1.5 else gap * gap)


@kernel
def _add_up(out: Array, a: Array, b: Array, p: float) -> None:
    """`b` has every column."""
    for row in range(out.shape[0]):
        sums = out[row]
        for k in range(a.shape[0]):
            left, right = a[k, min(row, a.shape[1] - 1)], b[k, min(row, b.shape[1] - 1)]
            if len(left) == 1:
                one = left[0]
                for column in range(len(sums)):
                    sums[unsigned(column)] += _term(one, right[unsigned(column)], p)
            else:
                for column in range(len(sums)):
                    at = unsigned(column)
                    sums[at] += _term(left[at], right[at], p)


def add_up(a: Array, b: Array, p: float) -> Array:
    """Σ a·b if p is `PRODUCT`, and else Σ |a − b|ᵖ."""
    if a.ndim != 3 or b.ndim != 3 or len(a) != len(b) or p not in POWERS:
        raise ValueError("a function of a kernel has an argument of the wrong type")
    if a.shape[2] > b.shape[2]:
        a, b = b, a
    out = np.zeros((max(a.shape[1], b.shape[1]), b.shape[2]))
    _add_up(out, np.ascontiguousarray(a), np.ascontiguousarray(b), float(p))
    return out


def add_up_quickly(a: Array, b: Array, p: float) -> Array:
    """The same but for rounding, by a matrix product where long vectors each read one row."""
    if a.ndim == b.ndim == 3 and a.shape[2] > b.shape[2]:
        a, b = b, a
    if p not in (PRODUCT, 2.0) or (a.shape[2:], b.shape[1:2]) != ((1,), (1,)) or len(a) < MIN_WIDE:
        return add_up(a, b, p)
    a, b = a[:, :, 0], b[:, 0]
    out: Array = a.T @ b
    if p == 2.0:
        lengths = np.einsum("kr,kr->r", a, a)[:, None] + np.einsum("kc,kc->c", b, b)
        out = lengths - 2 * out
        rows, columns = np.nonzero(~(out > MIN_APART * lengths))
        out[rows, columns] = np.square(a[:, rows] - b[:, columns]).sum(axis=0)
    return out


@kernel
def mirror(matrix: Array) -> float:
    """Copy the upper triangle onto the lower one, and return the largest change."""
    count, change = len(matrix), 0.0
    for top in range(0, count, TILE):
        for left in range(0, top + 1, TILE):
            for i in range(top, min(top + TILE, count)):
                for j in range(left, min(left + TILE, i)):
                    value = matrix[unsigned(j), unsigned(i)]
                    change = max(change, abs(value - matrix[unsigned(i), unsigned(j)]))
                    matrix[unsigned(i), unsigned(j)] = value
    return change
