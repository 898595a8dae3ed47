"""Bringing the content of an older model file up to date, one version at a time."""

from collections.abc import Callable
from typing import Any

from evomed_learn.models.formula import Formula
from evomed_plugins.expressions import terms_of


def _from_1(document: dict[str, Any]) -> None:
    document["schema"] = document.pop("preparation")
    for column in document["schema"]["columns"]:
        column["had_missing"] = column.pop("had_blanks")
    if document["estimator"] == "FormulaClassifier":
        model = document["model"]
        for each in model, *model["front"]:
            each.update(sums=list(map(_sum, each.pop("formulas"))), order=model["order"])
            each.pop("calibration", None)


def _sum(nodes: list[Any]) -> dict[str, Any]:
    """Version 1 has one expression, whose terms hold their coefficients."""
    (_, intercept), *terms = terms_of(Formula.from_json(nodes).expression)
    listed = [{"coefficient": sign, "formula": Formula(term).to_json()} for sign, term in terms]
    return {"intercept": Formula(intercept).to_json()[0], "terms": listed}


# The step from version 1, then from version 2, and so on.
MIGRATIONS: list[Callable[[dict[str, Any]], None]] = [_from_1]
