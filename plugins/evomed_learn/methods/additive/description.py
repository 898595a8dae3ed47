"""A risk formula in words."""

import copy
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from msgspec import structs

from evomed import EvomedError
from evomed_learn.export.calculation import Addends
from evomed_learn.export.text import (
    link_lines,
    missing_line,
    protection_lines,
    score_names,
    term_text,
)
from evomed_learn.methods.symbolic.description import FittedFormula
from evomed_learn.models.additive import AdditiveModel, Sum, Validation
from evomed_learn.models.links import BaselineHazard
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import (
    Constant,
    format_number,
    inputs_of,
    quote_name,
    scaled,
    values_of,
)
from evomed_plugins.losses import logistic

MAX_LISTED = 10
RATES = ("sensitivity", "specificity")


class FittedAdditive(FittedFormula):
    model_type: ClassVar[type] = AdditiveModel
    model_: AdditiveModel

    @property
    def formula_(self) -> str:
        """The score in the user's names and units, one term a line; or a sum for each class."""
        _, schema, classes = self._parts()
        if len(self.model_.sums) == 1:
            return sum_text(self.model_.sums[0], schema.feature_names)
        return equations(self.model_, schema, classes)

    @property
    def n_terms_(self) -> int:
        """The number of terms, over all classes and without intercepts."""
        return self.model_.n_terms

    @property
    def shapes_(self) -> dict[str, str]:
        """By used column, the shapes of its terms, such as "log" or "linear + interaction"."""
        found: dict[str, dict[str, None]] = {name: {} for name in self.used_columns_}
        for term in (term for total in self.model_.sums for term in total.terms):
            for name in self.schema_.names_of(inputs_of(term.formula.expression)):
                found[name][term.shape or "other"] = None
        return {name: " + ".join(shapes) for name, shapes in found.items()}

    @property
    def threshold_(self) -> float | None:
        """The probability from which the positive class is predicted; None for more classes."""
        return float(logistic(self.model_.thresholds[0])) if self.model_.order else None

    @property
    def front_(self) -> pd.DataFrame:
        """The chosen model and the shorter ones, by `n_terms`, with their out-of-fold results."""
        rows = []
        for each in self.model_.front:
            row: dict[str, Any] = {"n_terms": each.n_terms}
            if found := each.validation:
                row["validation_loss"] = found.loss
                row |= found.metrics
                for positive in self.model_.order[1:]:
                    row["threshold"] = float(logistic(each.thresholds[0]))
                    for name in RATES:
                        row[name] = np.nan if name in found.aim else getattr(found, name)[positive]
            rows.append(row | {"chosen": each.n_terms == self.n_terms_})
        return pd.DataFrame(rows)

    def pick(self, n_terms: int) -> Self:
        """A copy of this estimator that predicts with the front's model of so many terms."""
        by_size = {each.n_terms: each for each in self.model_.front}
        if n_terms not in by_size:
            sizes = ", ".join(map(str, by_size))
            raise EvomedError(f"the front has no model of {n_terms!r} terms; choose from {sizes}")
        picked = copy.copy(self)
        picked.model_ = structs.replace(by_size[n_terms], front=self.model_.front)
        return picked

    def contributions(self, X: Any, *, relative: bool = True) -> pd.DataFrame:
        """What each term adds to each row's score, or takes from it, against a typical patient.

        That patient has every column's median or commonest category, and their score is the first
        column. Without `relative`, terms count from zero, and the first column is the intercept.
        For three or more classes, the columns have the class as their first level.
        """
        features, schema = self._features(X), self.schema_
        typical = np.array([[feature.typical for feature in schema.features]])
        tables = []
        for total in self.model_.sums:
            sizes = [total.intercept, *(term.coefficient for term in total.terms)]
            parts = [Constant(1.0), *(term.expression for term in total.terms)]
            values = values_of(parts, features) * sizes
            if relative:
                levels = values_of(parts, typical)[0] * sizes
                values -= levels
                values[:, 0] = levels.sum()
            names = [term_text(term, schema.feature_names) for term in total.terms]
            columns = ["typical patient" if relative else "intercept", *names]
            index = X.index if isinstance(X, pd.DataFrame) else None
            tables.append(pd.DataFrame(values + 0.0, index, columns))
        return tables[0] if len(tables) == 1 else pd.concat(tables, axis=1, keys=self.classes_)

    def plot_terms(self) -> Any:
        """A matplotlib figure with each term's shape over its columns' training ranges."""
        from evomed_learn.methods.additive.plots import plot_terms

        model, schema, classes = self._parts()
        totals = zip(score_names(model, classes), model.sums, strict=True)
        return plot_terms(dict(totals), schema.features)

    def column_notes(self) -> list[str]:
        return column_lines(self.model_, self.schema_)

    def describe(self) -> str:
        """The whole model: formula, threshold, out-of-fold results and imputed values."""
        _, schema, classes = self._parts()
        is_ordered = getattr(self, "ordered_classes", None) is not None
        is_known = bool(classes) and (is_ordered or self.positive_class_ is not None)
        return "\n".join([_describe(self.model_, schema, classes, is_known), *self.origin_.lines])

    @property
    def _positive(self) -> int | None:
        return self.model_.order[1] if self.model_.order else None

    def _addends(self) -> list[Addends]:
        model, schema, classes = self._parts()
        found = []
        for name, total in zip(score_names(model, classes), model.sums, strict=True):
            terms = [
                (term_text(term, schema.feature_names), scaled(term.expression, term.coefficient))
                for term in total.terms
            ]
            name = "log-odds" if model.order else name
            found.append(Addends(name, [("intercept", Constant(total.intercept)), *terms]))
        return found


