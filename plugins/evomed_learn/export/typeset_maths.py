"""The maths that sets a function's meaning in type, in a notation such as LaTeX's or HTML's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evomed_plugins.expressions import (
    AND,
    ATOM,
    CHOICE,
    COMPARISON,
    NOT,
    OR,
    PRODUCT,
    SUM,
    format_number,
)

# A fraction or a power is an atom in a product, but needs brackets under an exponent.
WORD = ATOM + 1


@dataclass(frozen=True)
class Notation:
    """How text is escaped, and a pattern for each form, with $0 and $1 for its parts."""

    escape: Callable[[str], str]
    forms: Mapping[str, str]

    def write(self, form: str, *parts: str) -> str:
        first, *rest = self.forms[form].split("$")
        return first + "".join(parts[int(piece[0])] + piece[1:] for piece in rest)


def _infix(form: str, binding: int, left: int, right: int) -> Callable[["Piece", Any], "Piece"]:
    def write(self: "Piece", other: Any) -> "Piece":
        second = self.maths.piece(other).within(right)
        if second.negative and binding == PRODUCT:
            second = second.bracketed()
        joined = self.maths.form(form, self.within(left), second, binding=binding)
        leads = binding == PRODUCT and self.binding >= left
        return replace(joined, negative=self.negative and leads)

    return write


@dataclass(frozen=True)
class Piece:
    """Set type, whose operators give more.

    Attributes
    ----------
    width, height : rough estimates, in characters and lines
    negative : whether it is a number or a product that begins with a minus sign
    """

    maths: "TypesetMaths"
    text: str
    binding: int = WORD
    width: float = 1
    height: int = 1
    negative: bool = False

    __mul__ = _infix("times", PRODUCT, PRODUCT, PRODUCT)
    __lt__, __gt__, __ge__ = (_infix(form, COMPARISON, SUM, SUM) for form in ("<", ">", ">="))
    # Few readers know how "and", "or" and "xor" rank, so a mixture gets brackets.
    __and__, __or__, __xor__ = (
        _infix(form, binding, left, NOT)
        for form, binding, left in [("and", AND, AND), ("or", OR, NOT), ("xor", OR, NOT)]
    )

    def __add__(self, other: Any) -> "Piece":
        return self.maths.form("beside", self.within(SUM), self.maths.signed(other), binding=SUM)

    def __sub__(self, other: Any) -> "Piece":
        term = self.maths.signed(other, minus=True)
        return self.maths.form("beside", self.within(SUM), term, binding=SUM)

    def __neg__(self) -> "Piece":
        if self.negative:
            sign = self.maths.notation.write("negative", "")
            return replace(self, text=self.text.removeprefix(sign), negative=False)
        made = self.maths.form("negative", self.within(PRODUCT), binding=PRODUCT)
        return replace(made, negative=True)

    def bracketed(self) -> "Piece":
        return self.maths.form("brackets", self, binding=WORD)

    def within(self, binding: int) -> "Piece":
        return self if self.binding >= binding else self.bracketed()


@dataclass(frozen=True)
class TypesetMaths:
    notation: Notation

    def form(self, form: str, *parts: Piece, binding: int = ATOM) -> Piece:
        text = self.notation.write(form, *(part.text for part in parts))
        widths, heights = [part.width for part in parts], [part.height for part in parts]
        if form in ("fraction", "rows"):
            return Piece(self, text, binding, max(widths) + 1, sum(heights))
        return Piece(self, text, binding, sum(widths) + 2, max(heights, default=1))

    def words(self, text: object, form: str = "words") -> Piece:
        """Any text, as text."""
        plain = " ".join(str(text).split())
        return Piece(self, self.notation.write(form, self.notation.escape(plain)), width=len(plain))

    def symbol(self, letter: str, index: object = None) -> Piece:
        made = self.words(letter, "letter" if len(letter) == 1 else "words")
        below = index if isinstance(index, Piece) else self.words(index)
        return made if index is None else self.form("below", made, below, binding=WORD)

    def piece(self, value: Any) -> Piece:
        if isinstance(value, Piece):
            return value
        if isinstance(value, bool):
            return self.words(str(value).lower())
        digits, _, exponent = format_number(abs(value)).partition("e")
        made = Piece(self, digits, width=len(digits))
        if exponent:
            power = self.form("power", self.piece(10), self.piece(int(exponent)))
            made = power if digits == "1" else made * power
        return -made if value < 0 else made

    def signed(self, value: Any, *, minus: bool = False) -> Piece:
        """A later term of a sum, with its sign."""
        term = self.piece(value).within(PRODUCT)
        if term.negative:
            term, minus = -term, not minus
        return self.form("minus" if minus else "plus", term)

    def cases(self, choices: Sequence[tuple[Any, Piece]], otherwise: Any) -> Piece:
        rows = [self.form("if", self.piece(value), condition) for value, condition in choices]
        stacked = self.form("otherwise", self.piece(otherwise))
        for row in reversed(rows):
            stacked = self.form("rows", row, stacked)
        made = self.form("cases", stacked, binding=CHOICE)
        return replace(made, width=made.width + 8)

    def call(self, name: str, *arguments: Piece) -> Piece:
        listed = arguments[0]
        for argument in arguments[1:]:
            listed = self.form("comma", listed, argument)
        return self.form("of", self.words(name, "function"), listed.bracketed())

    def where(self, condition: Piece, a: Any, b: Any) -> Piece:
        return self.cases([(a, condition)], b)

    def logical_not(self, a: Piece) -> Piece:
        return self.form("not", a.within(ATOM), binding=NOT)

    def abs(self, a: Piece) -> Piece:
        return self.form("abs", a, binding=WORD)

    def sqrt(self, a: Piece) -> Piece:
        return self.form("root", a)

    def __getattr__(self, name: str) -> Callable[[Piece], Piece]:
        return lambda a: self.call("ln" if name == "log" else name, a)
