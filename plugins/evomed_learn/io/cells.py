"""What one cell means. Exported Python models carry the source of this module."""

import math
import re
from collections.abc import Collection

MISSING = (
    *("", "?", ".", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat"),
    # A spreadsheet's errors, in English, German, French and Spanish.
    *("#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!", "#n/d"),
)
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")
# What may stand around a number. Arrow reads these patterns too.
LIMIT, CURRENCY, FOOTNOTE = "[<>=≤≥]*", "[$€£¥]?", "[*†‡]*"
UNIT = "(?:(?:/| 10)?[^ -$&-@†‡\u2013][^ *†‡]*(?: [a-zA-Z]{1,2})?| 10[*^][^ ]+)?"
MEASUREMENT = re.compile(
    rf"(?P<limit>{LIMIT}) ?(?P<currency>{CURRENCY}) ?(?P<number>(?>{NUMBER.pattern}))"
    rf" ??(?P<unit>{UNIT}) ?{FOOTNOTE}"
)
# The minus sign, full-width forms, and Arabic and Persian digits, as ASCII.
PLAIN_SIGNS = {
    0x2212: ord("-"),
    **{code + 0xFEE0: code for code in range(0x21, 0x7F)},
    **{zero + digit: ord("0") + digit for zero in (0x660, 0x6F0) for digit in range(10)},
}

NO = ("no", "n", "false", "0", "nein", "non", "falsch", "faux")
YES = ("yes", "y", "true", "1", "ja", "oui", "sí", "wahr", "vrai")
# Beside an empty cell these mean yes. Beside 0 and 1, as in a stage, "x" may mean unknown.
TICKS = (*YES, "x", "+", "✓", "✔", "☑")
# Pairs of answers, each in all its spellings. The first spelling names the answer.
ANSWERS = (
    (NO, YES),
    (("false", "f"), ("true", "t")),
    (("female", "f", "woman", "w", "weiblich"), ("male", "m", "man", "männlich")),
    (("negative", "neg", "neg."), ("positive", "pos", "pos.")),
)


def text_key(cell: object) -> str:
    """The same text for cells that differ only in case, spaces or the width of their signs."""
    text = "" if cell is None else str(cell)
    return " ".join((text if text.isascii() else text.translate(PLAIN_SIGNS)).split()).casefold()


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


def key_unit(key: str) -> str | None:
    """A measurement's unit, without spaces or a plural's s. None if the key is no measurement."""
    if not (parts := MEASUREMENT.fullmatch(key)):
        return None
    unit = parts["currency"] + parts["unit"].replace(" ", "")
    if unit in ("a", "b", "th"):
        # Stages, wards and ranks.
        return None
    return unit.removesuffix("s") if len(unit) > 3 else unit


def measurement_key(cell: object, unit: str, missing: Collection[str]) -> str:
    """`cell_key` in a column of numbers, where "<5", "5*" and 5 with the column's unit are 5."""
    key = cell_key(cell)
    if key not in missing and (parts := MEASUREMENT.fullmatch(key)) and key_unit(key) in ("", unit):
        key = cell_key(parts["number"])
        if parts["limit"]:
            # ">999" was measured, even where 999 is a code.
            return key
    return "" if key in missing else key


def answers_among(keys: Collection[str]) -> list[tuple[str, ...]]:
    """The spellings of each answer of which a column holds both sides, such as yes and no.

    Beside other letters or numbers, "n" and 1 are codes like those.
    """
    found: list[tuple[str, ...]] = []
    for one, other in ANSWERS:
        rest = [key for key in keys if key not in one + other]
        are_codes = any(len(key) == 1 or NUMBER.fullmatch(key) for key in rest)
        if not are_codes and set(one) & set(keys) and set(other) & set(keys):
            found += one, other
    return found


def synonyms(keys: Collection[str]) -> dict[str, str]:
    """The other spellings of a column's categories, each with the key that it stands for."""
    found: dict[str, str] = {}
    for key in keys:
        if re.search("[0-9][.,][0-9]", key) and not NUMBER.fullmatch(key):
            found |= {key.replace(",", "."): key, key.replace(".", ","): key}
    for spellings in answers_among(keys):
        found |= dict.fromkeys(spellings, next(key for key in spellings if key in keys))
    return {other: key for other, key in found.items() if other not in keys}
