"""What one cell means. Exported Python models carry the source of these functions."""

import math
import re

BLANKS = ("", "?", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "#null!", "<na>", "nat")
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?"


def cell_key(cell: object) -> str:
    """The same text for cells that differ only in case, spaces or a number's spelling.

    A blank gives "". The text "None" is no blank: it is a common answer.
    """
    text = "" if cell is None else " ".join(str(cell).replace("\u2212", "-").split()).casefold()
    if re.fullmatch(NUMBER, text) and abs(float(text)) < 2**53:
        return repr(float(text) + 0.0).removesuffix(".0")
    return "" if text in BLANKS else text


def key_number(key: str) -> float:
    """The number that a key spells, or NaN."""
    return float(key) if re.fullmatch(NUMBER, key) else math.nan
