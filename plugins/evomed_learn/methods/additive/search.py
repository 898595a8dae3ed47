"""The search for terms: rounds of evolution, for all rows and for each inner fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed
import evomed_plugins as parts
from evomed import Batch, EvomedError, call
from evomed_learn.methods.additive.fitness import TermFitness
from evomed_learn.methods.additive.seed_candidates import seed_candidates
from evomed_learn.methods.additive.selection import Selection
from evomed_learn.methods.additive.shapes import joined, rounded_cuts
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.recipes import compose, owner_of
from evomed_learn.model_selection.budget import StopReason

# A round sees about so many rows, and of a larger table more by the root of its size.
SEARCH_ROWS = 2500
# So many of a round's best trees have their cuts tuned.
TUNED = 16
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
    """All models take each round in turn, so that a fit cut short leaves them comparable."""

    context: FitContext
    plugins: Sequence[object]
    max_rounds: int
    max_generations: int

    def __post_init__(self) -> None:
        if owner_of("populate", self.plugins):
            raise EvomedError(
                "the formula method makes its own trees; set functions, max_depth or max_length"
            )

    def grow(self, selections: dict[str, Selection], reserve: float) -> None:
        """Add interactions to each model until a round finds none that pays.

        The last `reserve` seconds of a time limit are left for later steps.
        """
        budget, growing = self.context.budget, list(selections)
        earlier = len(reasons := budget.stop_reasons)
        for number in range(1, self.max_rounds + 1):
            turns = list(growing)
            for done, name in enumerate(turns):
                stage, waiting = f"{name}, round {number}", len(turns) - done
                if not self._round(selections[name], stage, waiting, len(growing), reserve):
                    growing.remove(name)
                is_spent = budget.interrupted or budget.evaluations_left < 1
                if budget.is_out_of_time(reserve) or is_spent:
                    return
            # A checkpoint could not resume a round that built on one which was cut short.
            if StopReason.TIME in reasons[earlier:]:
                return
        reasons.append("rounds" if growing else "no term pays")

    def _round(
        self, selection: Selection, stage: str, waiting: int, growing: int, reserve: float
    ) -> bool:
        """Whether the model gained. Of the `growing` models, `waiting` have yet to take this
        round, this one included.
        """
        context, model = self.context, selection.model
        size = SEARCH_ROWS * max(1, (len(model.dataset.y) / SEARCH_ROWS / 4) ** 0.5)
        fitness = TermFitness.of(model, int(size), context.rng(f"rows of {stage}"))
        recipe = [trees := model.space.interactions, *BREEDING, fitness, parts.InputArchive()]
        if seeds := seed_candidates(fitness)[: context.population_size // 3]:
            recipe.append(parts.StartFrom(Batch(genes=np.stack(seeds))))
        limits: dict[str, Any] = {"max_generations": self.max_generations}
        if context.budget.max_evaluations is not None:
            # Half of a limited budget is kept for later rounds.
            left = int(context.budget.evaluations_left)
            share = left // (waiting + growing)
            limits["max_evaluations"] = min(left, max(context.population_size, share))
        recipe = evomed.override(recipe, compose((), self.plugins, *fitness.data))
        of_time = EVOLVING_SHARE / waiting
        result = context.evolve(stage, recipe, of_time, reserve, may_fail=True, **limits)
        found = fitness.judge(trees, genes := result.state["archive"].genes).replace(genes=genes)
        # A tree that gains half of its penalty may gain all of it with better cuts.
        hopeful = (found["profit"] > -found["form"] / 2).any(axis=1)
        if not hopeful.any() or context.budget.interrupted:
            return False
        leaders = found.take(np.flatnonzero(hopeful)).best(TUNED).genes
        given = {"genes": leaders, "seeds": np.zeros(len(leaders), np.uint64), "deme": None}
        tuned = call(parts.ConstantTuning(fitness), "evaluate", **given, algorithm=result.algorithm)
        selection.sweep(reserve, joined([rounded_cuts(model.space, g) for g in tuned.genes]))
        known = {each.term for each in model.members}
        return any(m.term not in known and len(m.slots) > 1 for m in selection.model.members)
