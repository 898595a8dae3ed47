"""A formula model as a Python module that needs only the standard library.

Whatever the user wrote enters the source through `repr` alone.
"""

import inspect
from typing import Any

from evomed_learn.export.source_maths import PythonMaths, Source, meaning_of
from evomed_learn.io import cells
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.columns import CategoryColumn, NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.rules import NOTHING_MEASURED, SEPARATOR, Rules
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import Expression, Function, Input, functions_of, write

# Python's own operators mean the same as these.
_OPERATORS = ("add", "sub", "mul", "lt", "gt", "and", "or", "not", "if")

_HEAD = '''"""A model evolved by evomed. A row is a dict of cells by column; None is missing.

For a row that training cannot support the results are None, and check(row) says why.
"""

from math import inf
'''

_READERS = '''# By column: what is declared missing, the categories' positions, the codes that are
# equal as numbers, the unit, and the rules: when, the note, whether it withholds the score,
# and limits.
COLUMNS = {{
{columns}}}


def _read(row):
    """The numbers by column, NaN where there is none; the note; and whether there is a score."""
    values, found, is_empty = {{}}, [], {needs_a_value}
    for name, (missing, positions, twins, unit, rules) in COLUMNS.items():
        if positions:
            key = category_key(row[name], twins)
            key = "" if cell_key(key) in missing else key
            value = positions.get(key, math.nan)
        else:
            key = measurement_key(row[name], unit, missing)
            value = key_number(key)
        state = "between" if math.isfinite(value) else "unknown" if key else "missing"
        is_empty = is_empty and not key
        values[name] = value if state == "between" else math.nan
        for when, note, withholds, above, below in rules:
            if when == state and (when != "between" or above < value < below):
                found.append((when, note, withholds))
                break
    if is_empty:
        return values, {nothing!r}, False
    note = {separator!r}.join(note for _, note, _ in found)
    return values, note, not any(withholds for _, _, withholds in found)


def check(row):
    """What is assumed about the row, or why it gets no score. Empty if all is well."""
    return _read(row)[1]'''

_SCORES = """def scores(row):
    cells, _, is_supported = _read(row)
    if not is_supported:
        return None
{inputs}    values = [
{formulas}    ]
    return values if all(map(math.isfinite, values)) else None"""

_OUTPUTS = '''def outputs(row):
    """All the numbers that the model gives, by name."""
{summary}    if (values := scores(row)) is None:
        return None
    {scores}, = values
{steps}    return {{
{outputs}    }}'''

_PROBABILITIES = '''CLASSES = {classes!r}


def predict_proba(row):
    """The probability of each of CLASSES."""
    return (found := outputs(row)) and list(found.values())'''

_BY_THRESHOLDS = """def predict(row):
    values = scores(row)
    return values and {labels!r}[sum(values[0] >= threshold for threshold in {thresholds!r})]"""

_MOST_PROBABLE = """def predict(row):
    probabilities = predict_proba(row)
    return probabilities and CLASSES[probabilities.index(max(probabilities))]"""

_ESTIMATE = """def predict(row):
    return (found := outputs(row)) and found[{name!r}]"""


def python_module(model: Formulas, schema: Schema, classes: list[Any]) -> str:
    names = [f"score{number}" for number in range(len(model.expressions))]
    scores, steps = list(map(Input, range(len(names)))), {}

    def named(stem: str, value: Expression) -> Expression:
        names.append(f"{stem}{len(names)}")
        steps[names[-1]] = value
        return Input(len(names) - 1)

    outputs = model.outputs(scores, named, classes)
    used = functions_of(*model.expressions, *steps.values(), *outputs.values())
    called = [f for f in used if f.plain or f.name not in _OPERATORS]
    features, calls = schema.features, {f.name: f"_{f.name}" for f in called}
    variables = [f"x{index}" for index in range(len(features))]
    pieces = [
        # Without its docstring.
        _HEAD + inspect.getsource(cells).partition("\n\n")[2].rstrip(),
        _readers(schema.rules(model.inputs)),
        *map(_definition, called),
        _SCORES.format(
            inputs="".join(f"    x{i} = {_reading(features[i])}\n" for i in model.inputs),
            formulas="".join(f"        {write(e, variables, calls)},\n" for e in model.expressions),
        ),
        _OUTPUTS.format(
            summary=f"    # {model.link.summary!r}\n" if model.link else "",
            scores=", ".join(names[: len(scores)]),
            steps="".join(f"    {n} = {write(e, names, calls)}\n" for n, e in steps.items()),
            outputs="".join(
                f"        {n!r}: {write(e, names, calls)},\n" for n, e in outputs.items()
            ),
        ),
    ]
    if not classes:
        return "\n\n\n".join([*pieces, _ESTIMATE.format(name=next(iter(outputs)))]) + "\n"
    labels, thresholds = [classes[k] for k in model.order], list(map(float, model.thresholds))
    pieces += [
        _PROBABILITIES.format(classes=classes),
        _BY_THRESHOLDS.format(labels=labels, thresholds=thresholds) if labels else _MOST_PROBABLE,
    ]
    return "\n\n\n".join(pieces) + "\n"


def _definition(function: Function) -> str:
    parameters = "abc"[: len(function.takes)]
    body = meaning_of(function)(PythonMaths(), *map(Source, parameters))
    return f"def _{function.name}({', '.join(parameters)}):\n    return {body}"


def _readers(rules: Rules) -> str:
    lines = []
    for column, own in rules.columns:
        if isinstance(column, CategoryColumn):
            levels = column.positions, column.twins, ""
        else:
            levels = {}, (), column.unit
        listed = "".join(f"        {tuple(rule)!r},\n" for rule in own)
        known = ", ".join(map(repr, (column.missing, *levels)))
        lines.append(f"    {column.name!r}: ({known}, [\n{listed}    ]),\n")
    return _READERS.format(
        columns="".join(lines),
        needs_a_value=rules.needs_a_value,
        nothing=NOTHING_MEASURED,
        separator=SEPARATOR,
    )


def _reading(feature: Feature) -> str:
    column, known = feature.column, "0.0"
    cell = f"cells[{column.name!r}]"
    if feature.kind == "among":
        known = f"float({cell} in {feature.positions!r})"
    elif feature.kind == "value" and isinstance(column, NumberColumn):
        known = "min(max({}, {!r}), {!r})".format(cell, *column.bounds)
    return f"{feature.fill!r} if math.isnan({cell}) else {known}"
