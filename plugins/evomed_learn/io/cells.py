"""What one cell means. Exported Python models carry the source of these functions."""

import math
import re

MISSING = ("", "?", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "#null!", "<na>", "nat")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")


def text_key(cell: object) -> str:
    """The same text for cells that differ only in case or spaces."""
    return "" if cell is None else " ".join(str(cell).replace("\u2212", "-").split()).casefold()


def cell_key(cell: object) -> str:
    """The same text for cells that differ only in case, spaces or a number's spelling.

    A missing value gives "". The text "None" is not missing: it is a common answer.
    """
    text = text_key(cell)
    if NUMBER.fullmatch(text) and abs(float(text)) < 2**53:
        return repr(float(text) + 0.0).removesuffix(".0")
    return "" if text in MISSING else text


def category_key(cell: object, twins: tuple[str, ...]) -> str:
    """`cell_key`, but a number among `twins` keeps its spelling, as the codes 250 and 250.0 do."""
    key = cell_key(cell)
    if key not in twins:
        return key
    if not isinstance(cell, str):
        raise ValueError(f"several codes equal the number {key}, so they must be given as text")
    return text_key(cell)


def key_number(key: str) -> float:
    """The number that a key spells, or NaN."""
    return float(key) if NUMBER.fullmatch(key) else math.nan
