"""Reading a formula from text. The text is parsed, never run."""

import ast
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from evomed import EvomedError
from evomed.errors import suggestion
from evomed_plugins.expressions.expression import Apply, Constant, Expression, Input
from evomed_plugins.expressions.lookup import find_function

MAX_CHARACTERS, MAX_DEPTH = 100_000, 150
_QUOTED = re.compile(r"`((?:[^`]|``)*)`")
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.Lt: "lt",
    ast.Gt: "gt",
    ast.Eq: "eq",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
}


def parse_formula(text: str, names: Sequence[str]) -> Expression:
    """Read a formula in Python's syntax, such as "0.03*glucose + log(`BMI (kg/m2)`)".

    `names` are the inputs' names, in order.
    """
    if len(text) > MAX_CHARACTERS:
        raise EvomedError(f"a formula may have {MAX_CHARACTERS:,} characters, not {len(text):,}")
    quoted: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        word = f"_quoted_name_{len(quoted)}"
        quoted[word] = match[1].replace("``", "`")
        return f" {word} "

    try:
        root = ast.parse(" ".join(_QUOTED.sub(stand_in, text).split()), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise EvomedError(f"cannot read the formula: {error}") from None
    return _Reader(list(names), quoted).read(root, 0)


def checked_apply(name: str, *arguments: Expression) -> Apply:
    """Apply a function by name, refusing arguments of the wrong number or type."""
    function = find_function(name)
    if [is_condition(argument) for argument in arguments] != [t is bool for t in function.takes]:
        kinds = ", ".join("a condition" if each is bool else "a number" for each in function.takes)
        raise EvomedError(f"in a formula, {name} takes {kinds}")
    return Apply(function, arguments)


def is_condition(node: Expression) -> bool:
    if isinstance(node, Apply):
        return node.function.gives is bool
    return isinstance(node, Constant) and isinstance(node.value, bool)


class _Reader:
    def __init__(self, names: list[str], quoted: dict[str, str]) -> None:
        self.names, self.quoted = names, quoted

    def read(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise EvomedError(f"a formula may be nested {MAX_DEPTH} deep")

        def apply(name: str, *children: ast.expr) -> Expression:
            return _as_leaf(
                checked_apply(name, *(self.read(child, depth + 1) for child in children))
            )

        match node:
            case ast.Constant(bool(truth)):
                return Constant(truth)
            case ast.Constant(int(value) | float(value)) if math.isfinite(float(str(value))):
                return Constant(float(value))
            case ast.Name(word):
                name = self.quoted.get(word, word)
                if name not in self.names:
                    raise EvomedError(
                        f"no input is called {name!r}; {suggestion(name, self.names)}"
                    )
                return Input(self.names.index(name))
            case ast.UnaryOp(ast.USub(), operand):
                return _as_leaf(checked_apply("mul", Constant(-1.0), self.read(operand, depth + 1)))
            case ast.UnaryOp(ast.Not(), operand):
                return apply("not", operand)
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))) if power % 2:
                raise EvomedError(
                    f"write {ast.unparse(base)}**{power} as a product: a power drops the sign"
                )
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if (
                type(sign) in _OPERATORS
            ):
                return apply(_OPERATORS[type(sign)], left, right)
            case ast.BoolOp(word, [*others, last]):
                return apply(
                    _OPERATORS[type(word)],
                    ast.BoolOp(word, others) if others[1:] else others[0],
                    last,
                )
            case ast.IfExp(condition, then, otherwise):
                return apply("if", condition, then, otherwise)
            case ast.Call(ast.Name(name), arguments, []):
                return apply(name, *arguments)
        raise EvomedError(f"a formula cannot contain {ast.unparse(node)!r}")


def _as_leaf(node: Apply) -> Expression:
    """A number times a variable is one node, a weighted variable, and −1 × 2 is a number."""
    match node.function.name, node.arguments:
        case "mul", (Constant(-1.0), Constant(value)):
            return Constant(-value)
        case "mul", (Constant(weight), Input(_, 1.0) as variable) | (
            Input(_, 1.0) as variable,
            Constant(weight),
        ):
            return replace(variable, weight=weight)
    return node
