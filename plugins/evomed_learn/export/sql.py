"""A formula model as one SQL query. Whatever the user wrote enters it quoted."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from evomed import EvomedError
from evomed_learn.export.source_maths import SqlMaths, SqlSource, meaning_of
from evomed_learn.export.sql_cells import Row, chain, read_feature, read_row
from evomed_learn.export.sql_steps import Steps, Term, literal
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import Constant, Expression, Function, Input, Leaf, fold, functions

_HEAD = """-- A model evolved by evomed, for SQLite 3.35 or later.
-- A row's results are NULL if training cannot support it, and its note says why.
"""


def sql_query(
    model: Formulas,
    schema: Schema,
    classes: list[Any],
    table: str = "patients",
    keep: Sequence[str] = (),
) -> str:
    steps = Steps(table)
    carried = {name: steps.column(name) for name in keep}
    row = read_row(steps, schema.rules(model.inputs))
    scores = _scores(steps, model, schema, row)
    results = {"prediction": scores[0]}
    if model.calibration:
        values = list(scores)

        def named(stem: str, value: Expression) -> Expression:
            values.append(steps.named(_written(steps, values, value), stem))
            return Input(len(values) - 1)

        linked = model.calibration.expressions(list(map(Input, range(len(scores)))), named)
        probabilities = [_written(steps, values, each) for each in linked]
        if model.order:
            labels = [classes[number] for number in model.order]
            results["prediction"] = steps.apply(partial(_cut, labels, model.thresholds), scores[0])
        else:
            results["prediction"] = steps.apply(partial(_most_probable, classes), *probabilities)
        results |= {f"probability_{k}": p for k, p in zip(classes, probabilities, strict=True)}
    results["note"] = row.note
    if clash := carried.keys() & results.keys():
        raise EvomedError(f"cannot keep the column {clash.pop()!r}: a result has that name")
    return _HEAD + steps.query(carried | results)


def _call(steps: Steps, function: Function, *arguments: Term) -> Term:
    meaning = meaning_of(function)
    return steps.apply(lambda *texts: meaning(SqlMaths(), *map(SqlSource, texts)), *arguments)


def _constant(value: float) -> Term:
    return Term(literal(value if isinstance(value, bool) else float(value)))


def _written(steps: Steps, inputs: Any, expression: Expression) -> Term:
    def leaf(node: Leaf) -> Term:
        if isinstance(node, Constant):
            return _constant(node.value)
        term: Term = inputs[node.index]
        if node.offset:
            term = _call(steps, functions.sub, term, _constant(node.offset))
        if node.weight != 1:
            term = _call(steps, functions.mul, _constant(node.weight), term)
        return term

    return fold(expression, leaf, partial(_call, steps))


def _scores(steps: Steps, model: Formulas, schema: Schema, row: Row) -> list[Term]:
    features = {index: schema.features[index] for index in model.inputs}
    inputs = {n: read_feature(steps, f, row.values[f.column.name]) for n, f in features.items()}
    values = [steps.named(_written(steps, inputs, each), "value") for each in model.expressions]
    sound = steps.apply(_is_sound, row.withheld, *values)
    sound = steps.named(sound, "sound") if values[1:] else sound
    checked = (steps.apply("(CASE WHEN {} THEN {} END)".format, sound, each) for each in values)
    return [steps.named(each, "score") for each in checked]


def _is_sound(withheld: str, *scores: str) -> str:
    return chain("AND", f"NOT {withheld}", *(f"ABS({score}) < 1e308" for score in scores))


def _cut(labels: list[Any], thresholds: Sequence[float], score: str) -> str:
    tests = [*(f"< {literal(float(each))}" for each in thresholds), "IS NOT NULL"]
    cases = (f"WHEN {score} {t} THEN {literal(k)}" for t, k in zip(tests, labels, strict=True))
    return f"(CASE {' '.join(cases)} END)"


def _most_probable(labels: list[Any], *probabilities: str) -> str:
    highest = f"MAX({', '.join(probabilities)})"
    cases = (f"WHEN {p} THEN {literal(k)}" for p, k in zip(probabilities, labels, strict=True))
    return f"(CASE {highest} {' '.join(cases)} END)"