def sum_text(total: Sum, names: list[str], indent: str = "") -> str:
    """The intercept, then one term a line."""
    lines = (indent + term_text(term, names) for term in total.terms)
    return "\n".join([format_number(total.intercept), *lines])


def equations(model: AdditiveModel, schema: Schema, classes: list[Any]) -> str:
    return "\n".join(
        f"{name} = {sum_text(total, schema.feature_names, '    ')}"
        for name, total in zip(score_names(model, classes), model.sums, strict=True)
    )


def _describe(
    model: AdditiveModel, schema: Schema, classes: list[Any], positive_is_known: bool
) -> str:
    lines = [equations(model, schema, classes), ""]
    if not model.inputs:
        same = "base rate" if classes else "same result"
        lines.append(f"The model uses no column: it gives everyone the {same}.")
    lines += link_lines(model, classes)
    if model.order:
        lines += _two_classes(model, classes, positive_is_known)
    else:
        lines += _more_classes(model, classes) if classes else _no_classes(model)
    if model.validation is None:
        unknown = "sensitivity and specificity are" if classes else "its accuracy is"
        lines.append(f"No rows were held out, so {unknown} not known.")
    if model.inputs:
        lines += column_lines(model, schema)
    return "\n".join(lines)


def column_lines(model: AdditiveModel, schema: Schema) -> list[str]:
    """What a reader must know of the columns: levels, ranges and missing values."""
    features = [schema.features[n] for n in model.inputs]
    lines = [
        f"{quote_name(each.name)} is one of: {_levels(each.column, each.positions)}."
        for each in features
        if each.label
    ]
    for column in dict.fromkeys(each.column for each in features if each.kind == "among"):
        used = {n for each in features if each.column is column for n in each.positions}
        if rest := [n for n in range(len(column.categories)) if n not in used]:  # type: ignore[union-attr]
            said = _levels(column, rest) if len(rest) <= MAX_LISTED else "all other levels"
            lines.append(f"Reference for {quote_name(column.name)}: {said}.")
    lines += protection_lines(model, schema)
    lines.append(missing_line(model.inputs, schema, model.averages))
    if model.often_missing:
        often = (f"{quote_name(name)} {share:.0%}" for name, share in model.often_missing.items())
        lines.append(f"Often missing in training: {', '.join(often)}.")
    return lines


def _levels(column: Any, positions: Iterable[int]) -> str:
    return ", ".join(column.categories[n] for n in positions)


def _two_classes(model: AdditiveModel, classes: list[Any], positive_is_known: bool) -> list[str]:
    positive, (threshold,) = model.order[1], model.thresholds
    return [
        f"Probability of {classes[positive]} = 1 / (1 + exp(-score)).",
        f"Threshold: {classes[positive]} from a probability of {logistic(threshold):.3g} "
        f"(a score of {threshold:z.4g}).",
        *decision_lines(model, classes, positive_is_known),
    ]


def decision_lines(model: AdditiveModel, classes: list[Any], positive_is_known: bool) -> list[str]:
    """What the threshold between two classes is set for, and what it did out of fold."""
    positive, lines = model.order[1], []
    if found := model.validation:
        lines += [
            f"It is set for a {n} of {v:g} on new patients, on average."
            for n, v in found.aim.items()
        ]
        rates = (
            f"{name} {_rate(found, name, positive)}" for name in RATES if name not in found.aim
        )
        lines.append(f"Out-of-fold {' and '.join(rates)}, on {found.rows:,} rows.")
    if not positive_is_known:
        lines.append(f"No positive label was given; the rarer, {classes[positive]}, stands for it.")
    return lines


def _more_classes(model: AdditiveModel, classes: list[Any]) -> list[str]:
    softmax = "Probability of a class = exp(its score) / the sum of exp(score) over all classes."
    lines = [] if model.link else [softmax]
    lines.append("Prediction: the most probable class, with no threshold.")
    if found := model.validation:
        lines.append(f"Out-of-fold sensitivity and specificity, on {found.rows:,} rows:")
        lines += [
            f"  {label}: {' and '.join(_rate(found, name, c) for name in RATES)}"
            for c, label in enumerate(classes)
        ]
    return lines


def _rate(found: Validation, name: str, c: int) -> str:
    """With Wilson's 95% interval, at twice the variance, as the folds' models share patients."""
    share = getattr(found, name)[c]
    if not found.patients:
        return f"{share:.3f}"
    n = found.patients[c] if name == "sensitivity" else sum(found.patients) - found.patients[c]
    added = 2 * 1.96**2 / n
    middle, reach = share + added / 2, np.sqrt(added * (share * (1 - share) + added / 4))
    low, high = (middle - reach) / (1 + added), (middle + reach) / (1 + added)
    return f"{share:.3f} (95% CI {low:z.3f} to {high:.3f})"


def _no_classes(model: AdditiveModel) -> list[str]:
    lines = []
    if isinstance(link := model.link, BaselineHazard):
        survival = np.exp(-link.hazards[link.times.index(link.horizon)])
        lines.append(f"Baseline survival at that time, for a score of 0: {survival:.4g}.")
    if (found := model.validation) and found.metrics:
        said = " and ".join(f"{name} {value:#.3g}" for name, value in found.metrics.items())
        lines.append(f"Out-of-fold {said}, on {found.rows:,} rows.")
    return lines
