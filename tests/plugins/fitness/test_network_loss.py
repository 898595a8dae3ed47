import numpy as np
import pytest
from deap import gp
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.preprocessing import StandardScaler

import evomed
from evomed import EvomedError
from evomed_plugins import Cached, LocalCores, SelfConfiguring, Trees
from evomed_plugins.fitness.networks.loss import NetworkLoss
from evomed_plugins.representations.networks.activations import ACTIVATIONS
from evomed_plugins.representations.networks.primitives import network_primitives

TREES = Trees(network_primitives(3), max_depth=10)
ALL_INPUTS = "beside(x0, beside(x1, x2))"
TANH = list(ACTIVATIONS).index("tanh")


def genes_of(*texts):
    return TREES.encode(gp.PrimitiveTree.from_string(text, TREES.primitives) for text in texts)


def costs(loss, *texts):
    algorithm = evomed.Algorithm([TREES, SelfConfiguring.for_trees(), loss], 10)
    return algorithm.evaluate(genes_of(*texts), np.zeros(len(texts), np.uint64)).cost[:, 0]


def rows(n_classes, count=300, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(count, 3))
    y = Z @ [1.5, -1, 0.3] + rng.normal(size=count)
    if n_classes:
        y = np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1])
    return Z * [1, 50, 1e-3] + [0, 1000, 0], y


@pytest.mark.parametrize("n_classes", [2, 4])
def test_without_neurons_it_is_logistic_regression(n_classes):
    X, y = rows(n_classes)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    network = NetworkLoss(X, y, weights, n_classes, ridge=20).network(
        TREES, genes_of(ALL_INPUTS)[0]
    )
    Z = StandardScaler().fit(X, sample_weight=weights).transform(X)
    expected = LogisticRegression(C=1 / 20).fit(Z, y, weights).predict_proba(Z)
    np.testing.assert_allclose(network.probabilities(X), expected, atol=0.01)


def test_without_neurons_it_is_least_squares():
    X, y = rows(0)
    y = 1e6 + 100 * y
    network = NetworkLoss(X, y, ridge=0).network(TREES, genes_of(ALL_INPUTS)[0])
    np.testing.assert_allclose(network.estimate(X), LinearRegression().fit(X, y).predict(X), atol=3)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("number", range(len(ACTIVATIONS)), ids=list(ACTIVATIONS))
def test_the_compiled_loss_is_that_of_the_returned_network(number, n_classes):
    text = f"beside(x0, before(before({ALL_INPUTS}, beside({number}, {TANH})), {number}))"
    loss = NetworkLoss(*rows(n_classes), n_classes=n_classes, size_penalty=0)
    X, y = rows(n_classes, count=150, seed=1)
    network = loss.network(TREES, genes_of(text)[0])
    if n_classes:
        expected = log_loss(y, network.probabilities(X))
    else:
        expected = np.log(np.mean((network.estimate(X) - y) ** 2) / network.target.unit**2) / 2
    assert costs(loss.judged_on(X, y), text)[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_each_activation_learns_its_own_shape_through_a_layer(name):
    X = np.random.default_rng(0).normal(size=(500, 3))
    y = ACTIVATIONS[name](np, 0.3 + X[:, 0] - 0.6 * X[:, 1])[0]
    genes = genes_of(f"before(before({ALL_INPUTS}, 0), {list(ACTIVATIONS).index(name)})")[0]
    networks = (NetworkLoss(X, y, epochs=300, seed=seed).network(TREES, genes) for seed in range(8))
    assert max(r2_score(y, network.estimate(X)) for network in networks) > 0.95


def test_the_cost_holds_both_penalties():
    X, y = rows(3)
    text = f"beside(x0, before(beside(x1, x2), {TANH}))"
    loss = NetworkLoss(X, y, n_classes=3, ridge=2, size_penalty=5)
    network = loss.network(TREES, genes_of(text)[0])
    squares = sum(weight**2 for neuron in network.neurons for weight in neuron.weights)
    # The neuron's 3, each output's bias and weight for the neuron, and one direct input.
    size = 3 + 3 * 2 + 0.25
    expected = log_loss(y, network.probabilities(X)) + (squares + 5 * size) / len(y)
    assert costs(loss, text)[0] == pytest.approx(expected, abs=1e-4)


def test_among_many_inputs_each_must_earn_more():
    X, y = rows(3)
    trees = Trees(network_primitives(250))
    genes = trees.encode([gp.PrimitiveTree.from_string("beside(x0, x1)", trees.primitives)])
    wide = NetworkLoss(np.pad(X, ((0, 0), (0, 247))), y, n_classes=3, size_penalty=3)
    algorithm = evomed.Algorithm([trees, SelfConfiguring.for_trees(), wide], 10)
    narrow = costs(NetworkLoss(X, y, n_classes=3, size_penalty=3), "beside(x0, x1)")
    cost = algorithm.evaluate(genes, np.zeros(1, np.uint64)).cost[0]
    assert cost - narrow == pytest.approx(2 * np.log(10) / len(y), abs=1e-5)


def test_a_weight_of_two_is_the_row_twice():
    X, y = rows(2)
    counts = np.arange(len(y)) % 3
    repeated = NetworkLoss(X.repeat(counts, axis=0), y.repeat(counts), n_classes=2)
    texts = ALL_INPUTS, "x1", f"beside({TANH}, {TANH})"
    weighted = costs(NetworkLoss(X, y, counts, n_classes=2), *texts)
    np.testing.assert_allclose(weighted, costs(repeated, *texts), atol=1e-4)


def test_refining_moves_a_network_to_other_rows():
    X, y = rows(2)
    loss = NetworkLoss(X[:30], y[:30], n_classes=2)
    first = loss.network(TREES, genes_of(f"beside(x2, before(x1, {TANH}))")[0])
    refined = loss.on(X, y).refine(first)
    direct = loss.on(X, y).network(TREES, genes_of(f"beside(x2, before(x1, {TANH}))")[0])
    errors = [log_loss(y, each.probabilities(X)) for each in (first, refined, direct)]
    assert refined.inputs == (1, 2)
    assert errors[0] - 0.01 > errors[1] == pytest.approx(errors[2], abs=0.01)


def test_cache_threads_and_processes_change_nothing():
    def best(*plugins, n_jobs=1):
        recipe = [TREES, SelfConfiguring.for_trees(), *plugins]
        result = evomed.evolve(recipe, population_size=30, max_generations=4, seed=0, n_jobs=n_jobs)
        return result.population.cost.tolist()

    X, y = rows(0)
    expected = best(NetworkLoss(X, y))
    assert best(Cached(NetworkLoss(X, y)), n_jobs=2) == expected
    assert best(NetworkLoss(X, y, dear=True), LocalCores(2)) == expected


def test_constant_columns_and_targets():
    network = NetworkLoss(np.ones((5, 3)), [7.5] * 5).network(TREES, genes_of(ALL_INPUTS)[0])
    np.testing.assert_allclose(network.estimate(np.ones((1, 3))), 7.5, atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"X": None}, "NetworkLoss needs the data"),
        ({"X": np.ones((300, 2))}, "3 inputs, but X has 2"),
        ({"n_classes": 2}, "class numbers from 0 to 1"),
        ({"n_classes": 1}, "n_classes"),
        ({"epochs": 0}, "epochs"),
        ({"ridge": -1}, "ridge"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X, y = rows(3)
    with pytest.raises(EvomedError, match=message):
        costs(NetworkLoss(**{"X": X, "y": y} | settings), "x0")
