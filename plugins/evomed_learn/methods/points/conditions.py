"""The conditions that a score can be made of, each on one column."""

import math
from collections.abc import Iterator
from itertools import count, pairwise
from typing import Literal, NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.grammar import first_place
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.preprocessing.columns import CategoryColumn, Column, NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_plugins.expressions import BUILT_IN, Apply, Constant, Expression, Input, if_

# A number has one cut, the roundest, between each two of these quantiles.
QUANTILES = np.r_[0, 0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99, 1]
# The columns with the strongest effects are offered, besides the forced ones.
MAX_COLUMNS = 30


class Condition(NamedTuple):
    """A test of one feature. A feature that is 0 or 1 is its own test.

    Attributes
    ----------
    column : its number in `Schema.columns`
    sign : −1 if meeting it takes points away
    """

    column: int
    feature: Feature
    test: Literal["gt", "lt"] | None = None
    cut: float = 0.0
    sign: int = 1

    def read(self, encoded: Array) -> Array:
        """What each row of `Schema.encode` gets for one point."""
        values = self.feature.from_encoded(encoded[:, self.column])
        if self.test:
            values = values > self.cut if self.test == "gt" else values < self.cut
        return self.sign * values

    @property
    def shape(self) -> str:
        return {"value": "step", "among": "level", "missing": "missing"}[self.feature.kind]

    def expression(self, feature: int) -> Expression:
        if not self.test:
            return Input(feature)
        is_met = Apply(BUILT_IN[self.test], (Input(feature), Constant(self.cut)))
        return Apply(if_, (is_met, Constant(1.0), Constant(0.0)))


def conditions_of(
    reference: WorkingModel, X: Array, columns: tuple[Column, ...]
) -> list[Condition]:
    """Those that go with their column's effect in the reference model, whose rows are X."""
    variables, effects = reference.space.variables, dict[tuple[int, bool], Array]()
    constraints = variables.constraints
    for member in reference.members:
        variable = variables.listed[member.term.variables[0]]
        key = variable.column, variable.kind == "missing"
        effects[key] = effects.get(key, 0) + member.coefficient * member.term.standardised[0]
    ranked = sorted(effects, key=lambda key: (key[0] not in constraints.force, -effects[key].std()))
    found: list[Condition] = []
    for number, is_missing in ranked[: MAX_COLUMNS + 2 * len(constraints.force)]:
        column, known = columns[number], ~np.isnan(X[:, number])
        values, effect = X[known, number], effects[number, is_missing]
        if is_missing:
            sign = 1 if effect[known.argmin()] > 0 else -1
            found.append(Condition(number, Feature.missing(column), sign=sign))
        elif isinstance(column, NumberColumn):
            found += _cuts(number, column, values, effect[known])
        else:
            base = constraints.reference.get(number)
            named = X[:, number] >= 0
            found += _levels(number, column, X[named, number].astype(int), effect[named], base)
    return found


def _cuts(number: int, column: NumberColumn, values: Array, effect: Array) -> Iterator[Condition]:
    centred, feature = effect - effect.mean(), Feature.value(column)
    if column.two_valued:
        # Its usual fill, the mean, would meet a condition on either value.
        commoner = min(column.low, column.high, key=lambda value: abs(value - column.fill))
        feature = feature._replace(fill=commoner)
    for side in 1, -1:
        mirrored = side * values
        edges = np.unique(np.quantile(mirrored, QUANTILES, method="lower")).tolist()
        for low, high in pairwise(edges):
            cut = roundest(low, high)
            if centred @ (mirrored > cut) > 0:
                yield Condition(number, feature, "gt" if side > 0 else "lt", side * cut + 0.0)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but without, `high`. A 5 is rounder."""
    for place in count(first_place(max(abs(low), abs(high))) - 1):
        for step in 10, 5:
            unit = step * 10.0 ** -(place + 1)
            nearest = math.floor((low + high) / 2 / unit)
            for cut in (round((nearest + n) * unit, place + 1) for n in (0, 1, -1)):
                if low <= cut < high:
                    return cut
        if unit <= math.ulp(low) * 10:
            break
    return low


def _levels(
    number: int, column: CategoryColumn, levels: Array, effect: Array, base: int | None
) -> Iterator[Condition]:
    """The levels above each effect; or those below, if the user's reference level is above."""
    counts = np.bincount(levels, minlength=len(column.categories))
    sums = np.bincount(levels, effect, len(counts))
    means = np.where(counts, sums / np.maximum(counts, 1), effect.mean()).round(9)
    for edge in np.unique(np.quantile(means[levels], QUANTILES, method="lower"))[:-1]:
        sign = -1 if base is not None and means[base] > edge else 1
        among = np.flatnonzero((means > edge) == (sign > 0))
        is_usual = column.categories.index(column.fill) in among
        yield Condition(number, Feature.among(column, among, float(is_usual)), sign=sign)
