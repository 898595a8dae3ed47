"""A plot of each term's shape."""

import math
import textwrap
from itertools import product
from typing import Any

import numpy as np

from evomed import EvomedError
from evomed_learn.export.text import term_text
from evomed_learn.models.additive import Sum, Term
from evomed_learn.preprocessing.columns import NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_plugins.expressions import compute, inputs_of

POINTS, PANELS_A_ROW = 400, 3


def plot_terms(totals: dict[str, Sum], features: list[Feature]) -> Any:
    """A panel for each term of the sums, which are given by the name of their score."""
    from matplotlib import pyplot

    terms = [(name, term) for name, total in totals.items() for term in total.terms]
    if not terms:
        raise EvomedError("the model has no terms to plot")
    across = min(PANELS_A_ROW, len(terms))
    down = math.ceil(len(terms) / across)
    # A dollar sign in a user's column name must not start a formula.
    with pyplot.rc_context({"text.parse_math": False}):
        figure = pyplot.figure(figsize=(4 * across, 3 * down), layout="constrained")
        first = None
        for number, (score, term) in enumerate(terms, 1):
            axis = figure.add_subplot(
                down, across, number, sharey=first, ylabel=f"added to {score}"
            )
            _draw(axis, term, features)
            first = first or axis
    return figure


def _draw(axis: Any, summand: Term, features: list[Feature]) -> None:
    """The term along one feature, with a line for several levels of its others."""
    term, coefficient = summand.formula.expression, summand.coefficient
    along, *others = sorted(inputs_of(term), key=lambda n: features[n].is_indicator)
    column, typical = features[along].column, np.array([each.typical for each in features])
    if isinstance(column, NumberColumn) and not features[along].is_indicator:
        places, style = np.linspace(column.low, column.high, POINTS), "-"
    else:
        places, style = np.array([0.0, 1.0]), "o:"
        axis.set_xticks(places, ["no", "yes"])
    rows, level = np.tile(typical, (len(places), 1)), compute(term, typical[None])
    rows[:, along] = places
    for held in product(*(_levels(features[other]) for other in others)):
        rows[:, others] = held
        said = (f"{features[n].name}: {value:.3g}" for n, value in zip(others, held, strict=True))
        axis.plot(
            places, coefficient * (compute(term, rows) - level), style, label=" " + ", ".join(said)
        )
    title = term_text(summand, [feature.name for feature in features])
    axis.set_title(textwrap.fill(title, 48), fontsize="small")
    axis.set_xlabel(features[along].name)
    if others:
        axis.legend(fontsize="x-small")


def _levels(feature: Feature) -> list[float]:
    if isinstance(column := feature.column, NumberColumn) and not feature.is_indicator:
        return sorted({column.low, column.fill, column.high})
    return [0.0, 1.0]
