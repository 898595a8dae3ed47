"""Finding a function by its name."""

from evomed import EvomedError, catalogue
from evomed.errors import suggestion
from evomed.roles import roles_of
from evomed_plugins.expressions.functions import BUILT_IN, Function, as_function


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
