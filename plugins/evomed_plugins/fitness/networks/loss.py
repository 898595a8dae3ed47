"""The fitness plugin that trains each tree's network and reports its loss."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from evomed import Algorithm, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.engine.threads import in_threads
from evomed_plugins.fitness.data import DataFitness
from evomed_plugins.fitness.networks.training import Settings, Workspace, train_networks
from evomed_plugins.fitness.rows import Rows
from evomed_plugins.representations.networks.activations import ACTIVATIONS
from evomed_plugins.representations.networks.network import Network, Neuron, Scale
from evomed_plugins.representations.networks.wiring import Wirings, wire
from evomed_plugins.representations.trees.plugin import Trees
from evomed_plugins.scaling import moments

SECONDS_PER_BLOCK = 2e-5
WEIGHT_DIGITS = 5


@dataclass(frozen=True, eq=False)
class NetworkLoss(DataFitness):
    """Train the network of each tree over `network_primitives`; its cost is its loss a row.

    The loss is the cross-entropy for classes, and half the logarithm of the relative squared
    error for a number. Both are negative log-likelihoods, so the penalties mean the same in
    both. Inputs and target are standardised here. Trees with the same wiring cost the same,
    which `Cached` makes use of.

    Parameters
    ----------
    X, y, sample_weight
        An estimator supplies these and `n_classes`, so leave them out there.
    n_classes : int
        With 2 or more, y holds class numbers from 0. With 0 it is a number to estimate.
    epochs : int
        The most passes over the rows for one network.
    ridge : float
        Half of this times the sum of squared weights is added to the rows' total loss.
    size_penalty : float
        This is added to that total for each weight and bias. An input that feeds the outputs
        directly counts a quarter. Beyond 25 inputs, a connection from one counts for more.
    seed : int
        For first weights.
    dear : bool
        Whether to spread networks through the run's `map` plugin instead of over threads.
    """

    n_classes: int = 0
    epochs: int = 100
    ridge: float = 1.0
    size_penalty: float = 3.0
    seed: int = 0
    dear: bool = field(default=False, compare=False)
    validation: "NetworkLoss | None" = field(default=None, repr=False)
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    def __post_init__(self) -> None:
        if self.n_classes != 0:
            check_number("n_classes, if not 0,", self.n_classes, 2, whole=True)
        check_number("epochs", self.epochs, 1, 2**31, whole=True)
        check_number("ridge", self.ridge, 0, 1e9)
        check_number("size_penalty", self.size_penalty, 0, 1e9)
        check_number("seed", self.seed, 0, 2**63 - 1, whole=True)

    def judged_on(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A fitness that trains as this one does, and reports the loss on other rows."""
        return replace(self, validation=NetworkLoss(X, y, sample_weight, self.n_classes))

    @hookimpl
    def evomed_evaluate(self, genes: Array, algorithm: Algorithm) -> Array:
        wirings = self._wire(algorithm.representation, genes)
        losses, sizes = np.empty(len(genes)), np.empty(len(genes))
        given = self._blocks, self._validation_blocks, np.empty(0), self._settings

        def work(rows: slice) -> None:
            space, starts = self._workspace(wirings), wirings.starts[rows.start :]
            train_networks(wirings.codes, starts, *given, space, losses[rows], sizes[rows])

        in_threads(work, len(genes), algorithm.n_jobs, len(self._blocks) * SECONDS_PER_BLOCK)
        return losses + self.size_penalty * sizes / self._settings.n_rows

    def cache_keys(self, genes: Array, algorithm: Algorithm) -> list[bytes]:
        return self._wire(algorithm.representation, genes).as_bytes()

    def network(self, trees: Trees, genes: Array) -> Network:
        """One row of genes as the trained network whose cost the search saw."""
        wirings = self._wire(trees, genes[None])
        units = list(wirings.units(0))
        n_inputs, names = self.data[0].shape[1], list(ACTIVATIONS)
        inputs = sorted({each for _, sources in units for each in sources if each < n_inputs})
        nodes = [*inputs, *range(n_inputs, n_inputs + len(units))]
        *hidden, output = (
            Neuron(names[number], 0.0, tuple(map(nodes.index, sources)), (0.0,) * len(sources))
            for number, sources in units
        )
        scales = tuple(self._scales[i] for i in inputs)
        outputs = (output,) * self._settings.n_outputs
        untrained = Network(tuple(inputs), scales, tuple(hidden), outputs, self._target)
        return self._trained(untrained, wirings, self._blocks, [])

    def refine(self, network: Network) -> Network:
        """A network trained further, on this fitness's rows."""
        X = self.data[0][:, list(network.inputs)]
        blocks = self._lay_out(X, network.scales, network.target)
        codes = [len(network.hidden)]
        for each in (*network.hidden, network.outputs[0]):
            codes += [list(ACTIVATIONS).index(each.activation), len(each.sources), *each.sources]
        wirings = Wirings(np.array(codes, np.int32), np.array([0, len(codes)]))
        return self._trained(network, wirings, blocks, network.parameters)

    def _trained(
        self, network: Network, one: Wirings, blocks: Array, first: list[float]
    ) -> Network:
        space = self._workspace(one)
        given = blocks, blocks[:0], np.array(first, np.float64), self._settings
        train_networks(one.codes, one.starts, *given, space, np.empty(1), np.empty(1))
        found = (float(f"{each:.{WEIGHT_DIGITS}g}") for each in space.edges["weight"])
        neurons = tuple(
            Neuron(n.activation, next(found), n.sources, tuple(next(found) for _ in n.sources))
            for n in network.neurons
        )
        hidden, outputs = neurons[: len(network.hidden)], neurons[len(network.hidden) :]
        return Network(network.inputs, network.scales, hidden, outputs, network.target)

    def _wire(self, trees: Trees, genes: Array) -> Wirings:
        if (n_inputs := len(trees.primitives.arguments)) != self.data[0].shape[1]:
            raise EvomedError(
                f"the primitive set has {n_inputs} inputs, "
                f"but X has {self.data[0].shape[1]} columns"
            )
        return wire(trees, genes)

    def _workspace(self, wirings: Wirings) -> Workspace:
        return Workspace.for_networks(int(np.diff(wirings.starts).max()), self._settings.n_outputs)

    def _lay_out(self, X: Array, scales: tuple[Scale, ...], target: Scale | None) -> Array:
        _, y, weights = self.data
        if self.n_classes and not np.isin(y, np.arange(self.n_classes)).all():
            raise EvomedError(f"NetworkLoss needs class numbers from 0 to {self.n_classes - 1}")
        if X.shape[1] != len(scales):
            raise EvomedError(f"the validation rows have {X.shape[1]} columns, not {len(scales)}")
        standardised = X - [scale.offset for scale in scales]
        standardised /= [scale.unit for scale in scales]
        with np.errstate(over="ignore"):
            targets = (y - target.offset) / target.unit if target else y
            return Rows(standardised, targets, weights).blocks

    @cached_property
    def _settings(self) -> Settings:
        n_classes, n_rows = int(self.n_classes), float(self.data[2].sum())
        training = int(self.epochs), float(self.ridge), int(self.seed)
        return Settings(n_classes, n_classes if n_classes > 2 else 1, n_rows, *training)

    @cached_property
    def _scales(self) -> tuple[Scale, ...]:
        return _scales_of(self.data[0], self.data[2])

    @cached_property
    def _target(self) -> Scale | None:
        return None if self.n_classes else _scales_of(self.data[1][:, None], self.data[2])[0]

    @cached_property
    def _blocks(self) -> Array:
        return self._lay_out(self.data[0], self._scales, self._target)

    @cached_property
    def _validation_blocks(self) -> Array:
        if self.validation is None:
            return self._blocks[:0]
        return self.validation._lay_out(self.validation.data[0], self._scales, self._target)


def _scales_of(X: Array, weights: Array) -> tuple[Scale, ...]:
    """The means and standard deviations, rounded to read well."""
    means, deviations = (each.tolist() for each in moments(X, weights))
    units = (float(f"{each:.3g}") for each in deviations)
    return tuple(
        Scale(round(mean, 2 - math.floor(math.log10(unit))), unit) if unit else Scale(mean)
        for mean, unit in zip(means, units, strict=True)
    )
