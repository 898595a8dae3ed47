"""A formula model in words."""

from collections.abc import Iterable, Sequence
from typing import Any

from evomed_learn.export.protection import printed_formulas
from evomed_learn.models.additive import Term
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formulas
from evomed_learn.models.links import CutPoints
from evomed_learn.preprocessing.columns import Column, NumberColumn
from evomed_learn.preprocessing.rules import stand_in
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import (
    EQUAL_WITHIN,
    MAX_EXPONENT,
    TINY,
    Apply,
    Constant,
    Expression,
    Input,
    add_up,
    format_formula,
    format_number,
    functions_of,
    if_,
    quote_name,
    write,
)

PROTECTIONS = {
    "div": f"a divisor within {TINY:g} of 0 counts as 1",
    "pow": "pow(a, b) is exp(b*log(a))",
    "log": f"log is of the absolute value, and of at least {TINY:g}",
    "exp": f"exp is of at most {MAX_EXPONENT:g} either way",
    "sqrt": "sqrt is of the absolute value",
    "eq": f"eq holds within {EQUAL_WITHIN:g}",
}


def score_names(model: Formulas, classes: list[Any]) -> list[str]:
    return [f"score[{label}]" for label in classes] if len(model.expressions) > 1 else ["score"]


def term_text(term: Term, names: list[str]) -> str:
    return ("+ " if term.coefficient > 0 else "- ") + _bracketed(term.unsigned, names)


def _bracketed(part: Expression, names: list[str]) -> str:
    text = format_formula(part, names)
    return f"({text})" if isinstance(part, Apply) and part.function is if_ else text


def formula_text(model: Formulas, schema: Schema, classes: list[Any]) -> str:
    texts = [format_formula(each, schema.feature_names) for each in model.expressions]
    if len(texts) == 1:
        return texts[0]
    return "\n".join(f"{n} = {t}" for n, t in zip(score_names(model, classes), texts, strict=True))


def describe(model: Formulas, schema: Schema, classes: list[Any]) -> str:
    formula = formula_text(model, schema, classes)
    if len(model.expressions) == 1:
        formula = f"score = {formula}"
    return "\n".join([formula, "", *rule_lines(model, schema, classes)]).rstrip()


def rule_lines(model: Formulas, schema: Schema, classes: list[Any]) -> list[str]:
    """All but the formula: the decision, the probabilities and what stands for a missing value."""
    lines = []
    if model.order:
        lowest, *others = (classes[number] for number in model.order)
        steps = [
            f"{c} from {format_number(t)}" for c, t in zip(others, model.thresholds, strict=True)
        ]
        lines.append(f"Prediction: {lowest} at low scores, {', '.join(steps)}.")
    elif classes:
        lines.append("Prediction: the most probable class.")
    lines += link_lines(model, classes)
    if model.calibration:
        lines += _calibration_lines(model.calibration, score_names(model, classes), classes)
    lines += protection_lines(model, schema)
    return [*lines, missing_line(model.inputs, schema, model.averages)]


def link_lines(model: Formulas, classes: list[Any]) -> list[str]:
    """From the score to the outputs, if the model has a link."""
    if (link := model.link) is None:
        return []
    if isinstance(link, CutPoints):
        lowest, *others = (classes[number] for number in link.order)
        cuts = zip(others, link.cuts, strict=True)
        return [
            f"Probability of a class or a higher one = 1 / (1 + exp(cut - score)); {lowest} is "
            "the lowest.",
            f"Cut points: {', '.join(f'{label} {format_number(cut)}' for label, cut in cuts)}.",
        ]
    written = {name: format_formula(e, ["score"]) for name, e in model.whole_outputs().items()}
    lines = [f"{name} = {text}" for name, text in written.items() if name != text]
    return [*lines, f"Here {link.summary}."]


def protection_lines(model: Formulas, schema: Schema) -> list[str]:
    """What a reader must know to compute the formula by hand; no line if it is all ordinary."""
    used = {function.name for function in functions_of(*printed_formulas(model, schema))}
    if "pow" in used:
        used |= {"exp", "log"}
    rules = [rule for name, rule in PROTECTIONS.items() if name in used]
    return [f"Here {'; '.join(rules)}."] if rules else []


def _filled(inputs: Sequence[int], schema: Schema, has_averages: bool) -> dict[Column, str]:
    """What a missing value counts as, but in columns whose terms have averages of their own."""
    features = [schema.features[n] for n in inputs]
    averaged = {each.column.name for each in features if each.kind == "missing" and has_averages}
    read = {
        each.column.name
        for each in features
        if each.kind == "among" or (each.kind == "value" and each.column.name not in averaged)
    }
    columns = (column for column, _ in schema.rules(inputs).columns)
    return {each: stand_in(each, features) for each in columns if each.name in read}


def allowed_values(column: Column) -> str:
    """The levels or the range that training supports."""
    if not isinstance(column, NumberColumn):
        return ", ".join(column.categories)
    low, high = format_number(column.low), format_number(column.high)
    return f"{low} {'or' if column.two_valued else 'to'} {high} {column.unit}".rstrip()


def missing_line(
    inputs: Sequence[int], schema: Schema, averages: Iterable[tuple[Expression, float]] = ()
) -> str:
    """The ranges of these features' columns and what stands for a missing value; or nothing."""
    columns = [column for column, _ in schema.rules(inputs).columns]
    ranges = [
        f"{quote_name(each.name)} {format_number(each.low)} to {format_number(each.high)}"
        for each in columns
        if isinstance(each, NumberColumn) and not (each.two_valued or each.extrapolates)
    ]
    names = schema.feature_names
    fills = [f"{_bracketed(part, names)} {format_number(value)}" for part, value in averages]
    fills += [f"{quote_name(c.name)} {v}" for c, v in _filled(inputs, schema, bool(fills)).items()]
    levels = (f for n in inputs if (f := schema.features[n]).kind == "among" and 0 < f.fill < 1)
    listed = {
        "Values are held to": ranges,
        "A missing value counts as": fills,
        "The average of a level is its share": [f"{quote_name(f.name)} {f.fill:g}" for f in levels],
    }
    return "\n".join(f"{head}: {', '.join(parts)}." for head, parts in listed.items() if parts)


def logits_of(calibration: Calibration) -> list[Expression]:
    """Each class's, with the scores as inputs."""
    found = []
    for intercept, slopes in zip(calibration.intercepts, calibration.slopes, strict=True):
        terms: list[tuple[float, Expression]] = [(w, Input(k)) for k, w in enumerate(slopes) if w]
        found.append(add_up([(1, Constant(intercept))] * bool(intercept or not terms) + terms))
    return found


def _calibration_lines(
    calibration: Calibration, scores: list[str], classes: list[Any]
) -> list[str]:
    sums, clipped = [write(each, scores, {}) for each in logits_of(calibration)], ""
    if calibration.bounds:
        low, high = map(format_number, calibration.bounds)
        clipped = f", with scores clipped to [{low}, {high}]"
    if len(sums) == 2 and "0" in sums:
        other = 1 - sums.index("0")
        return [f"Log-odds of {classes[other]}: {sums[other]}{clipped}."]
    listed = (f"  {label}: {text}" for label, text in zip(classes, sums, strict=True))
    return [f"Probabilities: the softmax of these{clipped}.", *listed]
