"""A point score, as a sum whose coefficients are whole multiples of one slope."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evomed import Array
from evomed_learn.models.additive import AdditiveModel
from evomed_learn.preprocessing.columns import NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_plugins.expressions import Apply, Constant, Input, format_number, values_of


class PointScore(AdditiveModel, frozen=True, dict=True):
    """Each term is 0 or 1, and its coefficient is its `points` times the `slope`."""

    front: "tuple[PointScore, ...]" = ()
    points: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        (total,) = self.sums
        found = [term.coefficient for term in total.terms]
        if len(found) != len(self.points) or not all(self.points):
            raise ValueError("the points do not match the items")
        if not np.allclose(found, np.multiply(self.points, self.slope), rtol=1e-9, atol=0):
            raise ValueError("the points do not match the coefficients")

    @cached_property
    def slope(self) -> float:
        """The log-odds that a point adds."""
        terms = self.sums[0].terms
        return float(f"{terms[0].coefficient / self.points[0]:.12g}") if terms else 0.0

    def item_points(self, X: Array) -> Array:
        """What each row gets for each item."""
        met = values_of([term.expression for term in self.sums[0].terms], X)
        return np.asarray(met.astype(int) * np.array(self.points, int))

    def log_odds(self, totals: Array) -> Array:
        return np.asarray(self.sums[0].intercept + self.slope * totals)

    def conditions(self, features: Sequence[Feature]) -> list[str]:
        """The items in words."""
        texts = []
        for feature, test, cut in self._tests(features):
            column = feature.column
            if not test:
                texts.append(feature.name)
            elif isinstance(column, NumberColumn) and column.two_valued:
                value = column.high if test == ">" else column.low
                texts.append(f"{feature.name} = {format_number(value)}")
            else:
                texts.append(f"{feature.name} {test} {format_number(cut)}")
        return texts

    def totals(self, features: Sequence[Feature]) -> Array:
        """Those that a patient can have, from low to high."""
        totals, tests = np.zeros(1, int), self._tests(features)
        for column in dict.fromkeys(feature.column for feature, _, _ in tests):
            is_own = [feature.column == column for feature, _, _ in tests]
            cuts = np.array([cut for _, _, cut in tests])[is_own]
            if isinstance(column, NumberColumn):
                values = np.r_[cuts, np.nextafter(cuts, np.inf), column.bounds].clip(*column.bounds)
            else:
                values = np.arange(len(column.categories))
            X = np.array([each.from_encoded(np.append(values, np.nan)) for each in features]).T
            totals = np.unique(np.add.outer(totals, self.item_points(X)[:, is_own].sum(axis=1)))
        return totals

    def _tests(self, features: Sequence[Feature]) -> list[tuple[Feature, str, float]]:
        """Each item's feature, with its sign and cut unless it is 0 or 1 as it is."""
        tests = []
        for term in self.sums[0].terms:
            match term.expression:
                case Input(index):
                    tests.append((features[index], "", 0.0))
                case Apply(_, (Apply(test, (Input(index), Constant(cut))), _, _)):
                    tests.append((features[index], {"gt": ">", "lt": "<"}[test.name], cut))
                case _:
                    raise ValueError("an item is no condition on one column")
        return tests
