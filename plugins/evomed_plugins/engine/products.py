"""Products of trees' outputs with fixed rows of numbers, each rounded alike in any batch.

A BLAS rounds a row by the shape of the whole matrix, and is slow for few columns.
"""

from typing import Any

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, summing_kernel, unsigned

# So many trees and probes at a time fill the processor's registers, and so many rows its cache.
SIDE, ROWS_AT_ONCE = 4, 2048


def as_probes(columns: list[Array]) -> Array:
    """Columns of shape (rows,) or (rows, some), laid out for `products`."""
    return np.ascontiguousarray(np.column_stack(columns).T, np.float32)


def products(values: Array, probes: Array) -> Array:
    """values @ probes.T, of float32 arrays."""
    sums = np.zeros((len(values) + SIDE, len(probes) + SIDE))
    _add_products(values, probes, sums)
    return sums[: len(values), : len(probes)]


@helper
def _four(rows: Array, first: int, start: int) -> Any:
    """Four rows from a column on. Past the end, the last stands in."""
    last = len(rows) - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return rows[first, start:], rows[second, start:], rows[third, start:], rows[fourth, start:]


@summing_kernel
def _add_products(values: Array, probes: Array, sums: Array) -> None:
    def plus(four: Any, value: float, by: Any) -> Any:
        a, b, c, d = four
        return a + value * by[0], b + value * by[1], c + value * by[2], d + value * by[3]

    zero = np.float32(0)
    for start in range(0, probes.shape[1], ROWS_AT_ONCE):
        for probe in range(0, len(probes), SIDE):
            p = _four(probes, probe, start)
            for tree in range(0, len(values), SIDE):
                v = _four(values, tree, start)
                a = b = c = d = zero, zero, zero, zero
                for offset in range(min(ROWS_AT_ONCE, len(p[0]))):
                    row = unsigned(offset)
                    by = p[0][row], p[1][row], p[2][row], p[3][row]
                    a, b = plus(a, v[0][row], by), plus(b, v[1][row], by)
                    c, d = plus(c, v[2][row], by), plus(d, v[3][row], by)
                for down, found in enumerate((a, b, c, d)):
                    for across in range(SIDE):
                        sums[tree + down, probe + across] += found[across]
