"""From a DEAP function to the right adapter."""

from typing import Any

from evomed import EvomedError
from evomed.errors import suggestion
from evomed.roles import name_of
from evomed_plugins.deap_adapters.base import Adapter, DeapFunction, find, innermost
from evomed_plugins.deap_adapters.fitness import DeapFitness
from evomed_plugins.deap_adapters.selection import DeapSelection, DeapSurvival
from evomed_plugins.deap_adapters.variation import DeapCrossover, DeapMutation

# Each role's adapter, the keywords that are the adapter's own, and how such functions' names begin.
ROLES: dict[str, tuple[type[Adapter], tuple[str, ...], tuple[str, ...]]] = {
    "survive": (DeapSurvival, (), ("selNSGA", "selSPEA")),
    "select": (DeapSelection, (), ("sel",)),
    "cross": (DeapCrossover, ("rate",), ("cx", "cross", "mate")),
    "mutate": (DeapMutation, ("rate",), ("mut",)),
    "evaluate": (DeapFitness, ("weights", "dear"), ("eval",)),
}


def from_deap(function: DeapFunction, /, *, role: str | None = None, **params: Any) -> Adapter:
    """Turn a DEAP selection, crossover, mutation or fitness function into a plugin.

    Parameters
    ----------
    role : "select", "survive", "cross", "mutate" or "evaluate", optional
        By default a function with `weights` is a fitness, and another is known by its name.
    **params
        The function's own keywords. Besides, a crossover or mutation takes `rate` (DEAP's
        `cxpb` or `mutpb`, by default 1), and a fitness needs `weights` and takes `dear`.
    """
    names = name_of(innermost(find(function))), name_of(function)
    by_name = (role for name in names for role, (*_, a) in ROLES.items() if name.startswith(a))
    role = role or ("evaluate" if "weights" in params else next(by_name, None))
    if role is None:
        raise EvomedError(
            f"cannot tell what {names[0]} does: for a fitness pass weights=, "
            "and else role='select', 'survive', 'cross' or 'mutate'"
        )
    if role not in ROLES:
        raise EvomedError(f"from_deap has no role {role!r}; {suggestion(role, ROLES)}")
    if role == "evaluate" and "weights" not in params:
        raise EvomedError("a fitness needs weights=(1.0,) to be maximised or (-1.0,) minimised")
    adapter, own, _ = ROLES[role]
    settings = {name: params.pop(name) for name in own if name in params}
    return adapter(function, params, **settings)
