"""A formula model as one SQL query. Whatever the user wrote enters it quoted."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from evomed import EvomedError
from evomed_learn.calibration import Calibration
from evomed_learn.export.source_maths import SqlMaths, SqlSource, meaning_of
from evomed_learn.export.sql_cells import read_feature
from evomed_learn.export.sql_steps import Steps, Term, literal
from evomed_learn.formula_model import FormulaModel
from evomed_learn.tables.columns import CategoryColumn
from evomed_learn.tables.preparation import Preparation
from evomed_plugins.expressions import functions
from evomed_plugins.expressions.expression import Constant, Leaf, fold
from evomed_plugins.expressions.functions import Function

_HEAD = """-- A model evolved by evomed, for SQLite 3.35 or later.
-- A row's results are NULL if a number column holds text or the formula has no finite value.
"""


def sql_query(
    model: FormulaModel,
    preparation: Preparation,
    classes: list[Any],
    table: str = "patients",
    keep: Sequence[str] = (),
) -> str:
    steps = Steps(table)
    carried = {name: steps.column(name) for name in keep}
    scores = _scores(steps, model, preparation)
    results = {"prediction": scores[0]}
    if model.calibration:
        logits = _logits(steps, model.calibration, scores)
        highest = steps.named(_largest(steps, logits), "top")
        if model.order:
            labels = [classes[number] for number in model.order]
            results["prediction"] = steps.apply(partial(_cut, labels, model.thresholds), scores[0])
        else:
            results["prediction"] = steps.apply(partial(_choice, classes), highest, *logits)
        gaps = (_call(steps, functions.sub, logit, highest) for logit in logits)
        odds = [steps.named(_call(steps, functions.exp, gap), "odds") for gap in gaps]
        total = steps.apply(lambda *each: f"({' + '.join(each)})", *odds)
        total = steps.named(total, "total") if len(odds) > 2 else total
        for label, each in zip(classes, odds, strict=True):
            results[f"probability_{label}"] = steps.apply("({} / {})".format, each, total)
    if clash := carried.keys() & results.keys():
        raise EvomedError(f"cannot keep the column {clash.pop()!r}: a result has that name")
    return _HEAD + steps.query(carried | results)


def _call(steps: Steps, function: Function, *arguments: Term) -> Term:
    meaning = meaning_of(function)
    return steps.apply(lambda *texts: meaning(SqlMaths(), *map(SqlSource, texts)), *arguments)


def _constant(value: float) -> Term:
    return Term(literal(value if isinstance(value, bool) else float(value)))


def _scores(steps: Steps, model: FormulaModel, preparation: Preparation) -> list[Term]:
    features = preparation.features
    inputs = {index: read_feature(steps, features[index]) for index in model.inputs}

    def leaf(node: Leaf) -> Term:
        if isinstance(node, Constant):
            return _constant(node.value)
        term = inputs[node.index]
        if node.offset:
            term = _call(steps, functions.sub, term, _constant(node.offset))
        if node.weight != 1:
            term = _call(steps, functions.mul, _constant(node.weight), term)
        return term

    values = [
        steps.named(fold(expression, leaf, partial(_call, steps)), "value")
        for expression in model.expressions
    ]
    # A condition on NULL counts as false, which would hide an unreadable cell.
    numbers = [x for i, x in inputs.items() if not isinstance(features[i].column, CategoryColumn)]
    sound = steps.apply(_all_finite, *numbers, *values)
    sound = steps.named(sound, "sound") if values[1:] else sound
    checked = (steps.apply("(CASE WHEN {} THEN {} END)".format, sound, each) for each in values)
    return [steps.named(each, "score") for each in checked]


def _all_finite(*texts: str) -> str:
    if len(texts) > 100:
        # A chain of ANDs counts towards SQLite's limit on depth.
        return f"({_all_finite(*texts[::2])} AND {_all_finite(*texts[1::2])})"
    return "(" + " AND ".join(f"ABS({text}) < 1e308" for text in texts) + ")"


def _logits(steps: Steps, calibration: Calibration, scores: list[Term]) -> list[Term]:
    if bounds := calibration.bounds:
        clipped = (
            steps.apply(lambda a: functions.clip(SqlMaths(), SqlSource(a), *bounds), score)
            for score in scores
        )
        scores = [steps.named(each, "clipped") for each in clipped]
    logits = []
    for intercept, slopes in zip(calibration.intercepts, calibration.slopes, strict=True):
        # One term at least, so that a NULL score gives a NULL logit.
        used = [number for number, slope in enumerate(slopes) if slope] or [0]
        products = (f"{literal(float(slopes[number]))} * {{}}" for number in used)
        pattern = f"({' + '.join([literal(float(intercept)), *products])})"
        logit = steps.apply(pattern.format, *(scores[number] for number in used))
        logits.append(steps.named(logit, "logit"))
    return logits


def _largest(steps: Steps, terms: list[Term]) -> Term:
    if len(terms) == 1:
        return terms[0]
    return _call(steps, functions.max_, _largest(steps, terms[::2]), _largest(steps, terms[1::2]))


def _cut(labels: list[Any], thresholds: Sequence[float], score: str) -> str:
    tests = [*(f"< {literal(float(each))}" for each in thresholds), "IS NOT NULL"]
    return _first_of([f"{score} {test}" for test in tests], labels)


def _choice(labels: list[Any], highest: str, *logits: str) -> str:
    return _first_of([f"{logit} = {highest}" for logit in logits], labels)


def _first_of(conditions: list[str], labels: list[Any]) -> str:
    cases = zip(conditions, labels, strict=True)
    return f"(CASE {' '.join(f'WHEN {test} THEN {literal(label)}' for test, label in cases)} END)"
