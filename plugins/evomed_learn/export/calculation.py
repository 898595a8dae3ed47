"""A model as a list of named values, each an expression of the features and of earlier values.

This is what the exports that compute have in common: Python, SQL and the calculator.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from evomed import EvomedError
from evomed_learn.models.calibration import ONE, Cutoff
from evomed_learn.models.ensemble import MIN_PROBABILITY, EnsembleModel, classes_served
from evomed_learn.models.formula import Formulas
from evomed_learn.outcomes.classes import Classes
from evomed_learn.preprocessing.columns import NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import (
    Apply,
    Constant,
    Expression,
    Function,
    Input,
    add_up,
    div,
    max_,
    min_,
    renumbered,
    sub,
)

# A longer sum would be nested too deeply.
MAX_SUMMANDS = 100
T = TypeVar("T")


class Cut(NamedTuple):
    """The label is the one after the last threshold that the value reaches."""

    value: Input
    thresholds: list[float]
    labels: list[Any]


class Addends(NamedTuple):
    """A sum as the calculator lists it: what it is called, and its terms with their texts."""

    name: str
    terms: list[tuple[str, Expression]]
    in_points: bool = False


@dataclass(frozen=True)
class Cell(Generic[T]):
    """A column's cell in an export's language. A new level has no value, and is not missing."""

    value: T
    is_missing: T
    has_no_value: T

    def is_absent(self, feature: Feature) -> T:
        """Whether the feature takes its fill."""
        return self.is_missing if feature.is_missing_level else self.has_no_value

    def feature_value(self, m: Any, feature: Feature, levels: Sequence[object]) -> Any:
        """In the maths `m`. `levels` are the values that the feature's categories have."""
        if feature.kind == "missing":
            known: Any = 0.0
        elif isinstance(feature.column, NumberColumn):
            low, high = map(float, feature.column.bounds)
            known = m.minimum(m.maximum(self.value, low), high)
        else:
            known = m.where(m.among(self.value, list(levels)), 1.0, 0.0) if levels else 0.0
        return m.where(self.is_absent(feature), float(feature.fill), known)


class Calculation:
    """Inputs are numbered: first the schema's features, then the `steps`.

    Attributes
    ----------
    steps : each value with a word for it, which need not be unique
    scores : the steps that must be finite for a row to get a result
    outputs : by name, the steps that are results; with `classes`, their probabilities
    cut : how the label is chosen; without it, the most probable of the classes is
    summary : what the outputs mean, if they are no plain probabilities
    """

    def __init__(
        self, model: Any, schema: Schema, classes: list[Any], cutoff: Cutoff | None = None
    ) -> None:
        self.classes, self.features, self.inputs = classes, schema.features, list(model.inputs)
        self.rules = schema.rules(model.inputs)
        self.steps: list[tuple[str, Expression]] = []
        self.scores, outputs = self._add(model)
        self.outputs = {name: self.named(name, value) for name, value in outputs.items()}
        self.summary = link.summary if (link := getattr(model, "link", None)) else ""
        self.cut = None
        if cutoff:
            labels = [classes[1 - cutoff.positive], classes[cutoff.positive]]
            self.cut = Cut([*self.outputs.values()][cutoff.positive], [cutoff.probability], labels)
        elif getattr(model, "order", ()):
            labels = [classes[number] for number in model.order]
            self.cut = Cut(self.scores[0], list(map(float, model.thresholds)), labels)

    def named(self, word: str, value: Expression) -> Input:
        if isinstance(value, Input) and value == Input(max(value.index, len(self.features))):
            # It is an earlier step already.
            return value
        self.steps.append((word, value))
        return Input(len(self.features) + len(self.steps) - 1)

    def _add(self, model: Any) -> tuple[list[Input], dict[str, Expression]]:
        """Add a model's steps, and give its scores and outputs."""
        if isinstance(model, Formulas):
            words = [f"score_{k}" for k in self.classes] if model.expressions[1:] else ["score"]
            scores = list(map(self.named, words, model.expressions))
            return scores, model.outputs(scores, self.named, self.classes)
        is_ensemble = isinstance(model, EnsembleModel)
        scores, values = self._add_ensemble(model) if is_ensemble else self._add_network(model)
        names = [f"probability_{label}" for label in self.classes] or ["prediction"]
        return scores, dict(zip(names, values, strict=True))

    def _add_network(self, network: Any) -> tuple[list[Input], list[Expression]]:
        scaled = zip(network.inputs, network.scales, strict=True)
        nodes = [self.named("z", Input(n, 1 / scale.unit, scale.offset)) for n, scale in scaled]
        for neuron in network.neurons:
            weighted = zip(neuron.weights, (nodes[n] for n in neuron.sources), strict=True)
            total = self._sum([(neuron.bias, ONE), *weighted])
            nodes.append(self.named("neuron", Apply(_activation(neuron.activation), (total,))))
        scores = nodes[-len(network.outputs) :]
        if target := network.target:
            return scores, [add_up([(target.offset, ONE), (target.unit, scores[0])])]
        return scores, Classes.of(len(self.classes)).link(scores, self.named)

    def _add_ensemble(self, model: EnsembleModel) -> tuple[list[Input], list[Expression]]:
        members = []
        for member in model.members:
            if member.external:
                kind = type(member.external.classifier).__name__
                raise EvomedError(f"cannot export the ensemble's scikit-learn member {kind}")
            members.append([self.named("member", p) for p in self._add(member.model)[1].values()])
        by_class = list(zip(*members, strict=True))
        if model.formula is None:
            sums = (self._sum(zip(model.weights, each, strict=True)) for each in by_class)
            shares = scores = [self.named("score", each) for each in sums]
        else:
            served = (by_class[k] for k in classes_served(model.n_classes, model.positive))
            scores = [self.named("score", _of(model.formula.expression, each)) for each in served]
            low, high = Constant(MIN_PROBABILITY), Constant(1 - MIN_PROBABILITY)
            shares = [
                self.named("held", Apply(min_, (Apply(max_, (s, low)), high))) for s in scores
            ]
            if model.n_classes == 2:
                shares.insert(1 - model.positive, self.named("rest", Apply(sub, (ONE, shares[0]))))
        total = self.named("total", self._sum((1, each) for each in shares))
        return scores, [Apply(div, (each, total)) for each in shares]

    def _sum(self, terms: Iterable[tuple[float, Expression]]) -> Expression:
        rest = list(terms)
        while len(rest) > MAX_SUMMANDS:
            rest[:MAX_SUMMANDS] = [(1, self.named("part", add_up(rest[:MAX_SUMMANDS])))]
        return add_up(rest)


def _of(expression: Expression, inputs: Sequence[Input]) -> Expression:
    return renumbered(expression, lambda number: inputs[number].index)


@cache
def _activation(name: str) -> Function:
    from evomed_plugins.representations.networks import ACTIVATIONS

    return Function(f"{name}_neuron", (float,), float, lambda m, x: ACTIVATIONS[name](m, x)[0])
