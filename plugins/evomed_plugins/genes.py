"""Telling equal individuals apart from others, whatever their genes are."""

from typing import Any

from evomed.batch import Array


def gene_keys(genes: Array, representation: Any) -> list[object]:
    """For each row, a value that only rows with equal genes share."""
    if genes.dtype != object:
        return [row.tobytes() for row in genes]
    return [repr(each) for each in map(getattr(representation, "key", repr), genes)]
