"""DEAP primitive sets for formulas."""

from collections.abc import Callable, Iterable
from typing import Any

from deap import gp

from evomed import EvomedError, catalogue
from evomed.errors import check_number, suggestion
from evomed.roles import roles_of
from evomed_plugins.representations.formulas.functions import (
    BUILT_IN,
    HYBRID,
    Function,
    as_function,
)
from evomed_plugins.representations.trees.terminals import Uniform, WeightedVariable


def find_function(name: str) -> Function:
    """A built-in function, or a plain one that an installed package offers under that name."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name not in catalogue().components:
        hint = suggestion(str(name), BUILT_IN)
        raise EvomedError(f"the function {name!r} is neither built in nor installed; {hint}")
    found = catalogue().component(name)
    # A model file may name anything, and our own functions for formulas are all built in.
    if isinstance(found, type) or roles_of(found) or catalogue().entry(name).package == "evomed":
        raise EvomedError(f"{name!r} is a plugin, not a function for formulas")
    return as_function(found, name)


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
        primitives.addPrimitive(function, function.takes, function.gives, function.identifier)
    return primitives
