"""Telling equal individuals apart from others, whatever their genes are."""

from typing import Any

import numpy as np

from evomed import Array


def first_rows(table: Array) -> Array:
    """Where each distinct row first occurs. Compared as bytes, which `np.unique` does faster."""
    rows = np.ascontiguousarray(table).view(f"V{table.itemsize * table.shape[1]}").ravel()
    return np.unique(rows, return_index=True)[1]


def gene_keys(genes: Array, representation: Any) -> list[object]:
    """For each row, a value that only rows with equal genes share."""
    if genes.dtype != object:
        return [row.tobytes() for row in genes]
    return [repr(each) for each in map(getattr(representation, "key", repr), genes)]
