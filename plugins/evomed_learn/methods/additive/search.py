"""The search for terms: rounds of evolution, for all rows and for each inner fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed
import evomed_plugins as parts
from evomed import Batch, EvomedError
from evomed_learn.methods.additive.forward_selection import retuned, select_forward
from evomed_learn.methods.additive.seed_candidates import fitness_for, seed_candidates
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.recipes import compose, owner_of
from evomed_learn.model_selection.budget import StopReason
from evomed_plugins import InputArchive

# Of a model's time for a round, what evolution may take; the rest is for forward selection.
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

    context: FitContext
    plugins: Sequence[object]
    max_rounds: int
    max_generations: int
    reserve: float = 0

    def __post_init__(self) -> None:
        if owner_of("populate", self.plugins):
            raise EvomedError(
                "FormulaClassifier makes its own trees; set functions, max_depth or max_length"
            )

    def grow(self, models: dict[str, WorkingModel]) -> None:
        """Add terms to each model until a round finds none that pays."""
        # In place, since an outgrown model holds a copy of all its rows.
        growing, reasons = list(models), self.context.budget.stop_reasons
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
                if StopReason.TIME in reasons[earlier:]:
                    return
            reasons.append("rounds" if growing else "no term pays")
        except KeyboardInterrupt:
            if not reasons[earlier:]:
                raise
            reasons.append(StopReason.INTERRUPTED)

    def _is_spent(self) -> bool:
        budget = self.context.budget
        return (
            budget.is_out_of_time(self.reserve) or budget.interrupted or budget.evaluations_left < 1
        )

    def _round(self, model: WorkingModel, stage: str, waiting: int, growing: int) -> WorkingModel:
        """Of the `growing` models, `waiting` have yet to take this round, this one included."""
        context = self.context
        fitness, rows = fitness_for(model, context.rng(f"rows of {stage}"))
        recipe = [model.space.trees, *BREEDING, fitness, InputArchive()]
        if seeds := seed_candidates(model, fitness)[: context.population_size // 4]:
            recipe.append(parts.StartFrom(Batch(genes=np.stack(seeds))))
        limits: dict[str, Any] = {"max_generations": self.max_generations}
        if context.budget.max_evaluations is not None:
            # Half of a limited budget is kept for later rounds.
            left = int(context.budget.evaluations_left)
            share = left // (waiting + growing)
            limits["max_evaluations"] = min(left, max(context.population_size, share))
        recipe = evomed.override(recipe, compose((), self.plugins, *fitness.data))
        of_time = EVOLVING_SHARE / waiting
        result = context.evolve(stage, recipe, of_time, reserve=self.reserve, **limits)
        given = fitness, rows, result.algorithm
        grown = self._last_in_time(model, select_forward(model, result.state["archive"], *given))
        if grown is model or result.stop_reason in (StopReason.TIME, StopReason.INTERRUPTED):
            return grown
        return self._last_in_time(grown, retuned(grown, *given))

    def _last_in_time(
        self, model: WorkingModel, improvements: Iterator[WorkingModel]
    ) -> WorkingModel:
        while self.context.budget.seconds_left > self.reserve and (
            better := next(improvements, None)
        ):
            model = better
        return model
