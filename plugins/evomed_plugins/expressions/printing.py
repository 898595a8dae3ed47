"""A formula as text, which `parse_formula` reads back exactly."""

import keyword
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evomed_plugins.expressions.expression import Constant, Expression, Leaf, fold
from evomed_plugins.expressions.functions import Function

# How tightly each form binds, as in Python.
CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(8)
INFIX = {
    "or": ("or", OR),
    "and": ("and", AND),
    "lt": ("<", COMPARISON),
    "gt": (">", COMPARISON),
    "add": ("+", SUM),
    "sub": ("-", SUM),
    "mul": ("*", PRODUCT),
    "div": ("/", PRODUCT),
}


class _Text(NamedTuple):
    text: str
    binding: int

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def quote_name(name: str) -> str:
    """A name as it stands in a formula: in backticks unless it is one plain word."""
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if plain else "`" + name.replace("`", "``") + "`"


def format_number(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def write(expression: Expression, inputs: Sequence[str], calls: Mapping[str, str]) -> str:
    """Python's syntax, with the inputs as given. A function in `calls` is called by that name."""

    def leaf(node: Leaf) -> _Text:
        if isinstance(node, Constant):
            is_truth = isinstance(node.value, bool)
            return _Text(str(node.value) if is_truth else format_number(node.value), ATOM)
        text = _Text(inputs[node.index], ATOM)
        if node.offset:
            sign = "-" if node.offset > 0 else "+"
            text = _Text(f"{text.text} {sign} {format_number(abs(node.offset))}", SUM)
        if node.weight != 1:
            factor = "-" if node.weight == -1 else f"{format_number(node.weight)}*"
            text = _Text(factor + text.within(ATOM), PRODUCT)
        return text

    def apply(function: Function, *arguments: _Text) -> _Text:
        form = function.name if function.meaning and function.name not in calls else None
        if form in INFIX:
            (sign, binding), (left, right) = INFIX[form], arguments
            # Floating-point sums and products are not associative, so the right keeps its brackets.
            second = right.within(binding + 1)
            if form == "mul" and left.text == "-1" and second.endswith(")"):
                return _Text(f"-{second}", binding)
            if binding == SUM and second.startswith("-"):
                sign, second = "-" if sign == "+" else "+", second[1:]
            return _Text(f"{left.within(binding)} {sign} {second}", binding)
        if form == "not":
            return _Text(f"not {arguments[0].within(ATOM)}", NOT)
        if form == "if":
            condition, then, otherwise = (argument.within(OR) for argument in arguments)
            return _Text(f"{then} if {condition} else {otherwise}", CHOICE)
        listed = ", ".join(argument.text for argument in arguments)
        return _Text(f"{calls.get(function.name, function.name)}({listed})", ATOM)

    return fold(expression, leaf, apply).text


def format_formula(expression: Expression, names: Sequence[str]) -> str:
    """The formula in terms of the inputs' names."""
    return write(expression, [quote_name(name) for name in names], {})
