"""A trained network outside the search: plain data, evaluated in float64."""

from itertools import chain

import numpy as np
from msgspec import Struct

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.losses import softmax
from evomed_plugins.representations.networks.activations import ACTIVATIONS

# Rows are scored in pieces that stay in the processor's cache.
ROWS_AT_ONCE = 8192


class Scale(Struct, frozen=True):
    """standardised = (value − offset) ÷ unit."""

    offset: float = 0.0
    unit: float = 1.0


class Neuron(Struct, frozen=True):
    """activation(bias + Σ weight × source). A source is a position in the network's nodes."""

    activation: str
    bias: float
    sources: tuple[int, ...]
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise EvomedError(f"this version of evomed has no activation {self.activation!r}")
        if len(self.sources) != len(self.weights):
            raise ValueError("a neuron's weights do not match its sources")


class Network(Struct, frozen=True):
    """Its nodes are the standardised `inputs`, followed by the `hidden` neurons.

    Attributes
    ----------
    inputs, scales : the columns of X that it reads, and how each is standardised
    outputs : one for a number or for the log-odds of the second of two classes; else one a class
    target : for a number, the scale in which the output gives it; None for classes
    """

    inputs: tuple[int, ...]
    scales: tuple[Scale, ...]
    hidden: tuple[Neuron, ...]
    outputs: tuple[Neuron, ...]
    target: Scale | None = None

    def __post_init__(self) -> None:
        if len(self.scales) != len(self.inputs) or not self.outputs:
            raise ValueError("a network lacks scales or outputs")
        for number, neuron in enumerate(self.neurons):
            earlier = len(self.inputs) + min(number, len(self.hidden))
            if not all(0 <= source < earlier for source in neuron.sources):
                raise ValueError("a neuron reads a node that does not come before it")

    @property
    def neurons(self) -> tuple[Neuron, ...]:
        return self.hidden + self.outputs

    @property
    def n_connections(self) -> int:
        return sum(len(neuron.sources) for neuron in self.neurons)

    @property
    def parameters(self) -> list[float]:
        """Each neuron's bias, then its weights."""
        return list(chain.from_iterable((each.bias, *each.weights) for each in self.neurons))

    def scores(self, X: Array) -> Array:
        """The outputs' values, of shape (rows, outputs)."""
        scores = np.empty((len(X), len(self.outputs)))
        with np.errstate(all="ignore"):
            for start in range(0, len(X), ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                scores[rows] = np.column_stack(self._run(X[rows]))
        if not (finite := np.isfinite(scores).all(axis=1)).all():
            raise EvomedError(
                f"the network has no finite value for data row {finite.argmin() + 1}; "
                "check that row's values and units"
            )
        return scores

    def _run(self, X: Array) -> list[Array]:
        scaled = zip(self.inputs, self.scales, strict=True)
        X = np.asarray(X)
        nodes = [(X[:, index] - scale.offset) / scale.unit for index, scale in scaled]
        for neuron in self.neurons:
            total = np.full(len(X), neuron.bias)
            for source, weight in zip(neuron.sources, neuron.weights, strict=True):
                total += weight * nodes[source]
            nodes.append(ACTIVATIONS[neuron.activation](np, total)[0])
        return nodes[-len(self.outputs) :]

    def estimate(self, X: Array) -> Array:
        if self.target is None:
            raise EvomedError("a network for classes estimates no number")
        return self.target.offset + self.target.unit * self.scores(X)[:, 0]

    def probabilities(self, X: Array) -> Array:
        """Of shape (rows, classes)."""
        if self.target is not None:
            raise EvomedError("a regression model has no probabilities")
        scores = self.scores(X)
        if len(self.outputs) == 1:
            scores = np.column_stack([np.zeros(len(X)), scores])
        return softmax(scores)

    def decide(self, X: Array) -> Array:
        return np.asarray(self.probabilities(X).argmax(axis=1))
