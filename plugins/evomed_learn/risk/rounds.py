"""The search for terms: rounds of evolution, for all rows and for each inner fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed
import evomed_plugins as parts
from evomed import Batch, EvomedError
from evomed.roles import expand, roles_of
from evomed_learn.estimators.search import Search, on_rows
from evomed_learn.risk.growing import Growth
from evomed_learn.risk.harvest import harvest, retuned
from evomed_learn.risk.prospects import fitness_for, likely_trees
from evomed_plugins.observers.archive import InputArchive

# Of a model's time for a round, what evolution may take; the rest is for its harvest.
EVOLVING_SHARE = 0.6

BREEDING = (
    *parts.SelfConfiguring(
        selections=(
            parts.Tournament(2),
            parts.GenderSpecific(parts.Tournament(4), parts.RandomSelection()),
        ),
        crossovers=(parts.TypedCrossover(inner_share=0.6),),
        mutations=(
            parts.TreeMutation(1.0, ("shake_one", "shake_all")),
            parts.TreeMutation(1.0, ("change_symbol", "promote")),
            parts.TreeMutation(1.0, ("replace",)),
            parts.TreeMutation(0.0),
        ),
        no_crossover=0.5,
    ).parts,
    parts.OffspringSelection(success_ratio=0.3, comparison_factor=0.5, max_pressure=4),
)


@dataclass(frozen=True, eq=False)
class Rounds:
    """All models take each round in turn, so that a fit cut short leaves them comparable.

    The last `reserve` seconds of a time limit are left for choosing among the models.
    """

    search: Search
    plugins: Sequence[object]
    max_rounds: int
    max_generations: int
    reserve: float = 0

    def __post_init__(self) -> None:
        if any("populate" in roles_of(plugin) for plugin in expand(self.plugins)):
            raise EvomedError(
                "FormulaClassifier makes its own trees; set functions, max_depth or max_length"
            )

    def grow(self, models: dict[str, Growth]) -> None:
        """Add terms to each model until a round finds none that pays."""
        # In place, since an outgrown model holds a copy of all its rows.
        growing, reasons = list(models), self.search.stop_reasons
        earlier = len(reasons)
        try:
            for number in range(1, self.max_rounds + 1):
                turns = list(growing)
                for done, name in enumerate(turns):
                    before, waiting = models[name], len(turns) - done
                    stage = f"{name}, round {number}"
                    models[name] = self._round(before, stage, waiting, len(growing))
                    if models[name] is before:
                        growing.remove(name)
                    if self._is_spent():
                        return
                # A checkpoint could not resume a round that built on one which was cut short.
                if "time" in reasons[earlier:]:
                    return
            reasons.append("rounds" if growing else "no term pays")
        except KeyboardInterrupt:
            if not reasons[earlier:]:
                raise
            reasons.append("interrupted")

    def _is_spent(self) -> bool:
        search = self.search
        if search.seconds_left <= self.reserve:
            search.stop_reasons.append("time")
            return True
        interrupted = "interrupted" in search.stop_reasons
        return interrupted or search.n_evaluations >= (search.max_evaluations or np.inf)

    def _round(self, model: Growth, stage: str, waiting: int, growing: int) -> Growth:
        """Of the `growing` models, `waiting` have yet to take this round, this one included."""
        search = self.search
        fitness, rows = fitness_for(model, search.rng(f"rows of {stage}"))
        theirs = [on_rows(plugin, *fitness.data) for plugin in self.plugins]
        recipe = [model.space.trees, *BREEDING, fitness, InputArchive()]
        if seeds := likely_trees(model, fitness)[: search.population_size // 4]:
            recipe.append(parts.StartFrom(Batch(genes=np.stack(seeds))))
        limits: dict[str, Any] = {"max_generations": self.max_generations}
        if search.max_evaluations is not None:
            # Half of a limited budget is kept for later rounds.
            left = search.max_evaluations - search.n_evaluations
            share = left // (waiting + growing)
            limits["max_evaluations"] = min(left, max(search.population_size, share))
        recipe, of_time = evomed.override(recipe, theirs), EVOLVING_SHARE / waiting
        result = search.evolve(stage, recipe, of_time, reserve=self.reserve, **limits)
        given = fitness, rows, result.algorithm
        grown = self._last_in_time(model, harvest(model, result.state["archive"], *given))
        if grown is model or result.stop_reason in ("time", "interrupted"):
            return grown
        return self._last_in_time(grown, retuned(grown, *given))

    def _last_in_time(self, model: Growth, improvements: Iterator[Growth]) -> Growth:
        while self.search.seconds_left > self.reserve and (better := next(improvements, None)):
            model = better
        return model
