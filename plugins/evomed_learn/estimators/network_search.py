"""Evolving one network for prepared rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import evomed
from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import check_number
from evomed.roles import expand, roles_of
from evomed_learn.estimators.search import Search, fitness_among
from evomed_learn.tables.training import Training
from evomed_plugins import Cached, Trees, ValidationChoice
from evomed_plugins.fitness.networks.loss import NetworkLoss
from evomed_plugins.operators.self_configuring import SelfConfiguring
from evomed_plugins.representations.networks.network import Network
from evomed_plugins.representations.networks.primitives import network_primitives

MAX_DEPTH, MAX_LENGTH = 12, 99


@dataclass(frozen=True)
class NetworkSearch:
    """The settings of `NetworkClassifier` that shape its search."""

    activations: Sequence[str] | None = None
    max_depth: int = MAX_DEPTH
    max_length: int = MAX_LENGTH
    validation_fraction: float = 0.0
    loss: NetworkLoss = field(default_factory=NetworkLoss)
    plugins: Sequence[object] = ()

    def evolve(self, training: Training, search: Search, stage: str = "network") -> Network:
        """Evolve a network. One that is chosen on held-out rows is trained further on all."""
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        held = training.hold_out(self.validation_fraction, search.rng("validation"))
        # A class too small to appear among the validation rows has none to spare.
        held &= not training.n_classes or len(np.unique(training.y[held])) == training.n_classes
        loss = replace(
            self._loss().on(*_rows(training.take(~held), training)),
            n_classes=training.n_classes,
            seed=int(search.rng("weights").integers(2**63)),
            dear=self._has_workers(),
        )
        primitives = network_primitives(training.X.shape[1], self.activations)
        defaults = [
            Trees(primitives, self.max_depth, self.max_length),
            *SelfConfiguring.for_trees().parts,
        ]
        given = fitness_among(self.plugins)
        recipe = evomed.override(defaults, [each for each in self.plugins if each is not given])
        if held.any():
            recipe.insert(
                0, ValidationChoice(loss.judged_on(*_rows(training.take(held), training)))
            )
        cached = replace(given, fitness=loss) if isinstance(given, Cached) else Cached(loss)
        result = search.evolve(stage, [*recipe, cached])
        network = loss.network(result.algorithm.representation, result.winner.genes[0])
        return loss.on(*_rows(training, training)).refine(network) if held.any() else network

    def refine(self, network: Network, training: Training) -> Network:
        """A network trained further, on these rows."""
        loss = replace(self._loss().on(*_rows(training, training)), n_classes=training.n_classes)
        return loss.refine(network)

    def _has_workers(self) -> bool:
        """Otherwise threads serve, which need no start and no copy of the rows."""
        given = any("map" in roles_of(plugin) for plugin in expand(self.plugins))
        return given or evomed.map_plugin().workers > 1

    def _loss(self) -> NetworkLoss:
        given = fitness_among(self.plugins) or self.loss
        if not isinstance(
            loss := given.fitness if isinstance(given, Cached) else given, NetworkLoss
        ):
            raise EvomedError(
                f"a network's fitness must train its weights, which {type(loss).__name__} does "
                "not; use NetworkLoss or a subclass"
            )
        return loss


def _rows(part: Training, whole: Training) -> tuple[Array, Array, Array]:
    """Weights average 1, since their sum says how much the rows count against the penalties."""
    return part.X, part.y, part.weights / whole.weights.mean()


def compile_networks() -> None:
    """Run a tiny search, so that compiling is over before a clock starts."""
    loss = NetworkLoss([[0.0], [1.0]], [0.0, 1.0])
    recipe = [Trees(network_primitives(1)), SelfConfiguring.for_trees(), loss]
    evomed.evolve(recipe, population_size=100, max_generations=2, seed=0)
