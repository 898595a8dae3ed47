"""Shorter formulas with the same values."""

import math
from dataclasses import replace

from evomed_plugins.representations.formulas.expression import (
    Apply,
    Constant,
    Expression,
    Leaf,
    fold,
    with_leaves,
)
from evomed_plugins.representations.formulas.functions import Function


def fold_constants(expression: Expression) -> Expression:
    """Work out what depends on no input, and drop the branches that are never taken."""

    def apply(function: Function, *arguments: Expression) -> Expression:
        values = [argument.value for argument in arguments if isinstance(argument, Constant)]
        if len(values) == len(arguments) and math.isfinite(value := function(*values)):
            return Constant(bool(value) if function.gives is bool else float(value))
        match function.name if function.meaning else None, arguments:
            case "if", (Constant(condition), then, otherwise):
                return then if condition else otherwise
            case ("if", (_, a, b)) | ("and" | "or" | "mean" | "min" | "max", (a, b)) if a == b:
                return a
            case "lt" | "gt" | "xor" | "eq", (a, b) if a == b:
                return Constant(function.name == "eq")
            case "and" | "or", (Constant(known), other) | (other, Constant(known)):
                return Constant(known) if known == (function.name == "or") else other
        return Apply(function, arguments)

    return fold(expression, lambda leaf: leaf, apply)


def round_numbers(expression: Expression, digits: int) -> Expression:
    """Round weights and constants to so many significant digits."""

    def rounded(leaf: Leaf) -> Leaf:
        if not isinstance(leaf, Constant):
            return replace(leaf, weight=float(f"{leaf.weight:.{digits}g}"))
        return leaf if isinstance(leaf.value, bool) else Constant(float(f"{leaf.value:.{digits}g}"))

    return with_leaves(expression, rounded)
