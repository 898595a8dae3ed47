"""A formula model as one SQL query. Whatever the user wrote enters it quoted."""

from collections.abc import Iterable, Sequence
from itertools import chain

from evomed import EvomedError
from evomed_learn.export.calculation import Calculation
from evomed_learn.export.protection import span_of, without_needless_protection
from evomed_learn.export.sql_cells import note, read_cell, refusals
from evomed_learn.export.sql_dialects import find_dialect
from evomed_learn.export.sql_maths import SqlMaths, Term, cases, form, literal
from evomed_learn.export.sql_steps import Steps
from evomed_learn.export.text import allowed_values
from evomed_plugins.expressions import Constant, Function, Leaf, fold, inputs_of

# Stands for infinity, which most databases lack.
HUGE = 1e308


def sql_query(
    calculation: Calculation,
    about: Iterable[str] = (),
    table: str = "patients",
    keep: Sequence[str] = (),
    dialect: str = "sqlite",
) -> str:
    """`about` has the header's first lines."""
    steps, rules = Steps(find_dialect(dialect)), calculation.rules
    steps.begin("cells", "Read each cell, whatever its type, as a number or a level.")
    carried = {name: steps.named(steps.source(name), f"{name}_kept") for name in keep}
    cells = {column.name: read_cell(steps, column) for column, _ in rules.columns}
    if not (carried or cells):
        steps.named(literal(1))
    steps.begin("inputs", "Fill in missing values, and hold numbers to their ranges.")
    values, spans, flags = {}, {}, {}
    for index in calculation.inputs:
        feature = calculation.features[index]
        cell, spans[index] = cells[feature.column.name], span_of(feature)
        levels = [feature.column.categories[n] for n in feature.positions]
        term = cell.feature_value(SqlMaths(), feature, levels)
        values[index] = term if feature.averaged else steps.named(term, feature.name)
        if feature.kind == "missing":
            flags[values[index] > 0.5] = cell.is_absent(feature)

    def call(function: Function, *arguments: Term) -> Term:
        """Asks whether a value is missing, where the model compares a flag."""
        return flags.get(made := steps.call(function, *arguments), made)

    def leaf(node: Leaf) -> Term:
        if isinstance(node, Constant):
            return literal(node.value if isinstance(node.value, bool) else float(node.value))
        term, offset = values[node.index], float(node.offset)
        term = term - offset if offset > 0 else term + -offset if offset else term
        return term if node.weight == 1 else literal(float(node.weight)) * term

    steps.begin("model", "The model.")
    scores = [score.index for score in calculation.scores]
    read = {*scores, *inputs_of(*(value for _, value in calculation.steps))}
    for index, (word, value) in enumerate(calculation.steps, len(calculation.features)):
        value, spans[index] = without_needless_protection(value, spans)
        term = fold(value, leaf, call)
        # What nothing else reads is computed with the results.
        values[index] = steps.named(term, word, spread=index in scores) if index in read else term
    steps.begin("checks", "Which rows training supports, and what is noted about them.")
    tests = refusals(steps, rules, cells) + [form("ABS({})", values[n]) > HUGE for n in scores]
    supported = steps.named(cases(((test, 0) for test in tests), 1), "supported", spread=True)
    results = {name: values[each.index] for name, each in calculation.outputs.items()}
    if calculation.classes:
        results = {"prediction": _label(calculation, values), **results}
    results = {name: cases([(supported.among([1]), each)]) for name, each in results.items()}
    results["note"] = note(steps, rules, cells)
    if clash := carried.keys() & results.keys():
        raise EvomedError(f"cannot keep the column {clash.pop()!r}: a result has that name")
    header = [
        *about,
        *[f"Here {calculation.summary}."] * bool(calculation.summary),
        f"For {steps.dialect.title}. A row that training cannot support gets NULL, and a note.",
        *(f"  {column.name}: {allowed_values(column)}" for column, _ in rules.columns),
    ]
    return "".join(map(_comment, header)) + steps.query(table, carried | results)


def _comment(line: str) -> str:
    """No sign in a name can end the line."""
    return "-- " + "".join(sign if sign.isprintable() else " " for sign in line) + "\n"


def _label(calculation: Calculation, values: dict[int, Term]) -> Term:
    def label(value: object) -> Term:
        return Term(str(value).upper()) if isinstance(value, bool) else literal(value)

    if cut := calculation.cut:
        below = (values[cut.value.index] < each for each in cut.thresholds)
        return cases(zip(below, map(label, cut.labels), strict=False), label(cut.labels[-1]))
    probabilities = [values[each.index] for each in calculation.outputs.values()]
    highest = form(f"GREATEST({', '.join('{}' for _ in probabilities)})", *probabilities)
    pairs = zip(probabilities, map(label, calculation.classes), strict=True)
    return form(
        "CASE {}" + " WHEN {} THEN {}" * len(probabilities) + " END", highest, *chain(*pairs)
    )
