"""Kernels as expressions: from genes, the usual ones, and as text."""

from deap import gp

from evomed.batch import Array
from evomed_plugins.expressions.expression import Apply, Constant, Expression, Input
from evomed_plugins.expressions.functions import exp, mul, pow_
from evomed_plugins.expressions.printing import format_formula
from evomed_plugins.expressions.simplification import round_numbers
from evomed_plugins.representations.formulas.conversion import to_expression
from evomed_plugins.representations.kernels.primitives import PRIMITIVES, distance, dot
from evomed_plugins.representations.trees.plugin import Trees

DIGITS = 3
ROWS = Input(0), Input(1)
LINEAR = Apply(dot, ROWS)
SQUARED_DISTANCE = Apply(pow_, (Apply(distance, ROWS), Constant(2.0)))


def rbf(gamma: float) -> Expression:
    return Apply(exp, (Apply(mul, (Constant(-gamma), SQUARED_DISTANCE)),))


def to_kernel(trees: Trees, genes: Array) -> Expression:
    """One row of genes as a kernel. Its numbers are rounded before it is judged."""
    return round_numbers(to_expression(trees, genes), DIGITS)


def format_kernel(kernel: Expression) -> str:
    """A kernel as a formula of the two rows x and y."""
    return format_formula(kernel, ["x", "y"])


def kernel_tree(primitives: gp.PrimitiveSetTyped, kernel: Expression) -> gp.PrimitiveTree | None:
    """A kernel as a DEAP tree, or None if the set lacks one of its functions."""

    def nodes(node: Expression, wanted: type) -> list[object] | None:
        if isinstance(node, Input):
            return [primitives.mapping["xy"[node.index]]] if primitives.ins[0] is wanted else None
        if isinstance(node, Constant):
            fixed = (t for t in primitives.terminals[wanted] if t.name in primitives.context)
            named = next((t for t in fixed if primitives.context[t.name] == node.value), None)
            is_number = wanted is not primitives.ins[0]
            return [named or gp.Terminal(node.value, False, wanted)] if is_number else None
        for name, (function, takes, gives) in PRIMITIVES.items():
            if function is node.function and gives is wanted and name in primitives.mapping:
                branches = list(map(nodes, node.arguments, takes))
                if all(branches):
                    below = (each for branch in branches for each in branch or ())
                    return [primitives.mapping[name], *below]
        return None

    found = nodes(kernel, float)
    return gp.PrimitiveTree(found) if found else None
