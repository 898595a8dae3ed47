"""The search for terms on all rows, and on those of each inner fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evomed import Array, EvomedError
from evomed_learn.methods.additive.constraints import Constraints
from evomed_learn.methods.additive.grammar import Grammar, TermSpace
from evomed_learn.methods.additive.selection import Selection
from evomed_learn.methods.additive.variables import Variables
from evomed_learn.methods.context import FitContext, for_classes
from evomed_learn.model_selection.budget import StopReason
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.sampling import sample
from evomed_learn.model_selection.splits import stratified_folds
from evomed_learn.preprocessing.counts import are_counts

# Further folds are left out once the held rows have this many of the rarest stratum.
ENOUGH_HELD = 2000
# Under a time limit, so many rows are timed first.
FIRST_ROWS = 500
# In the times that a model of lines takes: a fold's search, and the least fit.
COST_OF_FOLD, COST_OF_LEAST_FIT = 16, 10
# Counts are written out as rows, up to about so many.
MAX_COPIES = 20_000


def as_patients(dataset: Dataset) -> Dataset:
    """With weights that are worth their sum in evidence, in rows that folds can share out."""
    weights = dataset.weights
    if not are_counts(weights, dataset.strata):
        weights = weights / weights.max()
        return replace(dataset, weights=weights * weights.sum() / (weights**2).sum())
    copies = np.ceil(weights / max(1, weights.sum() / MAX_COPIES)).astype(int)
    if copies.max() == 1:
        return dataset
    copied = replace(dataset, weights=weights / copies).take(np.arange(len(copies)).repeat(copies))
    is_grouped = len(np.unique(dataset.groups)) < len(weights)
    return copied if is_grouped else replace(copied, groups=np.arange(copies.sum()))


class Searches:
    """Begins on as many rows and folds as the time allows, with a `fraction` held out of each.

    Attributes
    ----------
    selections : by stage, the search of all rows and then each fold's
    held : the folds' held rows
    seconds : what one search took to begin
    """

    def __init__(
        self,
        dataset: Dataset,
        fraction: float,
        constraints: Constraints,
        grammar: Grammar,
        context: FitContext,
        wrappers: Sequence[object] = (),
    ) -> None:
        dataset, budget = as_patients(dataset), context.budget
        if fraction and (dataset.groups == dataset.groups[0]).all():
            raise EvomedError("all rows are of one group, so none can be held out for validation")

        def begin(rows: Dataset) -> Selection:
            space = TermSpace(Variables.learn(rows, constraints), grammar)
            return Selection(space, wrappers, context.rng("rows of shapes"), budget)

        def begin_on(count: int) -> tuple[Dataset, Selection]:
            return (rows := sample(dataset, count, context.rng("rows"))), begin(rows)

        timing = budget.scale_up(begin_on, FIRST_ROWS, len(dataset.y), 1, 1 / COST_OF_LEAST_FIT)
        (rows, final), self.seconds = timing.result, timing.seconds
        wanted = _held_rows(rows, fraction, context.rng("folds")) if fraction else []
        affordable = budget.seconds_left / (COST_OF_FOLD * self.seconds)
        self.rows: Dataset = rows
        self.selections, folds = {"all rows": final}, wanted[:0]
        self._left_out = {"all rows": np.empty(0, int)}
        for fold in wanted:
            if folds and len(folds) + 2 > affordable and _rarest(rows, folds):
                break
            folds.append(fold)
            self._left_out[stage := f"fold {len(folds)}"] = fold
            self.selections[stage] = begin(self.rows_of(stage))
        self.held: list[Dataset] = [rows.take(fold) for fold in folds]
        if rows is not dataset:
            seen = f"{len(rows.y):,} of the {len(dataset.y):,}"
            context.note_short_time(f"the model is of {seen} rows")
        elif len(folds) < len(wanted):
            budget.stop_reasons.append(StopReason.TIME)

    def rows_of(self, stage: str) -> Dataset:
        kept = np.delete(np.arange(len(self.rows.y)), self._left_out[stage])
        return self.rows.take(kept)


def _held_rows(dataset: Dataset, fraction: float, rng: np.random.Generator) -> list[Array]:
    folds, held = stratified_folds(dataset, round(1 / fraction), rng), []
    for fold in np.unique(folds)[: for_classes(folds.max() + 1, dataset)]:
        held.append(np.flatnonzero(folds == fold))
        if _rarest(dataset, held) >= ENOUGH_HELD:
            break
    return held


def _rarest(dataset: Dataset, held: list[Array]) -> int:
    """How many of these rows the rarest stratum has."""
    strata = dataset.strata
    return int(np.bincount(strata[np.concatenate(held)], minlength=strata.max() + 1).min())
