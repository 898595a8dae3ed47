"""The chosen model and the shorter ones, each with its folds' scores of their held rows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.regression import scores_of
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.methods.context import for_classes
from evomed_learn.model_selection.dataset import Dataset

# Each length up to this is on offer; longer ones lie about a fifth apart.
# With many classes, whose fits are slow, each is half the one before.
EVERY_LENGTH, LENGTH_STEP = 20, 0.2


class Entry(NamedTuple):
    """`scores` are out of fold, in the order of the held rows; None if there are no folds."""

    model: WorkingModel
    scores: Array | None

    @property
    def fitted(self) -> Array:
        """The model's scores of its own rows."""
        return scores_of(self.model.columns, self.model.owners, self.model.fit.coefficients)


def front_of(models: list[WorkingModel], held: list[Dataset]) -> list[Entry]:
    """From the longest down, given the model of all rows and then each fold's.

    A fold's model stands for the longest as it is, and is otherwise cut to the same length.
    """
    final, *folds = ([each.calibrated() for each in shortened(model)] for model in models)
    by_fold = [_scores(path, rows) for path, rows in zip(folds, held, strict=True)]

    def scores(length: float) -> Array:
        return np.vstack(
            [each[max((n for n in each if n <= length), default=min(each))] for each in by_fold]
        )

    lengths = [math.inf if final[1:] else 0, *(len(model.members) for model in final[1:])]
    return [Entry(m, scores(n) if held else None) for m, n in zip(final, lengths, strict=True)]


def pooled(held: list[Dataset]) -> Dataset:
    """The folds' held rows, without their features."""
    parts: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in held])
        for name in ("y", "weights", "groups")
    }
    return replace(held[0], X=np.empty((len(parts["y"]), 0)), **parts)


def shortened(model: WorkingModel) -> Iterator[WorkingModel]:
    """The model, and then what backward elimination leaves of it."""
    every = for_classes(EVERY_LENGTH, model.dataset)
    share = LENGTH_STEP if every == EVERY_LENGTH else 0.5
    yield model
    while True:
        length = len(model.members)
        count = max(1, min(length - every, round(length * share)))
        if not (steps := list(islice(model.backward(), count))):
            return
        yield (model := model.reduced(steps[-1][1]))


def _scores(path: list[WorkingModel], rows: Dataset) -> dict[int, Array]:
    """Each model's scores of the rows, by its length."""
    X, values = path[0].space.variables.read(rows.X), {}
    for term in {each.term for model in path for each in model.members}:
        _, mean, spread = term.standardised
        values[term] = np.nan_to_num((term.values(X) - mean) / spread).clip(-1e6, 1e6)
    found = {}
    for model in path:
        columns = [np.ones(len(X))] * model.n_scores + [values[m.term] for m in model.members]
        scores = scores_of(np.array(columns), model.owners, model.fit.coefficients)
        found[len(model.members)] = scores
    return found
