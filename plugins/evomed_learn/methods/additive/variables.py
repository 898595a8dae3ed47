"""What the terms are made of: numbers, levels, missing values, and the effects of many levels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import chdtri

from evomed import Array
from evomed_learn.methods.additive.constraints import Constraints
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.screening import merits
from evomed_learn.preprocessing.counts import MIN_PATIENTS

# A column of more levels than this gets shrunken effects, which are merged for printing.
MAX_LEVELS = 10
MAX_VARIABLES = 300
# The variances of the levels' effects that are tried.
VARIANCES = np.geomspace(1e-3, 10, 25)


class Variable(NamedTuple):
    """One input of the search, made from a column of `Schema.encode`.

    Attributes
    ----------
    fill : its value where the column is missing, or has a rare level
    number : the level, or the score that `effects` are for
    effects : for each level
    """

    column: int
    kind: Literal["number", "level", "missing", "effects"]
    fill: float = 0.0
    number: int = 0
    effects: Array | None = None

    def read(self, encoded: Array) -> Array:
        values = encoded[:, self.column]
        if self.kind == "missing":
            return np.isnan(values).astype(np.float64)
        absent = np.isnan(values) if self.kind == "number" else ~(values >= 0)
        if self.effects is not None:
            values = self.effects[np.where(absent, 0, values).astype(int)]
        return np.where(
            absent, self.fill, values == self.number if self.kind == "level" else values
        )


@dataclass(frozen=True, eq=False)
class Variables:
    """The variables, in an order that the table's own does not affect, the most promising first.

    Attributes
    ----------
    dataset : with their values as X
    unscreened : the values of all that they were picked from
    n_associated : how many more of those go with the outcome than chance would explain
    """

    listed: list[Variable]
    dataset: Dataset
    constraints: Constraints
    unscreened: Array
    n_associated: float

    @classmethod
    def learn(cls, dataset: Dataset, constraints: Constraints) -> Self:
        columns = sorted(range(dataset.X.shape[1]), key=constraints.names.__getitem__)
        by_column = replace(dataset, X=np.asfortranarray(dataset.X))
        made = [each for n in columns for each in _of_column(by_column, n, constraints)]
        listed = [variable for variable, _ in made]
        X = np.array([values for _, values in made]).reshape(len(made), len(dataset.y)).T
        del made, by_column
        forced = np.array([constraints.forces(each.column, each.kind) for each in listed])
        merit = merits(replace(dataset, X=X)).astype(np.float32)
        order = np.lexsort([-merit, ~forced])
        kept = order[: max(MAX_VARIABLES, forced.sum())].tolist()
        # A number needs to know where it is missing.
        numbers = {listed[n].column for n in kept if listed[n].kind == "number"}
        kept += [
            n
            for n in order[len(kept) :]
            if listed[n].kind == "missing" and listed[n].column in numbers
        ]
        picked = replace(dataset, X=X.T[kept].T)
        X = picked.X if len(kept) == len(listed) else X
        n_associated = _count_associated(merit, dataset)
        return cls([listed[n] for n in kept], picked, constraints, X, n_associated)

    def read(self, encoded: Array) -> Array:
        """The variables of other rows."""
        return np.array([each.read(encoded) for each in self.listed]).T

    @cached_property
    def indicators(self) -> Array:
        """For each number that has missing values, the variable that tells where; else −1."""
        found = {each.column: n for n, each in enumerate(self.listed) if each.kind == "missing"}
        return np.array(
            [found.get(v.column, -1) if v.kind == "number" else -1 for v in self.listed]
        )

    @cached_property
    def columns(self) -> Array:
        return np.array([each.column for each in self.listed])

    @cached_property
    def directions(self) -> Array:
        """1 or −1 where the score may only rise or fall with a variable, else 0."""
        given = self.constraints.direction
        return np.array(
            [v.kind == "effects" or given(v.column, v.kind, v.number) for v in self.listed], int
        )

    @cached_property
    def forced(self) -> Array:
        """Of shape (variables, scores)."""
        wanted = [self.constraints.forces(each.column, each.kind) for each in self.listed]
        return np.asarray(np.array(wanted)[:, None] & self.suit)

    @cached_property
    def suit(self) -> Array:
        """Whether each variable may enter each score. What sets few rows apart must be forced."""
        scores, rows = np.arange(self.dataset.outcome.n_scores), []
        for each, values in zip(self.listed, self.sorted_values, strict=True):
            apart = np.count_nonzero(values != values[len(values) // 2 :][:1])
            is_known = apart >= MIN_PATIENTS or self.constraints.forces(each.column, each.kind)
            rows.append(is_known & ((each.kind != "effects") | (scores == each.number)))
        return np.array(rows)

    @cached_property
    def sorted_values(self) -> list[Array]:
        """Each variable's values where it is known, from low to high."""
        X = self.dataset.X
        return [
            np.sort(X[:, n] if flag < 0 else X[X[:, flag] == 0, n])
            for n, flag in enumerate(self.indicators)
        ]

    @cached_property
    def design_effects(self) -> Array:
        return design_effects(self.dataset, self.dataset.X)


