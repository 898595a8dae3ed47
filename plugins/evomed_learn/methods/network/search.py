"""Evolving one network for prepared rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from deap import gp

import evomed
from evomed import Array, EvomedError, check_number
from evomed.roles import expand
from evomed_learn.methods.context import FitContext, for_classes
from evomed_learn.methods.recipes import owner_of
from evomed_learn.model_selection.budget import Timing
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.sampling import sample
from evomed_learn.model_selection.screening import rank_features
from evomed_learn.model_selection.splits import hold_out
from evomed_plugins import (
    Cached,
    NetworkLoss,
    SelfConfiguring,
    StartFrom,
    Trees,
    ValidationChoice,
    network_primitives,
)
from evomed_plugins.representations.networks import Network, direct_network

MAX_DEPTH, MAX_LENGTH = 12, 99
# Up to this many rows, evaluations are so plentiful that a search needs no shortcut.
FEW_ROWS = 1000
# On more, it starts from regressions on so many of the features that screening ranks first.
STARTING_INPUTS = (8, 16, 4)
# The search sees so few rows that this many networks would fit into `max_time`.
NETWORKS_IN_TIME = 300
# So many random networks are timed. As long again is left for training the winner on all rows.
NETWORKS_TIMED = 5


@dataclass(frozen=True)
class NetworkSearch:
    """The settings of `NetworkClassifier` that shape its search."""

    activations: Sequence[str] | None = None
    max_depth: int = MAX_DEPTH
    max_length: int = MAX_LENGTH
    validation_fraction: float = 0.0
    loss: NetworkLoss = field(default_factory=NetworkLoss)
    plugins: Sequence[object] = ()

    def evolve(self, dataset: Dataset, context: FitContext, stage: str = "network") -> Network:
        """Evolve a network. One that has not been trained on all rows is trained further."""
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        primitives = network_primitives(dataset.X.shape[1], self.activations)
        trees = Trees(primitives, self.max_depth, self.max_length)
        defaults = [trees, *SelfConfiguring.for_trees().parts]
        timing = self._time_networks(defaults, dataset, context)
        seen = sample(dataset, timing.rows, context.rng("sample"))
        if seen is not dataset:
            context.note_short_time(
                "a network is evolved on a sample of the rows, and then trained on all"
            )
        held = hold_out(seen, self.validation_fraction, context.rng("validation"))
        # A class too small to appear among the validation rows has none to spare.
        held &= np.isin(seen.strata, seen.strata[held]).all()
        fitting = seen.take(~held) if held.any() else seen
        seed = int(context.rng("weights").integers(2**63))
        loss = self._loss_on(fitting, seen, seed=seed, dear=self._has_workers())
        given = owner_of("evaluate", self.plugins)
        recipe = evomed.override(defaults, [each for each in self.plugins if each is not given])
        has_start = any(isinstance(each, StartFrom) for each in expand(recipe))
        if len(dataset.y) > FEW_ROWS and recipe[0] is trees and not has_start:
            regressions = _regressions(trees, rank_features(seen, ~held))
            recipe.append(StartFrom(regressions[: context.population_size]))
        if held.any():
            recipe.insert(0, ValidationChoice(loss.judged_on(*_rows(seen.take(held), seen))))
        cached = replace(given, fitness=loss) if isinstance(given, Cached) else Cached(loss)
        reserve = min(timing.seconds_for(len(dataset.y)), context.budget.seconds_left / 2)
        result = context.evolve(stage, [*recipe, cached], reserve=reserve)
        network = loss.network(result.algorithm.representation, result.winner.genes[0])
        return network if fitting is dataset else self.refine(network, dataset)

    def refine(self, network: Network, dataset: Dataset) -> Network:
        """A network trained further, on these rows."""
        return self._loss_on(dataset, dataset).refine(network)

    def _time_networks(
        self, plugins: list[object], dataset: Dataset, context: FitContext
    ) -> Timing:
        def probe(count: int) -> evomed.Result:
            rows = sample(dataset, count, context.rng("sample"))
            recipe = [*plugins, self._loss_on(rows, rows)]
            return evomed.evolve(recipe, population_size=NETWORKS_TIMED, max_generations=0, seed=0)

        networks = np.clip(context.budget.evaluations_left, NETWORKS_TIMED, NETWORKS_IN_TIME)
        share = NETWORKS_TIMED / networks
        return context.budget.affordable(probe, FEW_ROWS, len(dataset.y), 1, share)

    def _has_workers(self) -> bool:
        """Otherwise threads serve, which need no start and no copy of the rows."""
        return owner_of("map", self.plugins) is not None or evomed.map_plugin().workers > 1

    def _loss_on(self, part: Dataset, whole: Dataset, **settings: Any) -> NetworkLoss:
        given = owner_of("evaluate", self.plugins) or self.loss
        loss = given.fitness if isinstance(given, Cached) else given
        if not isinstance(loss, NetworkLoss):
            raise EvomedError(
                f"a network's fitness must train its weights, which {type(loss).__name__} does "
                "not; use NetworkLoss or a subclass"
            )
        return replace(loss.on(*_rows(part, whole)), n_classes=whole.n_classes, **settings)


def networks_for(work: float, dataset: Dataset, fewest: int, most: int) -> int:
    """How many networks a budget of networks × rows × pairs of classes allows."""
    each = len(dataset.y) * max(1, dataset.n_classes / 2)
    return int(np.clip(work / each, for_classes(fewest, dataset), most))


def _regressions(trees: Trees, ranked: Array) -> list[gp.PrimitiveTree]:
    """Networks without neurons on the first few features, as far as the trees may hold them."""
    best = ranked.tolist()
    counts = dict.fromkeys(min(count, len(best)) for count in STARTING_INPUTS)
    found = (direct_network(trees.primitives, best[:count]) for count in counts)
    return [t for t in found if len(t) <= trees.max_length and t.height < trees.max_depth]


def _rows(part: Dataset, whole: Dataset) -> tuple[Array, Array, Array]:
    """Weights average 1, since their sum says how much the rows count against the penalties."""
    return part.X, part.y, part.weights / whole.weights.mean()


def compile_networks() -> None:
    """Run a tiny search, so that compiling is over before a clock starts."""
    loss = NetworkLoss([[0.0], [1.0]], [0.0, 1.0])
    recipe = [Trees(network_primitives(1)), SelfConfiguring.for_trees(), loss]
    evomed.evolve(recipe, population_size=100, max_generations=2, seed=0)
