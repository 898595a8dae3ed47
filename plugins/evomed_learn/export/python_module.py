"""A formula model as a Python module that needs only the standard library.

Whatever the user wrote enters the source through `repr` alone.
"""

import inspect
from typing import Any

import numpy as np

from evomed_learn.export.source_maths import PythonMaths, Source, meaning_of
from evomed_learn.formula_model import FormulaModel
from evomed_learn.tables import cells
from evomed_learn.tables.columns import CategoryColumn
from evomed_learn.tables.preparation import Feature, Preparation
from evomed_plugins.expressions.expression import Apply, nodes_of
from evomed_plugins.expressions.functions import Function
from evomed_plugins.expressions.printing import write

# Python's own operators mean the same as these.
_OPERATORS = ("add", "sub", "mul", "lt", "gt", "and", "or", "not", "if")

_CARRIED = cells.text_key, cells.cell_key, cells.category_key, cells.key_number

_HEAD = '''"""A model evolved by evomed. A row is a dict of cells by column; None is a blank."""

import math
import re

BLANKS = {blanks!r}
NUMBER = re.compile({number!r})'''

_READERS = """def _number(row, column, fill, missing):
    key = cell_key(row[column])
    if not key or key in missing:
        return fill
    if not math.isfinite(key_number(key)):
        raise ValueError(f"column {column!r} should hold a number, not {row[column]!r}")
    return key_number(key)


def _category(row, column, fill, known, twins):
    key = category_key(row[column], twins)
    if known == ("false", "true"):
        key = {"0": "false", "1": "true"}.get(key, key)
    return key if key in known else fill"""

_SCORES = """def scores(row):
{inputs}    values = [
{formulas}    ]
    if not all(map(math.isfinite, values)):
        raise ValueError("the formula has no finite value for this row")
    return values"""

_PROBABILITIES = '''CLASSES = {classes!r}
INTERCEPTS = {intercepts!r}
SLOPES = {slopes!r}


def predict_proba(row):
    """The probability of each of CLASSES."""
    values = {values}
    logits = [b + sum(w * v for w, v in zip(ws, values)) for b, ws in zip(INTERCEPTS, SLOPES)]
    odds = [math.exp(logit - max(logits)) for logit in logits]
    return [each / sum(odds) for each in odds]'''

_BY_THRESHOLDS = """def predict(row):
    score = scores(row)[0]
    return {labels!r}[sum(score >= threshold for threshold in {thresholds!r})]"""

_MOST_PROBABLE = """def predict(row):
    probabilities = predict_proba(row)
    return CLASSES[probabilities.index(max(probabilities))]"""

_ESTIMATE = """def predict(row):
    return scores(row)[0]"""


def python_module(model: FormulaModel, preparation: Preparation, classes: list[Any]) -> str:
    nodes = (node for expression in model.expressions for node in nodes_of(expression))
    used = dict.fromkeys(node.function for node in nodes if isinstance(node, Apply))
    called = [f for f in used if f.plain or f.name not in _OPERATORS]
    features, calls = preparation.features, {f.name: f"_{f.name}" for f in called}
    variables = [f"x{index}" for index in range(len(features))]
    pieces = [
        _HEAD.format(blanks=cells.BLANKS, number=cells.NUMBER.pattern),
        *(inspect.getsource(each).strip() for each in _CARRIED),
        _READERS,
        *map(_definition, called),
        _SCORES.format(
            inputs="".join(f"    x{i} = {_reading(features[i])}\n" for i in model.inputs),
            formulas="".join(f"        {write(e, variables, calls)},\n" for e in model.expressions),
        ),
    ]
    if model.calibration is None:
        return "\n\n\n".join([*pieces, _ESTIMATE]) + "\n"
    values = "scores(row)"
    if model.calibration.bounds:
        low, high = _plain(model.calibration.bounds)
        values = f"[min(max(v, {low!r}), {high!r}) for v in scores(row)]"
    pieces.append(
        _PROBABILITIES.format(
            classes=classes,
            intercepts=_plain(model.calibration.intercepts),
            slopes=_plain(model.calibration.slopes),
            values=values,
        )
    )
    labels = [classes[number] for number in model.order]
    pieces.append(
        _BY_THRESHOLDS.format(labels=labels, thresholds=_plain(model.thresholds))
        if labels
        else _MOST_PROBABLE
    )
    return "\n\n\n".join(pieces) + "\n"


def _plain(numbers: Any) -> Any:
    """Python's own floats, as the `repr` of numpy's names numpy."""
    return np.array(numbers, float).tolist()


def _definition(function: Function) -> str:
    parameters = "abc"[: len(function.takes)]
    body = meaning_of(function)(PythonMaths(), *map(Source, parameters))
    return f"def _{function.name}({', '.join(parameters)}):\n    return {body}"


def _reading(feature: Feature) -> str:
    column = feature.column
    if not isinstance(column, CategoryColumn):
        return f"_number(row, {column.name!r}, {column.fill!r}, {column.missing!r})"
    fill, known = column.key(column.fill), tuple(column.numbering)
    read = f"_category(row, {column.name!r}, {fill!r}, {known!r}, {column.twins!r})"
    return f"float({read} == {column.key(str(feature.category))!r})"
