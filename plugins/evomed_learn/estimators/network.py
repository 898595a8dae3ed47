"""Neural networks designed by self-configuring GP."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils.validation import check_is_fitted

from evomed_learn.estimators.base import EvolvedClassifier, EvolvedEstimator, EvolvedRegressor
from evomed_learn.estimators.network_search import (
    MAX_DEPTH,
    MAX_LENGTH,
    NetworkSearch,
    compile_networks,
    networks_for,
)
from evomed_learn.estimators.search import Search
from evomed_learn.export.network_text import network_dot, network_text, positive_last
from evomed_learn.tables.training import Training
from evomed_plugins.fitness.networks.loss import NetworkLoss
from evomed_plugins.representations.networks.network import Network

# The default budget, in networks × rows × outputs, and its bounds in networks.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 4e7, 1000, 20_000


class _NetworkEstimator(EvolvedEstimator):
    model_: Network

    def __init__(
        self,
        *,
        population_size: int = 100,
        activations: Sequence[str] | None = None,
        max_depth: int = MAX_DEPTH,
        max_length: int = MAX_LENGTH,
        epochs: int = NetworkLoss.epochs,
        ridge: float = NetworkLoss.ridge,
        size_penalty: float = NetworkLoss.size_penalty,
        validation_fraction: float = NetworkSearch.validation_fraction,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        categorical: Any = None,
        missing_values: Any = None,
        plugins: Sequence[object] | None = None,
        checkpoint: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.population_size = population_size
        self.activations = activations
        self.max_depth = max_depth
        self.max_length = max_length
        self.epochs = epochs
        self.ridge = ridge
        self.size_penalty = size_penalty
        self.validation_fraction = validation_fraction
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.categorical = categorical
        self.missing_values = missing_values
        self.plugins = plugins
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _search(self, training: Training, search: Search) -> Network:
        loss = NetworkLoss(epochs=self.epochs, ridge=self.ridge, size_penalty=self.size_penalty)
        shape = self.activations, self.max_depth, self.max_length
        method = NetworkSearch(*shape, self.validation_fraction, loss, self.plugins or ())
        return method.evolve(training, search)

    def _default_evaluations(self, training: Training) -> int:
        return networks_for(WORK, training, MIN_EVALUATIONS, MAX_EVALUATIONS)

    def _compile(self) -> None:
        compile_networks()

    @property
    def unused_columns_(self) -> list[str]:
        """The columns that the network does without."""
        used = set(self.used_columns_)
        return [name for name in self.preparation_.names if name not in used]

    @property
    def n_hidden_(self) -> int:
        return len(self.model_.hidden)

    @property
    def n_connections_(self) -> int:
        return self.model_.n_connections

    def describe(self) -> str:
        """The network's equations, and the columns that it does without."""
        return network_text(*self._parts(), self.preparation_)

    def to_dot(self) -> str:
        """A drawing of the network, in Graphviz's language."""
        return network_dot(*self._parts(), self.preparation_.feature_names)

    def _parts(self) -> tuple[Network, list[Any]]:
        check_is_fitted(self)
        classes = self.classes_.tolist() if hasattr(self, "classes_") else []
        return positive_last(self.model_, classes, getattr(self, "positive_class_", None))


class NetworkRegressor(_NetworkEstimator, EvolvedRegressor):
    """A small neural network that estimates a number. See `NetworkClassifier` for its settings."""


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
    categorical : list of columns, optional
        Columns whose numbers are codes.
    missing_values : dict, optional
        By column, a value or a list of values that stand for a blank.
    plugins : list, optional
        Each replaces the default that owns the same role, or is added. A fitness must be a
        `NetworkLoss`, and replaces `epochs`, `ridge` and `size_penalty`.
    checkpoint : path, optional
        A journal from which the same fit resumes.
    random_state, n_jobs, verbose
        As in scikit-learn. The model does not depend on `n_jobs`.

    Attributes
    ----------
    classes_, used_columns_, unused_columns_, n_hidden_, n_connections_, n_evaluations_,
    logbook_, stop_reason_
    """

    def __init__(
        self,
        *,
        population_size: int = 100,
        activations: Sequence[str] | None = None,
        max_depth: int = MAX_DEPTH,
        max_length: int = MAX_LENGTH,
        epochs: int = NetworkLoss.epochs,
        ridge: float = NetworkLoss.ridge,
        size_penalty: float = NetworkLoss.size_penalty,
        validation_fraction: float = NetworkSearch.validation_fraction,
        pos_label: Any = None,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        categorical: Any = None,
        missing_values: Any = None,
        plugins: Sequence[object] | None = None,
        checkpoint: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            population_size=population_size,
            activations=activations,
            max_depth=max_depth,
            max_length=max_length,
            epochs=epochs,
            ridge=ridge,
            size_penalty=size_penalty,
            validation_fraction=validation_fraction,
            max_evaluations=max_evaluations,
            max_time=max_time,
            categorical=categorical,
            missing_values=missing_values,
            plugins=plugins,
            checkpoint=checkpoint,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.pos_label = pos_label
