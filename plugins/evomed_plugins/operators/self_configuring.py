"""Operators whose probabilities adapt during the run, as in self-configuring GP (SelfCGP)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from evomed import CompositionError, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number, suggestion
from evomed.roles import name_of, roles_of
from evomed_plugins.operators.choices import (
    MERITS,
    Choice,
    CrossoverChoice,
    MutationChoice,
    SelectionChoice,
    SurvivalChoice,
)
from evomed_plugins.operators.node_mutations import LEVELS, GrowMutation, PointMutation
from evomed_plugins.operators.one_point import OnePointCrossover
from evomed_plugins.operators.tree_crossover import TypedCrossover
from evomed_plugins.operators.uniform_tree import UniformTreeCrossover
from evomed_plugins.selection.elitist import ElitistReplacement
from evomed_plugins.selection.parents import Roulette, Tournament
from evomed_plugins.selection.plus import PlusReplacement
from evomed_plugins.selection.rank import RankSelection

# Each list, the part that draws from it, and the roles that its operators must play.
_LISTS: dict[str, tuple[type[Choice], tuple[str, ...]]] = {
    "selections": (SelectionChoice, ("select",)),
    "crossovers": (CrossoverChoice, ("cross",)),
    "mutations": (MutationChoice, ("mutate",)),
    "survivals": (SurvivalChoice, ("demand", "survive")),
}


@dataclass(frozen=True)
class NoCrossover:
    """Pass on the genes of a single parent."""

    n_parents: ClassVar[int] = 1

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme) -> Array:
        return deme.population.genes.take(parents[:, 0], axis=0)


@dataclass(frozen=True)
class SelfConfiguring:
    """Draw each child's operators from lists, and favour those whose children do best.

    It owns only the roles for which it has a list. Each deme adapts on its own. The logbook
    gets a column such as "mutation: GrowMutation(level=low)" for each probability, and the
    children the columns "selection", "crossover" and "mutation", with positions in the lists.

    Parameters
    ----------
    selections, crossovers, mutations : lists of plugins
        One of each is drawn for every child.
    survivals : list of plugins that own `demand` and `survive`
        One is drawn for every generation.
    no_crossover : float
        The first probability of copying a parent, which competes with the crossovers; 0 for never.
    speed : float
        Each generation, each of z operators gives `speed` ÷ (z × `generations`) to the best,
        but keeps at least 0.3 ÷ z.
    merit : {"rank", "records"}
        What makes a selection, crossover or mutation the best of a generation: its children's
        mean rank, as in the paper, or the share of them that beat the best individual. The
        first favours operators that change little.
    generations : int, optional
        By default as many as the run's limits allow.
    """

    selections: Sequence[Any] = ()
    crossovers: Sequence[Any] = ()
    mutations: Sequence[Any] = ()
    survivals: Sequence[Any] = ()
    no_crossover: float = 0.1
    speed: float = 2.0
    merit: str = "rank"
    generations: int | None = None

    def __post_init__(self) -> None:
        check_number("no_crossover", self.no_crossover, 0, 1)
        check_number("SelfConfiguring's speed", self.speed, 0, 1e6)
        if str(self.merit) not in MERITS:
            hint = suggestion(str(self.merit), MERITS)
            raise EvomedError(f"no merit is called {self.merit!r}; {hint}")
        if self.generations is not None:
            check_number("SelfConfiguring's generations", self.generations, 1, whole=True)
        for name, (_, roles) in _LISTS.items():
            _check_list(name, getattr(self, name), roles)
        if not any(getattr(self, name) for name in _LISTS):
            raise EvomedError(
                f"SelfConfiguring needs a list of {', '.join(_LISTS)}, or several; "
                "SelfConfiguring.for_trees() has the usual ones for trees"
            )

    @classmethod
    def for_trees(cls, **changes: Any) -> Self:
        """The paper's operators for trees. `survivals=()`, say, leaves that role to another."""
        lists: dict[str, Any] = {
            "selections": (Roulette(), RankSelection(), *map(Tournament, (3, 5, 7))),
            "crossovers": (
                OnePointCrossover(),
                TypedCrossover(),
                *map(UniformTreeCrossover, ("equal", "proportional", "rank")),
                UniformTreeCrossover("tournament", n_parents=3),
            ),
            "mutations": (*map(PointMutation, LEVELS), *map(GrowMutation, LEVELS)),
            "survivals": (ElitistReplacement(), PlusReplacement()),
        }
        return cls(**lists | changes)

    @property
    def parts(self) -> list[Choice]:
        """One plugin for each list. In a recipe they can be overridden one by one."""
        parts = []
        for name, (part, _) in _LISTS.items():
            if operators := tuple(getattr(self, name)):
                copying = self.no_crossover if part is CrossoverChoice else 0
                initial = ((1 - copying) / len(operators),) * len(operators)
                if copying:
                    operators, initial = (*operators, NoCrossover()), (*initial, copying)
                parts.append(part(operators, initial, self.speed, self.generations, self.merit))
        return parts


def _check_list(name: str, operators: object, roles: Sequence[str]) -> None:
    if not isinstance(operators, list | tuple):
        raise EvomedError(f"SelfConfiguring's {name} must be a list of plugins, not {operators!r}")
    for operator in operators:
        if isinstance(operator, type):
            raise CompositionError(f"{operator.__name__} is a class; pass {operator.__name__}(...)")
        if missing := [role for role in roles if role not in roles_of(operator)]:
            raise CompositionError(
                f"{name_of(operator)} cannot be among SelfConfiguring's {name}: "
                f"it has no evomed_{missing[0]} hook"
            )