def design_effects(dataset: Dataset, X: Array) -> Array:
    """How many times too much evidence each column of X gives, if rows are taken as independent.

    This is Moulton's factor, from its and the outcome's correlations within groups.
    """
    _, groups, sizes = np.unique(dataset.groups, return_inverse=True, return_counts=True)
    if len(sizes) in (1, len(groups)):
        return np.ones(X.shape[1])
    size = float(sizes @ sizes / len(groups))

    def correlation(values: Array) -> float:
        centred = values - values.mean()
        pairs = (np.bincount(groups, centred) ** 2).sum() / max(centred @ centred, 1e-300) - 1
        return float(np.clip(pairs / (size - 1), 0, 1))

    of_outcome = max(map(correlation, dataset.null_derivatives.gradient.T))
    return np.array([1 + (size - 1) * of_outcome * correlation(values) for values in X.T])


def _count_associated(merit: Array, dataset: Dataset) -> float:
    """A merit is the better of two tests, so one in twenty passes either at 2.5%."""
    n_scores = dataset.outcome.n_scores
    freedom, by_chance = max(1, n_scores - 1), len(merit) / 20
    count = (merit * freedom / n_scores > chdtri(freedom, 0.025)).sum()
    return max(0.0, count - by_chance - 2 * by_chance**0.5)


def _of_column(
    dataset: Dataset, column: int, constraints: Constraints
) -> Iterator[tuple[Variable, Array]]:
    values, n_levels = dataset.X[:, column], constraints.n_levels[column]
    known = values >= 0 if n_levels else ~np.isnan(values)
    if not known.any():
        made = [Variable(column, "number")] * (not n_levels)
    elif not n_levels:
        made = [Variable(column, "number", float(values[known].mean()))]
    elif n_levels <= MAX_LEVELS:
        counts = np.bincount(values[known].astype(int), dataset.weights[known], n_levels)
        reference = constraints.reference.get(column, counts.argmax())
        shares = enumerate((counts / counts.sum()).tolist())
        made = [Variable(column, "level", share, n) for n, share in shares if n != reference]
    else:
        made = []
        yield from _effects(dataset, column, n_levels)
    if np.isnan(values).any():
        made.append(Variable(column, "missing"))
    for variable in made:
        yield variable, variable.read(dataset.X)


def _effects(dataset: Dataset, column: int, n_levels: int) -> Iterator[tuple[Variable, Array]]:
    """The levels' random effects on each score. A row's value leaves its own group out."""
    known = dataset.X[:, column] >= 0
    levels = np.where(known, dataset.X[:, column], n_levels).astype(int)
    cells = np.unique(dataset.groups * (n_levels + 1) + levels, return_inverse=True)[1]
    null = dataset.null_derivatives
    for score, by_row in enumerate(zip(-null.gradient.T, null.diagonal.T, strict=True)):
        residuals, information = (np.bincount(levels, a * known, n_levels + 1) for a in by_row)
        precisions = information + 1 / VARIANCES[:, None]
        evidence = residuals**2 / precisions - np.log(precisions * VARIANCES[:, None])
        precision = precisions[evidence.sum(axis=1).argmax()]
        own, own_information = (np.bincount(cells, a * known)[cells] for a in by_row)
        values = (residuals[levels] - own) / (precision[levels] - own_information)
        average = float(np.average(values[known], weights=dataset.weights[known]))
        variable = Variable(column, "effects", average, score, (residuals / precision)[:-1])
        yield variable, np.where(known, values, average)
