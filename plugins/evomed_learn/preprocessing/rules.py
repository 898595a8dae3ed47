"""Which rows get a score, and what is noted about them. `predict` and every export obey these."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.preprocessing.columns import CategoryColumn, Column, NumberColumn, Reading
from evomed_learn.preprocessing.features import Feature, default_features

SEPARATOR = "; "
NOTHING_MEASURED = "none of the model's columns has a value"


class Rule(NamedTuple):
    """What is noted about a cell, and whether its row's score is withheld.

    Attributes
    ----------
    when : "missing"; "unknown", for text in place of a number or a level that the model does not
        name; or "between", for a number strictly between `above` and `below`
    """

    when: Literal["missing", "unknown", "between"]
    note: str
    withholds: bool = False
    above: float = -math.inf
    below: float = math.inf

    def applies(self, reading: Reading) -> Array:
        values, unknown = reading
        if self.when == "between":
            return np.asarray((values > self.above) & (values < self.below))
        return unknown if self.when == "unknown" else np.isnan(values) & ~unknown


class Rules(NamedTuple):
    """The rules for the rows of one model.

    A cell's note is that of the first of its column's rules that applies. A row's note is its
    cells' notes, joined by `SEPARATOR`.

    Attributes
    ----------
    needs_a_value : whether a row that is missing in all these columns gets no score, and
        `NOTHING_MEASURED` as its whole note
    """

    columns: list[tuple[Column, list[Rule]]]
    needs_a_value: bool


def rules_for(features: Iterable[Feature]) -> Rules:
    """For a model that reads these features."""
    features = list(features)
    columns = {feature.column.position: feature.column for feature in features}
    # For these the model has learned what it means that a value is missing.
    flags = [feature for feature in features if feature.kind == "missing"]
    modelled = {flag.column.position for flag in flags if not flag.averaged}
    took = {n: f": took {stand_in(column, features)}" for n, column in columns.items()}
    took |= {flag.column.position: ": took the average" for flag in flags}
    took |= dict.fromkeys(modelled, "")
    return Rules(
        [(columns[n], _column_rules(columns[n], took[n])) for n in sorted(columns)],
        any(n not in modelled and not column.ticks for n, column in columns.items()),
    )


def stand_in(column: Column, features: Iterable[Feature] = ()) -> str:
    """What a missing value counts as, in words: in these features, or in its default ones."""
    own = [each for each in features if each.column is column and each.kind != "missing"]
    own = own or default_features(column)
    if isinstance(column, NumberColumn):
        return f"{own[0].fill:.12g}"
    return column.fill if all(each.fill == each.typical for each in own) else "the average"


def _column_rules(column: Column, took: str) -> list[Rule]:
    name = column.name
    missing = Rule("missing", f"{name} is missing{took}")
    if isinstance(column, CategoryColumn):
        if column.two_valued:
            first, second = column.categories
            third = Rule("unknown", f"{name} is neither {first} nor {second}", True)
            return [third] if column.ticks else [missing, third]
        return [missing, Rule("unknown", f"{name} has a new or rare level{took}")]
    unit = f" in {column.unit}" if column.unit else ""
    rules = [missing, Rule("unknown", f"{name} is not a number{unit}", True)]
    low, high = column.low, column.high
    if column.two_valued:
        note = f"{name} is neither {low:.12g} nor {high:.12g}"
        gaps = [(-math.inf, low), (low, high), (high, math.inf)]
        return rules + [Rule("between", note, True, *gap) for gap in gaps]
    far = f"{name} is far outside its training range of {low:.12g} to {high:.12g}"
    # A zero that training had is plausible, though other small values are not.
    gaps = [(-math.inf, min(column.floor, low)), (column.ceiling, math.inf)]
    gaps += [(low, column.floor)] * (column.floor > low)
    lower, upper = ("" if column.extrapolates else f": took {end:.12g}" for end in (low, high))
    return [
        *rules,
        *(Rule("between", far, True, *gap) for gap in gaps),
        Rule("between", f"{name} is below its training range{lower}", below=low),
        Rule("between", f"{name} is above its training range{upper}", above=high),
    ]
