"""The linear models that a fit starts from, on as many rows and folds as its time allows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Array, EvomedError
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.methods.context import FitContext
from evomed_learn.model_selection.budget import StopReason
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.sampling import sample
from evomed_learn.model_selection.splits import stratified_folds

# Further folds are left out once the held rows have this many of the rarest class.
ENOUGH_HELD = 2000
# Under a time limit, so many rows are timed first.
FIRST_ROWS = 500
# In the times that one linear model takes: a further fold, a model's share of the final choice,
# and the least fit. Rows help more than evolved terms do, so the last leaves little for those.
COST_OF_FOLD, COST_OF_CHOICE, COST_OF_LEAST_FIT = 16, 6, 8


@dataclass(frozen=True)
class Start:
    """The model of all rows and then each fold's, the folds' held rows, and one model's time."""

    models: dict[str, WorkingModel]
    held: list[Array]
    seconds: float

    @property
    def seconds_to_choose(self) -> float:
        return COST_OF_CHOICE * self.seconds * len(self.models)


def start(
    dataset: Dataset, fraction: float, grammar: tuple[Any, ...], context: FitContext
) -> Start:
    """`fraction` is the share of rows that a fold holds out; `grammar` is for `WorkingModel`."""
    if fraction and (dataset.groups == dataset.groups[0]).all():
        raise EvomedError("all rows are of one group, so none can be held out for validation")

    def linear(count: int) -> WorkingModel:
        return WorkingModel.linear(sample(dataset, count, context.rng("rows")), *grammar)

    sizes = FIRST_ROWS, len(dataset.y)
    final, _, seconds, _ = context.budget.scale_up(linear, *sizes, 1, 1 / COST_OF_LEAST_FIT)
    rows, models = final.dataset, {"all rows": final}
    wanted = _held_rows(rows, fraction, context.rng("folds")) if fraction else []
    affordable = context.budget.seconds_left / (COST_OF_FOLD * seconds)
    held: list[Array] = []
    for fold in wanted:
        if held and len(models) + 1 > affordable and _rarest(rows, held):
            break
        held.append(fold)
        seen = np.delete(np.arange(len(rows.y)), fold)
        models[f"fold {len(held)}"] = WorkingModel.linear(rows.take(seen), *grammar)
    if rows is not dataset:
        context.note_short_time(f"the model is of {len(rows.y):,} of the {len(dataset.y):,} rows")
    elif len(held) < len(wanted):
        context.budget.stop_reasons.append(StopReason.TIME)
    return Start(models, held, seconds)


def _held_rows(dataset: Dataset, fraction: float, rng: np.random.Generator) -> list[Array]:
    folds, held = stratified_folds(dataset, round(1 / fraction), rng), []
    for fold in np.unique(folds):
        held.append(np.flatnonzero(folds == fold))
        if _rarest(dataset, held) >= ENOUGH_HELD:
            break
    return held


def _rarest(dataset: Dataset, held: list[Array]) -> int:
    """How many of these rows the rarest class has."""
    return int(np.bincount(dataset.y[np.concatenate(held)], minlength=dataset.n_classes).min())
