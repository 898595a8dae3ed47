"""Evolving one network for prepared rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from deap import gp

import evomed
from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import check_number
from evomed.roles import expand, roles_of
from evomed_learn.estimators.haste import note_haste
from evomed_learn.estimators.search import Search, fitness_among, for_classes
from evomed_learn.estimators.telling_features import telling_features
from evomed_learn.tables.training import Training
from evomed_plugins import Cached, StartFrom, Trees, ValidationChoice
from evomed_plugins.fitness.networks.loss import NetworkLoss
from evomed_plugins.operators.self_configuring import SelfConfiguring
from evomed_plugins.representations.networks.network import Network
from evomed_plugins.representations.networks.primitives import direct_network, network_primitives

MAX_DEPTH, MAX_LENGTH = 12, 99
# Up to this many rows, evaluations are so plentiful that a search needs no shortcut.
FEW_ROWS = 1000
# On more, it starts from regressions on so many of the most telling features.
STARTING_INPUTS = (8, 16, 4)
# Roughly what a row takes: to train one output on it, and to lay out one of its features.
# They serve only to divide `max_time`; keeping to it rests on the clock.
SECONDS_PER_OUTPUT, SECONDS_PER_FEATURE = 1.5e-7, 1e-7
# The search sees so few rows that this many networks would fit into the time.
NETWORKS_IN_TIME = 300
# The winner's training on all rows is left the time of this many average networks.
RESERVED_TRAININGS = 5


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
        """Evolve a network. One that has not been trained on all rows is trained further."""
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        seen = _affordable(training, search)
        held = seen.hold_out(self.validation_fraction, search.rng("validation"))
        # A class too small to appear among the validation rows has none to spare.
        held &= not seen.n_classes or len(np.unique(seen.y[held])) == seen.n_classes
        fitting = seen.take(~held) if held.any() else seen
        loss = replace(
            self._loss().on(*_rows(fitting, seen)),
            n_classes=training.n_classes,
            seed=int(search.rng("weights").integers(2**63)),
            dear=self._has_workers(),
        )
        given = fitness_among(self.plugins)
        trees = Trees(
            network_primitives(training.X.shape[1], self.activations),
            self.max_depth,
            self.max_length,
        )
        defaults = [trees, *SelfConfiguring.for_trees().parts]
        recipe = evomed.override(defaults, [each for each in self.plugins if each is not given])
        has_start = any(isinstance(each, StartFrom) for each in expand(recipe))
        if len(training.y) > FEW_ROWS and recipe[0] is trees and not has_start:
            regressions = _regressions(trees, telling_features(seen, ~held))
            recipe.append(StartFrom(regressions[: search.population_size]))
        if held.any():
            recipe.insert(0, ValidationChoice(loss.judged_on(*_rows(seen.take(held), seen))))
        cached = replace(given, fitness=loss) if isinstance(given, Cached) else Cached(loss)
        needed = RESERVED_TRAININGS * len(training.y) * _seconds_a_row(training)
        result = search.evolve(
            stage, [*recipe, cached], reserve=min(needed, search.seconds_left / 2)
        )
        network = loss.network(result.algorithm.representation, result.winner.genes[0])
        return network if fitting is training else self.refine(network, training)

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


def networks_for(work: float, training: Training, fewest: int, most: int) -> int:
    """How many networks a budget of networks × rows × pairs of classes allows."""
    each = len(training.y) * max(1, training.n_classes / 2)
    return int(np.clip(work / each, for_classes(fewest, training), most))


def _seconds_a_row(training: Training) -> float:
    return SECONDS_PER_OUTPUT * (training.n_classes if training.n_classes > 2 else 1)


def _affordable(training: Training, search: Search) -> Training:
    """The rows that the search sees: all, unless the time would then allow too few networks."""
    networks = min(NETWORKS_IN_TIME, search.max_evaluations or NETWORKS_IN_TIME)
    seconds = networks * _seconds_a_row(training) + SECONDS_PER_FEATURE * training.X.shape[1]
    count = max(FEW_ROWS, search.seconds_left / seconds)
    if count >= len(training.y):
        return training
    seen = training.sample(int(count), search.rng("sample"))
    note_haste(search, "a network is evolved on a sample of the rows, and then trained on all")
    return seen


def _regressions(trees: Trees, ranked: Array) -> list[gp.PrimitiveTree]:
    """Networks without neurons on the first few features, as far as the trees may hold them."""
    best = ranked.tolist()
    counts = dict.fromkeys(min(count, len(best)) for count in STARTING_INPUTS)
    found = (direct_network(trees.primitives, best[:count]) for count in counts)
    return [t for t in found if len(t) <= trees.max_length and t.height < trees.max_depth]


def _rows(part: Training, whole: Training) -> tuple[Array, Array, Array]:
    """Weights average 1, since their sum says how much the rows count against the penalties."""
    return part.X, part.y, part.weights / whole.weights.mean()


def compile_networks() -> None:
    """Run a tiny search, so that compiling is over before a clock starts."""
    loss = NetworkLoss([[0.0], [1.0]], [0.0, 1.0])
    recipe = [Trees(network_primitives(1)), SelfConfiguring.for_trees(), loss]
    evomed.evolve(recipe, population_size=100, max_generations=2, seed=0)
