"""A model as a Python module that needs only the standard library.

Whatever the user wrote enters the source through `repr` alone.
"""

import inspect

from evomed_learn.export.calculation import Calculation
from evomed_learn.export.source_maths import PYTHON
from evomed_learn.io import cells
from evomed_learn.preprocessing.columns import CategoryColumn
from evomed_learn.preprocessing.rules import NOTHING_MEASURED, SEPARATOR, Rules
from evomed_plugins.expressions import Input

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
    """The numbers by column, NaN for none, inf for a new level; the note; if there is a score."""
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
        values[name] = value if state == "between" else math.inf if positions and key else math.nan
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

_CALCULATE = '''def _calculate(row):
    cells, _, is_supported = _read(row)
    if not is_supported:
        return None
{steps}    scores = [{scores}]
    outputs = {{
{outputs}    }}
    return (scores, outputs, {label}) if all(map(math.isfinite, scores)) else None


def scores(row):
    return (found := _calculate(row)) and found[0]


def outputs(row):
    """All the numbers that the model gives, by name."""
{summary}    return (found := _calculate(row)) and found[1]


def predict(row):
    return (found := _calculate(row)) and found[2]'''

_PROBABILITIES = '''CLASSES = {classes!r}


def predict_proba(row):
    """The probability of each of CLASSES."""
    return (found := outputs(row)) and list(found.values())'''


def python_module(calculation: Calculation) -> str:
    program, features = PYTHON.program(calculation), calculation.features

    def name(value: Input) -> str:
        return program.names[value.index]

    label = name(next(iter(calculation.outputs.values())))
    if cut := calculation.cut:
        label = f"{cut.labels!r}[sum({name(cut.value)} >= cut for cut in {cut.thresholds!r})]"
    elif calculation.classes:
        label = "max(zip(CLASSES, outputs.values()), key=lambda pair: pair[1])[0]"
    inputs = []
    for n in calculation.inputs:
        value = PYTHON.feature_value(features[n], f"cells[{features[n].column.name!r}]")
        inputs.append(f"{program.names[n]} = {value}")
    pieces = [
        # Without its docstring.
        _HEAD + inspect.getsource(cells).partition("\n\n")[2].rstrip(),
        _readers(calculation.rules),
        *program.definitions,
        _CALCULATE.format(
            steps="".join(f"    {line}\n" for line in (*inputs, *program.steps)),
            scores=", ".join(map(name, calculation.scores)),
            outputs="".join(f"        {n!r}: {name(v)},\n" for n, v in calculation.outputs.items()),
            label=label,
            summary=f"    # {calculation.summary!r}\n" * bool(calculation.summary),
        ),
    ]
    pieces += [_PROBABILITIES.format(classes=calculation.classes)] * bool(calculation.classes)
    return "\n\n\n".join(pieces) + "\n"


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
