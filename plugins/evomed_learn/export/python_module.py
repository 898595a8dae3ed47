"""A formula model as a Python module that needs only the standard library.

Whatever the user wrote enters the source through `repr` alone.
"""

import inspect
from typing import Any

from evomed_learn.export.source_maths import PythonMaths, Source, meaning_of
from evomed_learn.io import cells
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.columns import CategoryColumn
from evomed_learn.preprocessing.schema import Feature, Schema
from evomed_plugins.expressions import Expression, Function, Input, functions_of, write

# Python's own operators mean the same as these.
_OPERATORS = ("add", "sub", "mul", "lt", "gt", "and", "or", "not", "if")

_CARRIED = cells.text_key, cells.cell_key, cells.category_key, cells.key_number

_HEAD = '''"""A model evolved by evomed. A row is a dict of cells by column; None is missing."""

import math
import re

MISSING = {missing!r}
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


def predict_proba(row):
    """The probability of each of CLASSES."""
    {scores}, = scores(row)
{steps}    return [{probabilities}]'''

_BY_THRESHOLDS = """def predict(row):
    score = scores(row)[0]
    return {labels!r}[sum(score >= threshold for threshold in {thresholds!r})]"""

_MOST_PROBABLE = """def predict(row):
    probabilities = predict_proba(row)
    return CLASSES[probabilities.index(max(probabilities))]"""

_ESTIMATE = """def predict(row):
    return scores(row)[0]"""


def python_module(model: Formulas, schema: Schema, classes: list[Any]) -> str:
    names = [f"score{number}" for number in range(len(model.expressions))]
    scores, steps = list(map(Input, range(len(names)))), {}

    def named(stem: str, value: Expression) -> Expression:
        names.append(f"{stem}{len(names)}")
        steps[names[-1]] = value
        return Input(len(names) - 1)

    probabilities = model.calibration.expressions(scores, named) if model.calibration else []
    used = functions_of(*model.expressions, *steps.values(), *probabilities)
    called = [f for f in used if f.plain or f.name not in _OPERATORS]
    features, calls = schema.features, {f.name: f"_{f.name}" for f in called}
    variables = [f"x{index}" for index in range(len(features))]
    pieces = [
        _HEAD.format(missing=cells.MISSING, number=cells.NUMBER.pattern),
        *(inspect.getsource(each).strip() for each in _CARRIED),
        _READERS,
        *map(_definition, called),
        _SCORES.format(
            inputs="".join(f"    x{i} = {_reading(features[i])}\n" for i in model.inputs),
            formulas="".join(f"        {write(e, variables, calls)},\n" for e in model.expressions),
        ),
    ]
    if not probabilities:
        return "\n\n\n".join([*pieces, _ESTIMATE]) + "\n"
    labels, thresholds = [classes[k] for k in model.order], list(map(float, model.thresholds))
    pieces += [
        _PROBABILITIES.format(
            classes=classes,
            scores=", ".join(names[: len(scores)]),
            steps="".join(f"    {n} = {write(e, names, calls)}\n" for n, e in steps.items()),
            probabilities=", ".join(write(each, names, calls) for each in probabilities),
        ),
        _BY_THRESHOLDS.format(labels=labels, thresholds=thresholds) if labels else _MOST_PROBABLE,
    ]
    return "\n\n\n".join(pieces) + "\n"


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
