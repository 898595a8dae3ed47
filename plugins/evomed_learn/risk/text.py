"""A risk formula in words."""

from typing import Any

from evomed_learn.export.text import blanks_line, protection_lines, score_names
from evomed_learn.risk.model import RiskModel
from evomed_learn.risk.sums import take_apart
from evomed_learn.tables.preparation import Preparation
from evomed_plugins.expressions.expression import Apply, Expression
from evomed_plugins.expressions.functions import if_
from evomed_plugins.expressions.printing import format_formula, format_number
from evomed_plugins.losses import logistic


def term_text(sign: int, term: Expression, names: list[str]) -> str:
    text = format_formula(term, names)
    is_choice = isinstance(term, Apply) and term.function is if_
    return ("+ " if sign > 0 else "- ") + (f"({text})" if is_choice else text)


def sum_text(total: Expression, names: list[str], indent: str = "") -> str:
    """The intercept, then one term a line."""
    intercept, summands = take_apart(total)
    lines = (indent + term_text(sign, term, names) for sign, term in summands)
    return "\n".join([format_formula(intercept, names), *lines])


def equations(model: RiskModel, preparation: Preparation, classes: list[Any]) -> str:
    return "\n".join(
        f"{name} = {sum_text(total, preparation.feature_names, '    ')}"
        for name, total in zip(score_names(model, classes), model.expressions, strict=True)
    )


def describe(
    model: RiskModel, preparation: Preparation, classes: list[Any], positive_is_known: bool
) -> str:
    lines = [equations(model, preparation, classes), ""]
    if not model.inputs:
        lines.append("The model uses no column: it gives everyone the base rate.")
    if model.order:
        lines += _two_classes(model, classes, positive_is_known)
    else:
        lines += _more_classes(model, classes)
    if model.validation is None:
        lines.append("No rows were held out, so sensitivity and specificity are not known.")
    if model.inputs:
        lines += [*protection_lines(model), blanks_line(model.inputs, preparation)]
    return "\n".join(lines)


def _two_classes(model: RiskModel, classes: list[Any], positive_is_known: bool) -> list[str]:
    positive, (threshold,) = model.order[1], model.thresholds
    lines = [
        f"Probability of {classes[positive]} = 1 / (1 + exp(-score)).",
        f"Threshold: {classes[positive]} from a probability of {logistic(threshold):.3g} "
        f"(a score of {format_number(threshold)}).",
    ]
    if found := model.validation:
        lines.append(
            f"Out-of-fold sensitivity {found.sensitivity[positive]:.3f} and specificity "
            f"{found.specificity[positive]:.3f}, on {found.rows:,} rows."
        )
    if not positive_is_known:
        lines.append(f"No positive label was given; the rarer, {classes[positive]}, stands for it.")
    return lines


def _more_classes(model: RiskModel, classes: list[Any]) -> list[str]:
    lines = [
        "Probability of a class = exp(its score) / the sum of exp(score) over all classes.",
        "Prediction: the most probable class, with no threshold.",
    ]
    if found := model.validation:
        lines.append(f"Out-of-fold sensitivity and specificity, on {found.rows:,} rows:")
        rates = zip(classes, found.sensitivity, found.specificity, strict=True)
        lines += [f"  {label}: {hit:.3f} and {spared:.3f}" for label, hit, spared in rates]
    return lines
