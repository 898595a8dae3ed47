"""The maths that writes a function's meaning as SQL, with no more brackets than it needs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evomed import EvomedError
from evomed_plugins.expressions import AND, ATOM, COMPARISON, NOT, OR, PRODUCT, SUM

# A decimal of more digits than this may not become the nearest double.
MAX_DECIMAL_DIGITS = 15


def _joined(sign: str, binding: int, left: "Term", right: "Term") -> "Term":
    left, right = left.within(binding), right.within(binding + 1)
    made = form(f"{{}} {sign} {{}}", left, right, binding=binding)
    # A chain takes no room on a parser's stack.
    return replace(made, depth=max(left.depth, right.depth + 1))


def _arithmetic(sign: str, binding: int) -> Callable[["Term", Any], "Term"]:
    def write(self: "Term", other: Any) -> "Term":
        other = literal(other)
        return _joined(sign, binding, self.as_double() if other.is_decimal else self, other)

    return write


@dataclass(frozen=True)
class Term:
    """An SQL expression, whose operators give more.

    Attributes
    ----------
    step : the last step of the query whose values it reads
    is_decimal : whether it is made of literals, with which databases compute in fixed point
    less_than : the two sides, if it states that one is less than the other
    """

    text: str
    binding: int = ATOM
    depth: int = 0
    step: int = -1
    is_decimal: bool = False
    less_than: "tuple[Term, Term] | None" = None

    __add__, __sub__ = _arithmetic("+", SUM), _arithmetic("-", SUM)
    __mul__, __truediv__ = _arithmetic("*", PRODUCT), _arithmetic("/", PRODUCT)

    def __lt__(self, other: Any) -> "Term":
        other = literal(other)
        return replace(_joined("<", COMPARISON, self, other), less_than=(self, other))

    def __gt__(self, other: Any) -> "Term":
        other = literal(other)
        return replace(_joined(">", COMPARISON, self, other), less_than=(other, self))

    def __and__(self, other: "Term") -> "Term":
        return _joined("AND", AND, self, other)

    def __or__(self, other: "Term") -> "Term":
        return _joined("OR", OR, self, other)

    def __xor__(self, other: "Term") -> "Term":
        return form("{} <> {}", self.as_number(), other.as_number(), binding=COMPARISON)

    def __neg__(self) -> "Term":
        return replace(form("-{}", self.within(ATOM), binding=PRODUCT), is_decimal=self.is_decimal)

    @property
    def is_condition(self) -> bool:
        return self.binding <= COMPARISON

    def within(self, binding: int) -> "Term":
        if self.binding >= binding:
            return self
        return replace(form("({})", self), is_decimal=self.is_decimal)

    def as_double(self) -> "Term":
        return form("CAST({} AS DOUBLE PRECISION)", self) if self.is_decimal else self

    def as_number(self) -> "Term":
        """SQL Server has no values for true and false."""
        return form("CASE WHEN {} THEN 1 ELSE 0 END", self)

    def among(self, values: Iterable[object]) -> "Term":
        texts = [literal(each).text for each in values]
        test = f"IN ({', '.join(texts)})" if texts[1:] else f"= {texts[0]}"
        return condition("{} {}", self, Term(test))


def form(pattern: str, *parts: Any, binding: int = ATOM) -> Term:
    terms = list(map(literal, parts))
    text = pattern.format(*(term.text for term in terms))
    depth = 1 + max((term.depth for term in terms), default=0)
    return Term(text, binding, depth, max((term.step for term in terms), default=-1))


def condition(pattern: str, *parts: Any) -> Term:
    return form(pattern, *parts, binding=COMPARISON)


def cases(choices: Iterable[tuple[Term, Any]], otherwise: Any = None) -> Term:
    parts = [part for choice in choices for part in choice]
    last = [] if otherwise is None else [otherwise]
    pattern = "CASE " + "WHEN {} THEN {} " * (len(parts) // 2) + "ELSE {} " * len(last) + "END"
    is_decimal = all(literal(each).is_decimal for each in parts[1::2] + last)
    return replace(form(pattern, *parts, *last), is_decimal=is_decimal)


def chain(sign: str, terms: list[Term], binding: int) -> Term:
    if len(terms) > 100:
        # A chain counts towards SQLite's limit on depth.
        halves = terms[: len(terms) // 2], terms[len(terms) // 2 :]
        terms = [form("({})", chain(sign, half, binding)) for half in halves]
    pattern = f" {sign} ".join(["{}"] * len(terms))
    return form(pattern, *(term.within(binding) for term in terms), binding=binding)


def literal(value: Any) -> Term:
    if isinstance(value, Term):
        return value
    if isinstance(value, str):
        return Term(_quoted(value, "'"))
    if isinstance(value, bool):
        return Term(f"1 = {value:d}", COMPARISON)
    text = str(value)
    text += "e0" * ("e" not in text and len(text.lstrip("-")) > MAX_DECIMAL_DIGITS + 1)
    binding = PRODUCT if text[0] == "-" else ATOM
    return Term(text, binding, is_decimal=isinstance(value, float))


def identifier(name: str) -> str:
    return _quoted(name, '"')


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise EvomedError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, 2 * mark) + mark


class SqlMaths:
    among = staticmethod(Term.among)
    minimum = staticmethod(partial(form, "LEAST({}, {})"))
    maximum = staticmethod(partial(form, "GREATEST({}, {})"))

    def where(self, test: Term, a: Any, b: Any) -> Term:
        a, b = literal(a), literal(b)
        if test.less_than not in ((a, b), (b, a)):
            return cases([(test, a)], b)
        extreme = self.minimum if test.less_than == (a, b) else self.maximum
        return replace(extreme(b, a), is_decimal=a.is_decimal and b.is_decimal)

    @staticmethod
    def logical_not(a: Term) -> Term:
        return form("NOT {}", a.within(ATOM), binding=NOT)

    def __getattr__(self, name: str) -> Callable[[Term], Term]:
        return lambda a: form(f"{'LN' if name == 'log' else name.upper()}({{}})", a.as_double())
