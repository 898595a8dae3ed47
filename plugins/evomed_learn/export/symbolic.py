"""A formula as a SymPy expression."""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sympy
from sympy.core.parameters import distribute

from evomed_plugins.expressions import Constant, Expression, Function, Leaf, fold


def _as_written(function: Any) -> Callable[[Any], Any]:
    """While sums are not multiplied out, SymPy would pull a minus out of sin(−1 − x) for ever."""
    return lambda a: function(a, evaluate=a.is_Atom)


# SymPy's own functions that mean exactly what ours do.
_EXACT: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")},
    **{name: _as_written(getattr(sympy, name)) for name in ("sin", "cos", "tan", "sign")},
    "abs": _as_written(sympy.Abs),
    "mean": lambda a, b: (a + b) / 2,
    "square": lambda a: a**2,
    "sqrt": lambda a: sympy.sqrt(_EXACT["abs"](a), evaluate=False),
}
# Those that do so except where ours are protected, or that SymPy nests only at great cost.
_UNGUARDED: dict[str, Callable[..., Any]] = {
    "div": operator.truediv,
    "exp": sympy.exp,
    "log": lambda a: sympy.log(_EXACT["abs"](a)),
    "pow": lambda a, b: _EXACT["abs"](a) ** b,
    "if": lambda condition, a, b: sympy.Piecewise((a, condition), (b, True)),
    **{name: getattr(sympy, name.title()) for name in ("min", "max", "lt", "gt", "eq")},
    **{name: getattr(sympy, name.title()) for name in ("and", "or", "xor", "not")},
}


@cache
def _opaque(function: Function) -> Any:
    """A SymPy function that `subs`, `evalf` and `lambdify` evaluate as the model does."""

    def numeric(*arguments: Any) -> Any:
        return 1.0 * function(*arguments)

    def evaluate(cls: type, *arguments: Any) -> Any:
        known = all(argument.is_number for argument in arguments)
        return sympy.Float(float(numeric(*map(float, arguments)))) if known else None

    # A name of its own, or lambdify would take it for the ordinary function.
    members = {"_imp_": staticmethod(numeric), "eval": classmethod(evaluate), "is_real": True}
    return type(f"{function.name}_", (sympy.Function,), members)


def to_sympy(expression: Expression, names: Sequence[str], guarded: bool = True) -> Any:
    """Guarded, a condition is a number: 1 for true and 0 for false."""
    forms = _EXACT if guarded else _EXACT | _UNGUARDED

    def leaf(node: Leaf) -> Any:
        if isinstance(node, Constant):
            is_truth = isinstance(node.value, bool) and not guarded
            return sympy.sympify(node.value) if is_truth else _number(node.value)
        return _number(node.weight) * (sympy.Symbol(names[node.index]) - _number(node.offset))

    def apply(function: Function, *arguments: Any) -> Any:
        form = forms.get(function.name) if function.meaning else None
        return (form or _opaque(function))(*arguments)

    # Multiplied out, weight × (x − offset) would no longer be exactly 0 at the offset.
    with distribute(not guarded):
        return fold(expression, leaf, apply)


def _number(value: float) -> Any:
    return sympy.Integer(value) if float(value).is_integer() else sympy.Float(repr(value), 17)
