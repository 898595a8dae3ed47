"""Bringing the content of an older model file up to date, one version at a time."""

from collections.abc import Callable
from typing import Any

from evomed_learn.models.formula import Formula
from evomed_learn.preprocessing.ranges import plausible_multiple
from evomed_plugins.expressions import terms_of


def _from_1(document: dict[str, Any]) -> None:
    document["schema"] = document.pop("preparation")
    if document.get("texture"):
        _texture(document["texture"], document["schema"]["columns"])
    for column in document["schema"]["columns"]:
        column["had_missing"] = column.pop("had_blanks")
        (_number_column if column["kind"] == "number" else _category_column)(column)
    if document["estimator"] == "FormulaClassifier":
        model = document["model"]
        for each in model, *model["front"]:
            each.update(sums=list(map(_sum, each.pop("formulas"))), order=model["order"])
            each.pop("calibration", None)


def _texture(texture: dict[str, Any], columns: list[dict[str, Any]]) -> None:
    """Version 1 measures diagonals by their length. Its columns' ranges give the limits."""
    ranges = {texture["features"][c["position"]]: (c["low"], c["high"]) for c in columns}
    means = {name: ends for name, ends in ranges.items() if name.startswith("mean_")}
    limits = {name: (2 * low - high, 2 * high - low) for name, (low, high) in means.items()}
    texture.update(metric="euclidean", limits=limits)


def _number_column(column: dict[str, Any]) -> None:
    """Version 1 has the extremes, and `least`: the lowest positive value, if none is negative."""
    low, high, least = column["low"], column["high"], column.pop("least", 0.0)
    floor, ceiling = low - (high - low), high + (high - low)
    if low >= 0:
        ceiling = max(ceiling, plausible_multiple(high, column["fill"] or high))
        floor = least / 3 if 3 * least > max(column["fill"], high / 10) else 0.0
    two_valued = (low, least, high) == (0, 1, 1)
    column.update(two_valued=two_valued, extrapolates=not two_valued)
    column.update(floor=floor, ceiling=ceiling)


def _category_column(column: dict[str, Any]) -> None:
    """In version 1 a missing or new level counts as the commonest."""
    categories, fill = column["categories"], column.pop("fill")
    shares = [0.0] * len(categories)
    shares[categories.index(fill)] = 1.0
    column.update(shares=shares, two_valued=len(categories) == 2)


def _sum(nodes: list[Any]) -> dict[str, Any]:
    """Version 1 has one expression, whose terms hold their coefficients."""
    (_, intercept), *terms = terms_of(Formula.from_json(nodes).expression)
    listed = [{"coefficient": sign, "formula": Formula(term).to_json()} for sign, term in terms]
    return {"intercept": Formula(intercept).to_json()[0], "terms": listed}


# The step from version 1, then from version 2, and so on.
MIGRATIONS: list[Callable[[dict[str, Any]], None]] = [_from_1]
