"""DEAP primitive sets for formulas."""

from collections.abc import Callable, Iterable
from typing import Any

from deap import gp

from evomed import EvomedError
from evomed.errors import check_number
from evomed_plugins.expressions.functions import (
    HYBRID,
    as_function,
)
from evomed_plugins.expressions.lookup import find_function
from evomed_plugins.representations.trees.terminals import Uniform, WeightedVariable


def primitive_set(
    n_inputs: int,
    functions: Iterable[str | Callable[..., Any]] = HYBRID,
    *,
    weighted: bool = True,
    constants: tuple[float, float] | None = (-20.0, 20.0),
) -> gp.PrimitiveSetTyped:
    """A typed set for formulas over the inputs x0, x1 and so on. More can be added to it.

    Parameters
    ----------
    functions : names or plain functions of numbers
        By default the hybrid set: arithmetic, transcendental functions, conditions and logic.
    weighted : bool
        Whether each variable in a tree has a weight, first drawn from N(1, 1).
    constants : (low, high) or None
        The range from which constants are first drawn.
    """
    check_number("n_inputs", n_inputs, 0, whole=True)
    if isinstance(functions, str) or not isinstance(functions, Iterable):
        raise EvomedError(f"functions must be a list of names, not {functions!r}")
    primitives = gp.PrimitiveSetTyped("formula", [float] * n_inputs, float, prefix="x")
    if weighted:
        variables = [WeightedVariable(name) for name in primitives.arguments]
        primitives.terminals[float] = variables
        primitives.mapping.update({variable.name: variable for variable in variables})
    if constants:
        primitives.addEphemeralConstant("constant", Uniform(*constants), float)
    for given in {each if callable(each) else str(each): None for each in functions}:
        function = as_function(given) if callable(given) else find_function(given)
        if not function.identifier.isidentifier() or function.identifier in primitives.mapping:
            raise EvomedError(f"each function needs a name of its own; {function.name!r} is none")
        if not function.takes:
            raise EvomedError(f"the function {function.name!r} needs at least one argument")
        primitives.addPrimitive(function, function.takes, function.gives, function.identifier)
    return primitives
