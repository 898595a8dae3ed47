"""The search for terms: rounds of evolution, for all rows and for each inner fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed
import evomed_plugins as parts
from evomed import Batch, EvomedError
from evomed.batch import Array
from evomed.roles import expand, roles_of
from evomed_learn.estimators.search import Search, on_rows
from evomed_learn.risk.growing import Growth
from evomed_learn.tables.training import Training
from evomed_plugins.observers.archive import InputArchive

# Further folds are left out once the held rows have this many of the rarest class.
ENOUGH_HELD = 2000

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


def held_rows(training: Training, fraction: float, rng: np.random.Generator) -> list[Array]:
    """The rows that each inner fold holds out."""
    if not fraction:
        return []
    if (training.groups == training.groups[0]).all():
        raise EvomedError("all rows are of one group, so none can be held out for validation")
    folds, held = training.folds(round(1 / fraction), rng), []
    counts = np.zeros(training.n_classes)
    for fold in np.unique(folds):
        held.append(np.flatnonzero(folds == fold))
        counts += np.bincount(training.y[held[-1]], minlength=training.n_classes)
        if counts.min() >= ENOUGH_HELD:
            break
    return held


@dataclass(frozen=True, eq=False)
class Rounds:
    """All models take each round in turn, so that a fit cut short leaves them comparable."""

    search: Search
    plugins: Sequence[object]
    max_rounds: int
    max_generations: int

    def __post_init__(self) -> None:
        if any("populate" in roles_of(plugin) for plugin in expand(self.plugins)):
            raise EvomedError(
                "FormulaClassifier makes its own trees; set functions, max_depth or max_length"
            )

    def grow(self, models: dict[str, Growth]) -> dict[str, Growth]:
        """Add terms to each model until a round finds none that pays."""
        # In place, since an outgrown model holds a copy of all its rows.
        grown, growing, reasons = models, list(models), self.search.stop_reasons
        try:
            for number in range(1, self.max_rounds + 1):
                for waiting, name in zip(range(len(growing), 0, -1), list(growing), strict=True):
                    # Half of a limited budget is kept for later rounds.
                    before, share = grown[name], 1 / (waiting + len(growing))
                    grown[name] = self._round(before, f"{name}, round {number}", share)
                    if grown[name] is before:
                        growing.remove(name)
                    if self._is_spent():
                        return grown
            reasons.append("rounds" if growing else "no term pays")
        except KeyboardInterrupt:
            if not reasons:
                raise
            reasons.append("interrupted")
        return grown

    def _is_spent(self) -> bool:
        search = self.search
        cut_short = search.stop_reasons[-1] in ("time", "interrupted")
        return cut_short or search.n_evaluations >= (search.max_evaluations or np.inf)

    def _round(self, model: Growth, stage: str, share: float) -> Growth:
        search = self.search
        fitness, rows = model.fitness(search.rng(f"rows of {stage}"))
        theirs = [on_rows(plugin, *fitness.data) for plugin in self.plugins]
        recipe = [model.space.trees, *BREEDING, fitness, InputArchive()]
        if seeds := model.seeds(fitness)[: search.population_size // 4]:
            recipe.append(parts.StartFrom(Batch(genes=np.stack(seeds))))
        limits: dict[str, Any] = {"max_generations": self.max_generations}
        if search.max_evaluations is not None:
            left = search.max_evaluations - search.n_evaluations
            limits["max_evaluations"] = min(left, max(search.population_size, int(left * share)))
        result = search.evolve(stage, evomed.override(recipe, theirs), **limits)
        grown = model.harvest(result.state["archive"], fitness, rows, result.algorithm)
        if grown is model or result.stop_reason in ("time", "interrupted"):
            return grown
        return grown.retuned(fitness, rows, result.algorithm)
