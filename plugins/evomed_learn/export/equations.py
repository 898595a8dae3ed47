"""A formula model as equations that fit a page, in any notation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evomed_learn.export.source_maths import meaning_of
from evomed_learn.export.text import filled
from evomed_learn.export.typeset_maths import WORD, Notation, Piece, TypesetMaths
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.columns import NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import (
    PRODUCT,
    Constant,
    Expression,
    Function,
    Leaf,
    fold,
    functions_of,
    if_,
    terms_of,
)

# A part that would make a term wider or higher than this gets a name and an equation of its own.
WIDEST, HIGHEST = 64, 4
NOT_WORTH_A_NAME = 8

# Meanings that repeat an argument would grow exponentially if nested. These functions are
# written in short, and defined once under the formula.
_SHORT: dict[str, Callable[..., Piece]] = {
    "div": lambda m, a, b: m.form("fraction", a, b),
    "pow": lambda m, a, b: m.form("power", m.abs(a), b),
    "square": lambda m, a: m.form("power", a.within(WORD), m.piece(2)),
    "log": lambda m, a: m.form("beside", m.words("ln", "function"), m.abs(a)),
    "exp": lambda m, a: m.call("exp", a),
    "sign": lambda m, a: m.call("sign", a),
    "min": lambda m, a, b: m.call("min", a, b),
    "max": lambda m, a, b: m.call("max", a, b),
}
_PROTECTED = ("div", "pow", "log", "exp")


class Equation(NamedTuple):
    """The right side comes a term a line."""

    left: str
    right: list[str]


class Equations(NamedTuple):
    """A whole model.

    Attributes
    ----------
    guards : for each protected function, its short form, what it stands for, and that one's parts
    missing : each column, and what a missing value in it counts as
    """

    formulas: list[Equation]
    decision: list[Equation]
    guards: list[list[Equation]]
    missing: list[Equation]
    has_indicators: bool


def equations(model: Formulas, schema: Schema, classes: list[Any], notation: Notation) -> Equations:
    m, features = TypesetMaths(notation), schema.features
    labels = classes if len(model.expressions) > 1 else [None]
    scores = [m.symbol("score", label) for label in labels]
    typesetter = _Typesetter(m, features)
    for score, expression in zip(scores, model.printed, strict=True):
        typesetter.add(score, expression)
    used = functions_of(*model.printed)
    missing = [_equation(typesetter.piece(part), m.piece(value)) for part, value in model.averages]
    for column, said in filled(model.inputs, schema, bool(missing)).items():
        value = m.piece(float(said)) if isinstance(column, NumberColumn) else m.words(said)
        missing.append(_equation(m.words(column.name), value))
    return Equations(
        typesetter.equations,
        _outputs(m, model, classes) if model.link else _decision(m, model, scores, classes),
        [_guard(notation, f) for f in used if f.meaning and f.name in _PROTECTED],
        missing,
        typesetter.has_indicators,
    )


def _equation(left: Piece, *right: Piece) -> Equation:
    return Equation(left.text, [each.text for each in right])


@dataclass
class _Typesetter:
    m: TypesetMaths
    features: list[Feature]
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
        feature = self.features[node.index]
        made = self.m.words(feature.name, "name")
        if feature.is_indicator:
            made = self._indicator(made)
        if node.offset:
            made -= node.offset
        return made if node.weight == 1 else self.m.piece(node.weight) * made

    def _indicator(self, statement: Piece) -> Piece:
        self.has_indicators = True
        return self.m.form("indicator", statement, binding=WORD)

    def _apply(self, function: Function, *given: Piece) -> Piece:
        arguments = list(given)
        while True:
            if function is if_ and arguments[2] == self.m.piece(0):
                made: Piece = arguments[1] * self._indicator(arguments[0])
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


class _OfScore(_Typesetter):
    """For expressions whose one input is the score."""

    def _leaf(self, node: Leaf) -> Piece:
        if isinstance(node, Constant):
            return self.m.piece(node.value)
        score = self.m.symbol("score")
        return score if node.weight == 1 else self.m.piece(node.weight) * score


@dataclass(frozen=True)
class _NamingMaths(TypesetMaths):
    """Gives each choice a letter, so that a definition has no cases within cases."""

    parts: list[Equation] = field(default_factory=list)

    def where(self, condition: Piece, a: Any, b: Any) -> Piece:
        name = self.symbol("uvw"[len(self.parts)])
        self.parts.append(_equation(name, super().where(condition, a, b)))
        return name


def _guard(notation: Notation, function: Function) -> list[Equation]:
    m = _NamingMaths(notation)
    letters = [m.symbol(letter) for letter in "ab"[: len(function.takes)]]
    meant = meaning_of(function)(m, *letters)
    return [_equation(_SHORT[function.name](m, *letters), meant), *m.parts]


def _outputs(m: TypesetMaths, model: Formulas, classes: list[Any]) -> list[Equation]:
    typesetter = _OfScore(m, [])
    outputs = [
        _equation(m.words(name.replace("_", " of ", 1)), typesetter.piece(expression))
        for name, expression in model.whole_outputs(classes).items()
        if name != "score"
    ]
    return outputs + typesetter.equations


def _decision(
    m: TypesetMaths, model: Formulas, scores: list[Piece], classes: list[Any]
) -> list[Equation]:
    if model.calibration is None:
        return []
    rule = m.words("the most probable class")
    if model.order:
        lowest, *others = (m.words(classes[number]) for number in model.order)
        steps = [
            (c, scores[0] >= float(f"{t:.6g}"))
            for c, t in zip(others, model.thresholds, strict=True)
        ]
        rule = m.cases(steps[::-1], lowest)
    probabilities = _probabilities(m, model.calibration, scores, classes)
    return [*probabilities, _equation(m.words("prediction"), rule)]


def _probabilities(
    m: TypesetMaths, calibration: Calibration, scores: list[Piece], classes: list[Any]
) -> list[Equation]:
    def probability(label: Piece, numerator: Piece, denominator: Piece) -> Equation:
        left = m.form("of", m.symbol("P"), label.bracketed())
        return _equation(left, m.form("fraction", numerator, denominator))

    def of_class(name: str, label: Piece) -> Piece:
        return m.form("below", m.symbol(name), label)

    lines, k, j = [], m.symbol("k"), m.symbol("j")
    if calibration.bounds:
        low, high = map(m.piece, calibration.bounds)
        short, whole = (of_class(n, k) if scores[1:] else m.symbol(n) for n in ("s", "score"))
        lines.append(_equation(short, m.call("min", m.call("max", whole, low), high)))
        scores = [m.symbol("s", label) for label in classes] if scores[1:] else [short]
    logits = [
        [m.piece(intercept)] * bool(intercept)
        + [s if w == 1 else m.piece(w) * s for w, s in zip(row, scores, strict=True) if w]
        for intercept, row in zip(calibration.intercepts, calibration.slopes, strict=True)
    ]
    if len(classes) == 2 and [] in logits:
        other = 1 - logits.index([])
        first, *later = logits[other] or [m.piece(0)]
        logit = sum(later, first)
        return [
            *lines,
            probability(m.words(classes[other]), m.piece(1), m.piece(1) + m.exp(-logit)),
        ]
    letter = "score"
    if calibration.bounds or [[x.text for x in z] for z in logits] != [[s.text] for s in scores]:
        letter = "z"
        for label, terms in zip(classes, logits, strict=True):
            first, *later = terms or [m.piece(0)]
            lines.append(_equation(m.symbol("z", label), first, *map(m.signed, later)))
    total = m.form("sum", j, m.exp(of_class(letter, j)))
    return [*lines, probability(k, m.exp(of_class(letter, k)), total)]
