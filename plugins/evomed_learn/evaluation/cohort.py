"""The rows of an evaluation, and what was predicted for them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.evaluation.intervals import Estimate, Estimates, Measure, Statistic
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import complete_folds, stratified_folds
from evomed_learn.notices import listing
from evomed_learn.outcomes.base import Outcome


class Predictions(NamedTuple):
    """A prediction for each row.

    Attributes
    ----------
    values : of shape (rows, outputs), such as each class's probability
    decisions : the number of the predicted class; 0 for other outcomes
    folds : rows with the same number were scored by the same model
    """

    values: Array
    decisions: Array
    folds: Array

    def take(self, rows: Any) -> "Predictions":
        return Predictions(*(each[rows] for each in self))


def blocks(folds: Array) -> list[Array]:
    """The positions of each fold's rows."""
    order = folds.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(folds[order])) + 1)


def varies_within(values: Array, folds: Array) -> bool:
    """Predictions that differ only between folds have no calibration slope."""
    return any(np.ptp(values[rows]) for rows in blocks(folds))


# From predictions and their targets to metrics by name.
Measuring = Callable[[Predictions, Array], Iterable[tuple[Any, Measure]]]
# By name: one method's estimate, another's, and their difference.
Paired = dict[str, tuple[Estimate, Estimate, Estimate]]


class HeldOut(NamedTuple):
    """A method's predictions in each repeat. If `fixed`, no row trained a model that counts."""

    repeats: list[Predictions]
    fixed: bool = True

    def output(self, number: int) -> Array:
        """One of the values, of shape (repeats, rows)."""
        return np.array([each.values[:, number] for each in self.repeats])


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows of an evaluation, with each one's target and patient as numbers."""

    table: pd.DataFrame
    y: Array
    outcome: Outcome
    patients: Array
    grouped: bool

    @property
    def n_patients(self) -> int:
        return int(self.patients.max()) + 1

    @property
    def groups(self) -> Array | None:
        """As a fit takes them."""
        return self.patients if self.grouped else None

    @property
    def dataset(self) -> Dataset:
        """Without features, for splitting."""
        n = len(self.y)
        return Dataset(np.empty((n, 0)), self.y, np.ones(n), self.patients, self.outcome)

    def take(self, rows: Array) -> "Cohort":
        patients = np.unique(self.patients[rows], return_inverse=True)[1]
        return Cohort(self.table.iloc[rows], self.y[rows], self.outcome, patients, self.grouped)

    def count_patients(self, rows: Array) -> int:
        return len(np.unique(self.patients[rows]))

    def split(self, n_folds: int, repeats: int, rng: np.random.Generator) -> Array:
        """Each row's fold in each repeat. Every class is among every fold's training rows."""
        strata, classes = self.outcome.strata(self.y), self.outcome.classes
        sizes = {c: self.count_patients(strata == c) for c in np.unique(strata)}
        if len(sizes) < 2 <= len(classes):
            raise EvomedError(f"there is only one class, {listing(classes[list(sizes)])}")
        if n_folds > max(sizes.values()):
            raise EvomedError(
                f"{n_folds} folds are too many: no class has over {max(sizes.values())} patients"
            )
        split = complete_folds if len(classes) else stratified_folds
        return np.array([split(self.dataset, n_folds, rng) for _ in range(repeats)])

    def statistics(
        self, held_out: HeldOut, measuring: Measuring, rows: Any = slice(None)
    ) -> Iterator[tuple[Any, Statistic]]:
        """Each metric of these rows, one at a time, as each is as large as a column."""
        _, first, patients = np.unique(self.patients[rows], True, True)
        folds = np.array([each.folds[rows][first] for each in held_out.repeats])
        measured = (measuring(each.take(rows), self.y[rows]) for each in held_out.repeats)
        for named in zip(*measured, strict=True):
            names, repeats = zip(*named, strict=True)
            yield names[0], Statistic.of(repeats, patients, None if held_out.fixed else folds)

    def estimates(
        self, held_out: HeldOut, measuring: Measuring, rows: Any = slice(None)
    ) -> Estimates:
        return {name: each.estimate() for name, each in self.statistics(held_out, measuring, rows)}

    def paired(
        self, one: HeldOut, other: HeldOut, measuring: Measuring, rows: Any = slice(None)
    ) -> Paired:
        pairs = zip(*(self.statistics(each, measuring, rows) for each in (one, other)), strict=True)
        return {name: (a.estimate(), b.estimate(), a.minus(b)) for (name, a), (_, b) in pairs}
