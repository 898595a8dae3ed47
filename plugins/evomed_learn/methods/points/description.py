"""A point score as a card."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from evomed import Array
from evomed_learn.export.calculation import Addends
from evomed_learn.methods.additive.description import FittedAdditive, column_lines, decision_lines
from evomed_learn.models.points import PointScore
from evomed_plugins.expressions import format_number, scaled
from evomed_plugins.losses import logistic


class FittedPoints(FittedAdditive):
    model_type: ClassVar[type] = PointScore
    model_: PointScore

    @property
    def n_items_(self) -> int:
        """The number of conditions on the card."""
        return self.model_.n_terms

    @property
    def score_card_(self) -> pd.DataFrame:
        """Each `condition` with its `points`. A patient gets those of all that hold."""
        conditions = self.model_.conditions(self.schema_.features)
        return pd.DataFrame({"condition": conditions, "points": np.array(self.model_.points, int)})

    @property
    def risk_table_(self) -> pd.DataFrame:
        """Each `total` that a patient can have, with its `risk` of the positive class."""
        totals = self.model_.totals(self.schema_.features)
        return pd.DataFrame({"total": totals, "risk": logistic(self.model_.log_odds(totals))})

    def points(self, X: Any) -> Array:
        """Each row's total."""
        return np.asarray(self.model_.item_points(self._features(X)).sum(axis=1))

    def describe(self) -> str:
        """The card, the risk by total, the threshold, out-of-fold results and imputed values."""
        model, schema, classes = self._parts()
        if not model.points:
            return super().describe()
        label, (threshold,), table = classes[model.order[1]], model.thresholds, self.risk_table_
        card = self.score_card_.to_numpy().tolist()
        width = max(len(text) for text, _ in [*card, ("Condition", 0)])
        called = table["total"][model.log_odds(table["total"]) >= threshold]
        start = f"from a total of {called.min()}" if len(called) else "at no total"
        lines = [
            f"{'Condition':{width}}  Points",
            *(f"{text:{width}}  {points:6}" for text, points in card),
            "Add the points of every condition that holds.",
            "",
            f"Total  Risk of {label}",
            *(f"{total:5}  {_percent(risk):>6}" for total, risk in table.itertuples(index=False)),
            "",
            f"Risk = 1 / (1 + exp(-score)), where score = {format_number(model.sums[0].intercept)} "
            f"+ {format_number(model.slope)}*total.",
            f"Threshold: {label} {start}, for a probability of at least {logistic(threshold):.3g}.",
            *decision_lines(model, classes, self.positive_class_ is not None),
        ]
        if model.validation is None:
            lines.append("No rows were held out, so sensitivity and specificity are not known.")
        return "\n".join(lines + column_lines(model, schema) + self.origin_.lines)

    def _addends(self) -> list[Addends]:
        model, texts = self.model_, self.model_.conditions(self.schema_.features)
        items = zip(texts, model.sums[0].terms, model.points, strict=True)
        terms = [(f"{text} ({n:+})", scaled(term.expression, n)) for text, term, n in items]
        return [Addends("points", terms, in_points=True)]


def _percent(risk: float) -> str:
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"
