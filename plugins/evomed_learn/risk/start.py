"""The linear models that a fit starts from, on as many rows and folds as its time allows."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.estimators.haste import growing_sizes, note_haste
from evomed_learn.estimators.search import Search
from evomed_learn.risk.growing import Growth
from evomed_learn.tables.training import Training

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

    models: dict[str, Growth]
    held: list[Array]
    seconds: float

    @property
    def seconds_to_choose(self) -> float:
        return COST_OF_CHOICE * self.seconds * len(self.models)


def start(training: Training, fraction: float, grammar: tuple[Any, ...], search: Search) -> Start:
    """`fraction` is the share of rows that a fold holds out, and `grammar` is for `Growth`."""
    if fraction and (training.groups == training.groups[0]).all():
        raise EvomedError("all rows are of one group, so none can be held out for validation")
    final, seconds = _on_affordable_rows(training, grammar, search)
    rows, models = final.training, {"all rows": final}
    wanted = _held_rows(rows, fraction, search.rng("folds")) if fraction else []
    affordable = search.seconds_left / (COST_OF_FOLD * seconds)
    held: list[Array] = []
    for fold in wanted:
        if held and len(models) + 1 > affordable and _rarest(rows, held):
            break
        held.append(fold)
        seen = np.delete(np.arange(len(rows.y)), fold)
        models[f"fold {len(held)}"] = Growth.linear(rows.take(seen), *grammar)
    if rows is not training:
        note_haste(search, f"the model is of {len(rows.y):,} of the {len(training.y):,} rows")
    elif len(held) < len(wanted):
        search.stop_reasons.append("time")
    return Start(models, held, seconds)


def _on_affordable_rows(
    training: Training, grammar: tuple[Any, ...], search: Search
) -> tuple[Growth, float]:
    """The linear model of as many rows as leave time for it and one fold, and its seconds."""
    for count in growing_sizes(search, FIRST_ROWS, len(training.y), 1, 1 / COST_OF_LEAST_FIT):
        began = time.monotonic()
        model = Growth.linear(training.sample(count, search.rng("rows")), *grammar)
        seconds = max(time.monotonic() - began, 1e-6)
    return model, seconds


def _held_rows(training: Training, fraction: float, rng: np.random.Generator) -> list[Array]:
    folds, held = training.folds(round(1 / fraction), rng), []
    for fold in np.unique(folds):
        held.append(np.flatnonzero(folds == fold))
        if _rarest(training, held) >= ENOUGH_HELD:
            break
    return held


def _rarest(training: Training, held: list[Array]) -> int:
    """How many of these rows the rarest class has."""
    return int(np.bincount(training.y[np.concatenate(held)], minlength=training.n_classes).min())
