from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import evomed_plugins as parts
from evomed import EvomedError
from evomed_plugins.fitness.squared_error import ScaledSquaredError

TREES = parts.Trees(parts.primitive_set(2))
RNG = np.random.default_rng(0)
X = RNG.normal(0.5, 0.7, (300, 2)).round(1)
Y = 1.0 * (X[:, 0] + RNG.normal(0, 0.5, 300) > 0.8)
WEIGHTS = RNG.integers(0, 4, 300)
KINDS = [
    parts.MeanSquaredError,
    parts.ClippedSquaredError,
    ScaledSquaredError,
    parts.RSquared,
    parts.RocAuc,
    parts.MisclassificationRate,
    parts.SensitivitySpecificity,
]


def cost(fitness, text="a"):
    """The compiled cost, after checking it against the float64 one."""
    genes = TREES.encode([parts.to_tree(TREES, parts.parse_formula(text, "ab"))])
    (found,) = fitness.evomed_evaluate(genes, None, SimpleNamespace(representation=TREES, n_jobs=1))
    assert fitness.exact_cost(TREES, genes[0]) == pytest.approx(found, rel=1e-5)
    return pytest.approx(found, rel=1e-5)


def test_clipped_squared_error_by_hand():
    fitness = parts.ClippedSquaredError([[-3, 0], [4, 0], [12, 0], [15, 0]], [0, 10, 10, 0])
    assert cost(fitness) == (3 + 36 + 2 + (100 + 5)) / 4


def test_measures_against_scikit_learn():
    data, a = (X, Y, WEIGHTS), X[:, 0]
    assert cost(parts.MeanSquaredError(*data)) == metrics.mean_squared_error(
        Y, a, sample_weight=WEIGHTS
    )
    assert cost(parts.RSquared(*data)) == -metrics.r2_score(Y, a, sample_weight=WEIGHTS)
    assert cost(parts.RocAuc(*data)) == -metrics.roc_auc_score(Y, a, sample_weight=WEIGHTS)
    r2 = metrics.r2_score(Y, 2 * a - a * X[:, 1])
    assert cost(parts.AdjustedRSquared(X, Y), "2*a - a*b") == (1 - r2) * 299 / 297 - 1
    line = np.polyval(np.polyfit(a, Y, 1), a)
    assert cost(ScaledSquaredError(X, Y), "1000 - 3*a") == metrics.mean_squared_error(Y, line)
    assert cost(ScaledSquaredError(X, Y), "7") == Y.var()


def test_counting_measures_by_hand():
    data = [[x, 0] for x in (0.1, 0.2, 0.3, 0.9, 0.6, 0.7)], [0, 0, 0, 0, 1, 1]
    assert cost(parts.MisclassificationRate(*data)) == 1 / 6
    assert cost(parts.SensitivitySpecificity(*data)) == -3 / 4


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_of_two_is_a_repeated_row(kind):
    repeated = kind(X.repeat(WEIGHTS, axis=0), Y.repeat(WEIGHTS))
    assert cost(kind(X, Y, WEIGHTS)) == cost(repeated).expected


@pytest.mark.parametrize("kind", KINDS)
def test_an_overflow_is_the_worst_cost(kind):
    assert cost(kind(X, Y), "1e200 * exp(a) * 1e200") == np.inf


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999))
def test_thresholds_are_as_good_as_any_on_the_grid(seed):
    rng = np.random.default_rng(seed)
    y = np.append([0, 50, 100], rng.choice([0, 50, 100], 40, p=[0.7, 0.2, 0.1]))
    outputs, weights = y + rng.normal(0, 30, len(y)), rng.uniform(0.5, 2, len(y))

    def recalls(low, high):
        predicted = 50 * (outputs >= low) + 50 * (outputs >= high)
        return sum(np.average(predicted == y, weights=weights * (y == k)) for k in (0, 50, 100))

    low, high = parts.range_thresholds(outputs[None], y, weights)[0]
    grid = np.arange(1, 101) * 50 / 101
    rivals = [*(recalls(t, high) for t in grid), *(recalls(low, t + 50) for t in grid)]
    assert recalls(low, high) == pytest.approx(max(rivals))


def test_a_tie_gives_its_middle():
    found = parts.range_thresholds(np.array([[20.0, 40.0]]), np.array([0, 100]), np.ones(2))
    assert found.item() == pytest.approx(30, abs=1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((), "needs the data"),
        ((X, Y[:5]), "shape"),
        ((X * np.nan, Y), "finite"),
        ((X[:, :1], Y), "2 inputs"),
        ((X, Y, -WEIGHTS), "weight"),
    ],
)
def test_bad_data_is_refused(data, message):
    with pytest.raises(EvomedError, match=message):
        cost(parts.MeanSquaredError(*data))
