"""A formula model as equations that fit a page, in any notation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evomed_learn.export.protection import printed_formulas
from evomed_learn.export.text import logits_of
from evomed_learn.export.typeset_maths import WORD, Notation, Piece, TypesetMaths
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import (
    PRODUCT,
    Constant,
    Expression,
    Function,
    Input,
    Leaf,
    fold,
    if_,
    inputs_of,
    terms_of,
)

# A part that would make a term wider or higher than this gets a name and an equation of its own.
WIDEST, HIGHEST = 64, 4
NOT_WORTH_A_NAME = 8

# Meanings that repeat an argument would grow exponentially if nested. These functions are
# written in short, and their protection is stated in words.
_SHORT: dict[str, Callable[..., Piece]] = {
    **dict.fromkeys(["div", "ordinary_div"], lambda m, a, b: m.form("fraction", a, b)),
    "ordinary_pow": lambda m, a, b: m.form("power", a.within(WORD), b),
    "pow": lambda m, a, b: m.form("power", m.abs(a), b),
    "square": lambda m, a: m.form("power", a.within(WORD), m.piece(2)),
    "log": lambda m, a: m.form("beside", m.words("ln", "function"), m.abs(a)),
    "exp": lambda m, a: m.call("exp", a),
    "sign": lambda m, a: m.call("sign", a),
    "min": lambda m, a, b: m.call("min", a, b),
    "max": lambda m, a, b: m.call("max", a, b),
}


class Equation(NamedTuple):
    """The right side comes a term a line."""

    left: str
    right: list[str]


class Equations(NamedTuple):
    """A whole model. `notes` are sentences on how to read it."""

    formulas: list[Equation]
    decision: list[Equation]
    notes: list[str]


def equations(model: Formulas, schema: Schema, classes: list[Any], notation: Notation) -> Equations:
    m, features = TypesetMaths(notation), {n: schema.features[n] for n in inputs_of(*model.printed)}
    scores = [m.symbol("score", k) for k in (classes if model.expressions[1:] else [None])]
    typesetter = _Typesetter(m, {n: m.words(each.name, "name") for n, each in features.items()})
    for n in (n for n, each in features.items() if each.is_indicator):
        typesetter.inputs[n] = typesetter.indicator(typesetter.inputs[n])
    for score, expression in zip(scores, printed_formulas(model, schema), strict=True):
        typesetter.add(score, expression)
    notes = [f"Here {model.link.summary}."] if model.link else []
    if typesetter.has_indicators:
        notes.append("A statement in square brackets counts as 1 if it is true, and else as 0.")
    # The parts of the decision are numbered on from those of the formulas.
    later = _Typesetter(m, dict(enumerate(scores)), n_parts=typesetter.n_parts)
    decision = (_outputs if model.link else _decision)(later, model, classes)
    return Equations(typesetter.equations, decision, notes)


def _equation(left: Piece, *right: Piece) -> Equation:
    return Equation(left.text, [each.text for each in right])


@dataclass
class _Typesetter:
    m: TypesetMaths
    inputs: dict[int, Piece]
    equations: list[Equation] = field(default_factory=list)
    n_parts: int = 0
    has_indicators: bool = False

    def add(self, left: Piece, expression: Expression) -> None:
        place = len(self.equations)
        terms = [(s < 0, self.piece(t)) for s, t in terms_of(expression)]
        first = terms[0][1].within(PRODUCT) if terms[1:] else terms[0][1]
        later = (self.m.signed(term, minus=minus) for minus, term in terms[1:])
        self.equations.insert(place, _equation(left, first, *later))

    def piece(self, expression: Expression) -> Piece:
        return fold(expression, self._leaf, self._apply)

    def _leaf(self, node: Leaf) -> Piece:
        if isinstance(node, Constant):
            return self.m.piece(node.value)
        made = self.inputs[node.index]
        if node.offset:
            made -= node.offset
        return made if node.weight == 1 else self.m.piece(node.weight) * made

    def indicator(self, statement: Piece) -> Piece:
        self.has_indicators = True
        return self.m.form("indicator", statement, binding=WORD)

    def _apply(self, function: Function, *given: Piece) -> Piece:
        arguments = list(given)
        while True:
            if function is if_ and arguments[2] == self.m.piece(0):
                made: Piece = arguments[1] * self.indicator(arguments[0])
            elif function.meaning:
                write: Callable[..., Piece] = _SHORT.get(function.name, function.meaning)
                made = write(self.m, *arguments)
            else:
                made = self.m.call(function.name, *arguments)
            too_high = made.height > HIGHEST
            sizes = [(each.height * too_high, each.width) for each in arguments]
            largest = sizes.index(max(sizes))
            is_wide = made.width > WIDEST and arguments[largest].width > NOT_WORTH_A_NAME
            if not (too_high or is_wide):
                return made
            self.n_parts += 1
            name = self.m.symbol("t", self.n_parts)
            self.equations.append(_equation(name, arguments[largest]))
            arguments[largest] = name


def _outputs(typesetter: _Typesetter, model: Formulas, classes: list[Any]) -> list[Equation]:
    outputs = [
        _equation(typesetter.m.words(name.replace("_", " of ", 1)), typesetter.piece(expression))
        for name, expression in model.whole_outputs(classes).items()
        if name != "score"
    ]
    return outputs + typesetter.equations


def _decision(typesetter: _Typesetter, model: Formulas, classes: list[Any]) -> list[Equation]:
    if model.calibration is None:
        return []
    m, score = typesetter.m, typesetter.inputs[0]
    rule = m.words("the most probable class")
    if model.order:
        lowest, *others = (m.words(classes[number]) for number in model.order)
        reached = (score >= float(f"{each:.6g}") for each in model.thresholds)
        rule = m.cases([*zip(others, reached, strict=True)][::-1], lowest)
    left, right = _probability(typesetter, model.calibration, classes)
    probability = _equation(m.form("of", m.symbol("P"), left.bracketed()), right)
    return [*typesetter.equations, probability, _equation(m.words("prediction"), rule)]


def _probability(
    typesetter: _Typesetter, calibration: Calibration, classes: list[Any]
) -> tuple[Piece, Piece]:
    """A class, and its probability. The steps that lead to it are added to the typesetter."""
    m, logits, several = typesetter.m, logits_of(calibration), len(typesetter.inputs) > 1
    k, j = m.symbol("k"), m.symbol("j")
    if calibration.bounds:
        low, high = map(m.piece, calibration.bounds)
        short, whole = (m.symbol(name, k if several else None) for name in ("s", "score"))
        clipped = m.call("min", m.call("max", whole, low), high)
        typesetter.equations.append(_equation(short, clipped))
        typesetter.inputs = dict(enumerate(m.symbol("s", c) if several else short for c in classes))
    if len(classes) == 2 and Constant(0.0) in logits:
        other = 1 - logits.index(Constant(0.0))
        odds_against = m.exp(-typesetter.piece(logits[other]))
        return m.words(classes[other]), m.form("fraction", m.piece(1), m.piece(1) + odds_against)
    letter = "score"
    if calibration.bounds or logits != list(map(Input, range(len(classes)))):
        letter = "z"
        for label, logit in zip(classes, logits, strict=True):
            typesetter.add(m.symbol("z", label), logit)
    total = m.form("sum", j, m.exp(m.symbol(letter, j)))
    return k, m.form("fraction", m.exp(m.symbol(letter, k)), total)
