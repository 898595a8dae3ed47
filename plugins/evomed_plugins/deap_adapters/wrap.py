"""From a DEAP function to the right adapter."""

from typing import Any, NamedTuple

from evomed import EvomedError, check_name
from evomed.roles import name_of
from evomed_plugins.deap_adapters.base import Adapter, DeapFunction, find, innermost
from evomed_plugins.deap_adapters.fitness import DeapFitness
from evomed_plugins.deap_adapters.selection import DeapSelection, DeapSurvival
from evomed_plugins.deap_adapters.variation import DeapCrossover, DeapMutation


class Role(NamedTuple):
    """`own` are the adapter's keywords, and `prefixes` how such functions' names begin."""

    adapter: type[Adapter]
    own: tuple[str, ...]
    prefixes: tuple[str, ...]


ROLES = {
    "survive": Role(DeapSurvival, ("offspring", "plus"), ("selNSGA", "selSPEA")),
    "select": Role(DeapSelection, (), ("sel",)),
    "cross": Role(DeapCrossover, ("rate",), ("cx", "cross", "mate")),
    "mutate": Role(DeapMutation, ("rate",), ("mut",)),
    "evaluate": Role(DeapFitness, ("weights", "dear"), ("eval",)),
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
        A survival takes `offspring` and `plus`.
    """
    names = name_of(innermost(find(function))), name_of(function)
    by_name = (role for name in names for role in ROLES if name.startswith(ROLES[role].prefixes))
    role = role or ("evaluate" if "weights" in params else next(by_name, None))
    if role is None:
        raise EvomedError(
            f"cannot tell what {names[0]} does: for a fitness pass weights=, "
            "and else role='select', 'survive', 'cross' or 'mutate'"
        )
    check_name("role", role, ROLES)
    if role == "evaluate" and "weights" not in params:
        raise EvomedError("a fitness needs weights=(1.0,) to be maximised or (-1.0,) minimised")
    adapter, own, _ = ROLES[role]
    settings = {name: params.pop(name) for name in own if name in params}
    return adapter(function, params, **settings)
