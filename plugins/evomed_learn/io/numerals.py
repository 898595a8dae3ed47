"""Numbers as files spell them: with decimal points or commas, and grouped by thousands."""

from collections.abc import Mapping
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evomed import Array, EvomedError
from evomed_learn.io.cells import CURRENCY, FOOTNOTE, LIMIT, MISSING, PLAIN_SIGNS, UNIT

# An Arrow array of strings.
Text: TypeAlias = Any

# What pandas 3 calls "str".
TEXT = "string[pyarrow_numpy]" if pd.__version__ < "2.3" else pd.StringDtype("pyarrow", np.nan)
SAMPLE_ROWS = 1000
_USUAL_MISSING = pa.array([*MISSING, *map(str.upper, MISSING), "NaN"])
_NULL, _TO_FLOAT = pa.scalar(None, pa.string()), pc.CastOptions(pa.float64())
# Full-width letters and brackets stay, as they are part of a category's name.
_NUMERAL_SIGNS = {0xA0: ord(" "), 0x202F: ord(" ")} | {
    code: sign for code, sign in PLAIN_SIGNS.items() if chr(sign) in "0123456789+-.,<>="
}
OTHER_MARK = {".": ",", ",": "."}
# In these patterns M stands for a mark, and O for the other one.
_DECIMAL = r"[+-]?\d*M\d+(?:[eE][+-]?\d+)?"
_DOUBTFUL = r"[+-]?[1-9]\d{0,2}M\d{3}"
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:M\d{3})+(?:O\d+)?"
_PADDED = r"[1-9]\d{1,2}", r"[1-9]\d{0,2}M\d\d0"
_SPACE = "[ '\u2019]"
_SPACED = rf"[+-]?[1-9]\d{{0,2}}(?:{_SPACE}\d{{3}})+(?:[.,]\d+)?"
_MEASURED = (
    rf"^(?P<before>{LIMIT} ?{CURRENCY} ?)"
    rf"(?P<number>{_SPACED}|[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?)(?P<after> ??{UNIT} ?{FOOTNOTE})$"
)


