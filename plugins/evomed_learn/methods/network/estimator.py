"""Neural networks designed by self-configuring GP."""

from collections.abc import Sequence
from dataclasses import dataclass

from evomed_learn.methods.base import EvolvedClassifier, EvolvedEstimator, EvolvedRegressor
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.network.description import FittedNetwork
from evomed_learn.methods.network.search import (
    MAX_DEPTH,
    MAX_LENGTH,
    NetworkSearch,
    compile_networks,
    networks_for,
)
from evomed_learn.model_selection.dataset import Dataset
from evomed_plugins import NetworkLoss
from evomed_plugins.representations.networks import Network

# The default budget, in networks × rows × outputs, and its bounds in networks.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 4e7, 1000, 20_000


@dataclass(kw_only=True, eq=False, repr=False)
class _NetworkEstimator(FittedNetwork, EvolvedEstimator):
    activations: Sequence[str] | None = None
    max_depth: int = MAX_DEPTH
    max_length: int = MAX_LENGTH
    epochs: int = NetworkLoss.epochs
    ridge: float = NetworkLoss.ridge
    size_penalty: float = NetworkLoss.size_penalty
    validation_fraction: float = NetworkSearch.validation_fraction

    def evolve_model(self, dataset: Dataset, context: FitContext) -> Network:
        loss = NetworkLoss(epochs=self.epochs, ridge=self.ridge, size_penalty=self.size_penalty)
        shape = self.activations, self.max_depth, self.max_length
        method = NetworkSearch(*shape, self.validation_fraction, loss, self.plugins or ())
        return method.evolve(dataset, context)

    def _default_evaluations(self, dataset: Dataset) -> int:
        return networks_for(WORK, dataset, MIN_EVALUATIONS, MAX_EVALUATIONS)

    def _compile(self) -> None:
        compile_networks()


class NetworkRegressor(_NetworkEstimator, EvolvedRegressor):
    """A small neural network that estimates a number. See `NetworkClassifier` for its settings."""


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkClassifier(_NetworkEstimator, EvolvedClassifier):
    """A small neural network whose inputs, neurons and connections are evolved.

    Self-configuring GP breeds trees that place inputs and neurons beside or before one another.
    Each tree's weights are trained, and a network must earn its size. See docs/methods/networks.md.

    Parameters
    ----------
    population_size : int
    activations : list of names, optional
        By default all 15.
    max_depth, max_length : int
        The most levels and nodes of a tree. Half its nodes are inputs and neurons.
    epochs, ridge, size_penalty
        See `NetworkLoss`.
    validation_fraction : float
        The share of rows that is kept from the search to choose the network, which is then
        trained further on all rows. With 0, the size penalty alone guards against overfitting.
    pos_label : label, optional
        Of two classes, the one whose log-odds are printed and drawn.
    max_evaluations : int, optional
        By default 4e7 ÷ rows, less for many classes, from 1,000 to 20,000.
    max_time : float, optional
        Seconds for the whole fit.
    plugins : list, optional
        Each replaces the default that owns the same role, or is added. A fitness must be a
        `NetworkLoss`, and replaces `epochs`, `ridge` and `size_penalty`.
    categorical, missing_values, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    classes_, used_columns_, unused_columns_, n_hidden_, n_connections_, n_evaluations_,
    logbook_, stop_reason_
    """
