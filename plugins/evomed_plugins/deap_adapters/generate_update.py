"""A toolbox's `generate` and `update`, as `eaGenerateUpdate` runs them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from evomed import Array, Batch, Brood, Deme, EvomedError, hookimpl
from evomed_plugins.deap_adapters.base import reproducibly
from evomed_plugins.deap_adapters.individuals import DeapIndividuals
from evomed_plugins.selection.pareto import best_first
from evomed_plugins.strategies.base import Strategy


@dataclass(frozen=True, eq=False)
class DeapStrategy(DeapIndividuals, Strategy):
    """`create` is the toolbox's `generate`. Each deme has its own copy of the strategy's data."""

    update: Any = field(kw_only=True)
    any_count: ClassVar[bool] = True

    def __post_init__(self) -> None:
        owners = [
            getattr(_as_partial(f).func, "__self__", None) for f in (self.create, self.update)
        ]
        if owners[0] is not owners[1] or not hasattr(owners[0], "__dict__"):
            raise EvomedError(
                "generate and update must be methods of one object that holds the strategy's "
                "state, such as deap.cma.Strategy"
            )

    def new(self, count: int, state: dict[str, Any]) -> Sequence[Any]:
        children = self._call(self.create, state)
        state["strategy_size"] = len(children)
        return list(children)

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        if brood.born:
            return 0
        population, state = deme.population, deme.state
        with reproducibly(deme):
            if (size := state.get("strategy_size")) is not None:
                genes = population.genes
                if len(genes) != size:
                    # A topology has joined or cut the deme.
                    genes = genes[best_first(population)].take(range(size), mode="wrap")
                # A strategy may keep and change what it is given.
                self._call(self.update, state, list(map(self.decode, genes)))
            state["generated"] = self.unevaluated(self.new(0, state))
        return len(state["generated"])

    @hookimpl
    def evomed_mutate(self, deme: Deme) -> Array:
        generated: Array = deme.state.pop("generated")
        return generated

    @hookimpl
    def evomed_survive(self, brood: Brood) -> Batch:
        return brood.children()

    def _call(self, registered: Any, state: dict[str, Any], *arguments: Any) -> Any:
        entry = _as_partial(registered)
        strategy = copy.copy(entry.func.__self__)
        vars(strategy).update(state.get("strategy") or copy.deepcopy(_data(strategy)))
        answer = entry.func.__func__(strategy, *entry.args, *arguments, **entry.keywords)
        state["strategy"] = _data(strategy)
        return answer


def _as_partial(function: Any) -> Any:
    return function if isinstance(function, partial) else partial(function)


def _data(strategy: object) -> dict[str, Any]:
    return {name: value for name, value in vars(strategy).items() if not callable(value)}