class Numerals:
    """Reads one file's columns, piece by piece.

    "1,234" and "1.234" may each be a little more than one or than a thousand. Other cells of the
    column decide, or else those of the file; if none does, it is an error.
    """

    def __init__(self, first: Mapping[str, Text], separator: str, decimal: str | None) -> None:
        self.stated, self.separator = decimal, separator
        # By column: the marks seen to stand before decimals, and between thousands.
        self.decimals: dict[str, set[str]] = {name: set() for name in first}
        self.thousands: dict[str, set[str]] = {name: set() for name in first}
        self.in_file: set[str] = set()
        self.has_words: set[str] = set()
        # Columns such as 950 and 1.250: who pads decimals with zeros would write 950.000.
        self.padded: set[str] = set()
        for name, text in first.items():
            if self._settled_mark():
                break
            self._observe(name, _split(_tidy(text[:SAMPLE_ROWS].unique()))[1])

    def read(self, name: str, text: Text) -> Any:
        """A column as numbers if all its cells are numbers or missing, and otherwise as text."""
        if name not in self.has_words and (numbers := self._plain_numbers(name, text)) is not None:
            return numbers
        spellings, codes = self._respell(name, text)
        if (numbers := _numbers(spellings)) is not None:
            return numbers[codes.to_numpy()]
        self.has_words.add(name)
        return pd.array(spellings.take(codes), dtype=TEXT)

    def read_codes(self, name: str, text: Text) -> Any:
        """A column as text in which only the marks are respelt, so that 250.0 is not 250."""
        spellings, codes = self._respell(name, text)
        return pd.array(spellings.take(codes), dtype=TEXT)

    def _plain_numbers(self, name: str, text: Text) -> Array | None:
        """The quick way, for a column without thousands or unusual missing values."""
        text, mark = pc.ascii_trim_whitespace(text), self._mark(name)
        if mark != "." and pc.any(pc.match_substring(text, ".")).as_py():
            return None
        plain = pc.replace_substring(text, ",", ".") if mark == "," else text
        return _numbers(pc.if_else(pc.is_in(text, _USUAL_MISSING), _NULL, plain))

    def _observe(self, name: str, text: Text) -> None:
        for mark, other in OTHER_MARK.items():
            if not pc.any(pc.match_substring(text, mark)).as_py():
                continue
            sure = text.filter(pc.invert(_matches(text, _DOUBTFUL, mark)))
            if pc.any(_matches(sure, _DECIMAL, mark)).as_py():
                self.decimals[name].add(mark)
            if pc.any(_matches(sure, _GROUPED, mark)).as_py():
                self.thousands[name].add(mark)
                self.decimals[name].add(other)
        if self.separator and all(pc.any(_matches(text, each)).as_py() for each in _PADDED):
            self.padded.add(name)
        self.in_file |= self.decimals[name]

    def _settled_mark(self) -> str | None:
        """The decimal mark of all columns, if no further cell could change it."""
        # Between commas, "1,2" is as likely a list of two answers.
        return self.stated or ("." if self.separator == "," and "." in self.in_file else None)

    def _mark(self, name: str) -> str | None:
        """The column's decimal mark, if that is beyond doubt."""
        if settled := self._settled_mark():
            return settled
        if seen := self.decimals[name] or self.in_file:
            return next(iter(seen)) if len(seen) == 1 else None
        # Where points stand between thousands, semicolons, tabs or bars part cells.
        return "." if self.separator in ("", ",", " ") and name not in self.padded else None

    def _respell(self, name: str, text: Text) -> tuple[Text, Any]:
        """The distinct cells, with decimal points and no thousands, and each row's index."""
        coded = text.dictionary_encode(null_encoding="encode")
        before, numbers, after = _split(_tidy(coded.dictionary))
        if pc.any(pc.match_substring_regex(numbers, r"^[+-]?[\d.,]*[.,]\d")).as_py():
            numbers = self._with_points(name, numbers)
        return pc.binary_join_element_wise(before, numbers, after, ""), coded.indices

    def _with_points(self, name: str, text: Text) -> Text:
        self._observe(name, text)
        decimal = self._mark(name)
        for mark in OTHER_MARK:
            if mark == decimal:
                continue
            if self.stated or (decimal and mark in self.thousands[name]):
                ungrouped = pc.replace_substring(text, mark, "")
                text = pc.if_else(_matches(text, _GROUPED, mark), ungrouped, text)
            elif len(doubtful := text.filter(_matches(text, _DOUBTFUL, mark))):
                raise EvomedError(
                    f"column {name!r} has {doubtful[0].as_py()!r}, where the {mark!r} may stand "
                    "before decimals or between thousands; state the decimal mark with "
                    "--decimal . or --decimal ,"
                )
        if decimal == ".":
            return text
        return pc.if_else(_matches(text, _DECIMAL, ","), pc.replace_substring(text, ",", "."), text)


def as_typed(text: Text) -> Any:
    """A column as text, without the spaces around its cells."""
    trimmed = pc.utf8_trim_whitespace(text)
    return pd.array(pc.if_else(pc.equal(trimmed, ""), _NULL, trimmed), dtype=TEXT)


def _matches(text: Text, pattern: str, mark: str = ".") -> Any:
    filled = pattern.replace("M", f"[{mark}]").replace("O", f"[{OTHER_MARK[mark]}]")
    return pc.match_substring_regex(text, f"^(?:{filled})$")


def _tidy(text: Text) -> Text:
    """With nulls for missing values, and without what is the same whatever the decimal mark."""
    text = pc.utf8_trim_whitespace(text.cast(pa.string()))
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        # An accent may be part of its letter, or follow it.
        cells = (c and normalize("NFC", c).translate(_NUMERAL_SIGNS) for c in text.to_pylist())
        text = pa.array(cells, text.type)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _USUAL_MISSING), _NULL, text)


def _split(text: Text) -> tuple[Text, Text, Text]:
    """What stands before a cell's number, the number, and what after. Words stay in the middle."""
    if not pc.any(pc.match_substring_regex(text, rf"[.,]\d|\d{_SPACE}\d")).as_py():
        return "", text, ""
    before, numbers, after = pc.extract_regex(text, _MEASURED).flatten()
    joined = pc.replace_substring_regex(numbers, _SPACE, "")
    return before.fill_null(""), pc.coalesce(joined, text), after.fill_null("")


def _numbers(text: Text) -> Array | None:
    try:
        # A cast that fails is slow, so a few cells try first.
        pc.cast(text[:16], options=_TO_FLOAT)
        values: Array = pc.cast(text, options=_TO_FLOAT).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if not (values == np.floor(values)).all():
        return values
    if (np.abs(values) < 2**53).all():
        return values.astype(np.int64)
    # Long ids would lose their last digits, and so stay text.
    return None if pc.all(pc.utf8_is_digit(text)).as_py() else values
