"""`ConstantTuning(method="lm")`, against SciPy, scikit-learn and differences."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit, minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import evomed
import evomed_plugins as ep
from evomed import EvomedError
from evomed_plugins.expressions import BUILT_IN, Constant, compute, nodes_of
from evomed_plugins.expressions.functions import as_function
from evomed_plugins.representations.formulas.conversion import to_tree

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 2, (333, 3))
A, B, C = X.T
TREES = ep.Trees(ep.primitive_set(3, BUILT_IN), max_length=25)


def tuned(fitness, formulas, trees=TREES, **options):
    """The formulas after tuning, and their costs."""
    parsed = [ep.parse_formula(f, "abc") if isinstance(f, str) else f for f in formulas]
    genes = trees.encode([to_tree(trees, each) for each in parsed])
    tuning = ep.ConstantTuning(fitness, method="lm", **{"iterations": 30} | options)
    algorithm = evomed.Algorithm([trees, ep.NSGA2(), ep.TreeMutation(), tuning])
    found = algorithm.evaluate(genes, np.zeros(len(genes), np.uint64))
    return [ep.to_expression(trees, each) for each in found.genes], found.cost[:, 0]


@pytest.mark.parametrize("function", BUILT_IN.values(), ids=BUILT_IN)
def test_each_gradient_agrees_with_differences(function):
    rng = np.random.default_rng(1)
    given = [rng.uniform(-1.4, 1.4, 50) for _ in function.takes]
    given = [a > 0 if kind is bool else a for a, kind in zip(given, function.takes, strict=True)]
    g = rng.normal(size=50)
    found = function.gradient(np, g, function(*given), *given)
    for at, kind in enumerate(function.takes):
        moved = [[*given[:at], given[at] + step, *given[at + 1 :]] for step in (1e-7, -1e-7)]
        slope = (1.0 * function(*moved[0]) - function(*moved[1])) / 2e-7 * (kind is float)
        np.testing.assert_allclose(found[at], g * slope, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    "law",
    [
        "{p}*a + b - {q}",
        "a / ({p}*b + {q})",
        "exp({p}*a) + square({q}*b - c)",
        "sin({p}*a) + cos({q}*b)",
        "log({p}*a + b) + sqrt(c + {q})",
        "pow({p}*a, {q})",
        "tan({p} - 0.5*a) + mean(b, {q}*c)",
        "max({p}*a, b) + min({q}*b, c)",
        "abs({p}*a - b) + neg({q}*c)",
        "{p}*b if a > 1.2 else {q}*c",
    ],
)
def test_the_numbers_of_a_law_are_found_through_every_function(law):
    y = compute(ep.parse_formula(law.format(p=0.8, q=1.3), "abc"), X)
    (formula,), (cost,) = tuned(ep.MeanSquaredError(X, y), [law.format(p=0.95, q=1.15)])
    assert np.mean((compute(formula, X) - y) ** 2) < 1e-8
    assert cost < 1e-8


def test_a_scaled_weighted_fit_is_as_good_as_scipys():
    weights = RNG.uniform(0.1, 3, len(X))
    y = 1e4 + 300 * np.exp(-1.7 * A) / (B + 0.4) + RNG.normal(0, 2, len(X))

    def law(_, k, shift, slope, intercept):
        return slope * np.exp(k * A) / (B + shift) + intercept

    best, _ = curve_fit(law, None, y, [-1.7, 0.4, 300, 1e4], sigma=weights**-0.5)
    fitness = ep.ScaledSquaredError(X, y, weights)
    (formula,), (cost,) = tuned(fitness, ["exp(-a) / (b + 1)"])
    assert cost == pytest.approx(np.average((law(0, *best) - y) ** 2, weights=weights), rel=3e-3)
    errors = compute(fitness.finish(formula), X) - y
    assert cost == pytest.approx(np.average(errors**2, weights=weights), rel=1e-4)


def test_log_loss_gives_logistic_regression():
    y = np.where(RNG.logistic(size=len(X)) < 3 * A - 2 * B - 1, 7, 2)
    theirs = LogisticRegression(C=np.inf).fit(X[:, :2], y).predict_proba(X[:, :2])
    (formula,), (cost,) = tuned(ep.LogLoss(X, y), ["0.1*a + 0.1*b + 0.1"])
    assert cost == pytest.approx(log_loss(y, theirs), rel=3e-3)
    assert cost == pytest.approx(log_loss(y, 1 / (1 + np.exp(-compute(formula, X)))), rel=1e-4)


def test_the_clipped_error_reaches_its_minimum():
    y = 1.0 * (RNG.logistic(size=len(X)) < 8 * (A - B))

    def loss(numbers):
        outputs = numbers[0] * A + numbers[1] * B + numbers[2]
        return np.mean((y - outputs.clip(0, 1)) ** 2 + np.abs(outputs - outputs.clip(0, 1)))

    _, (cost,) = tuned(ep.ClippedSquaredError(X, y), ["2*a + 0.5*b + 0.1"])
    assert cost == pytest.approx(minimize(loss, [0.5, -0.5, 0.5], method="Powell").fun, rel=0.03)


def test_r_squared_is_maximised():
    _, (cost,) = tuned(ep.RSquared(X, 3 * A + 2), ["2*a + 1"])
    assert cost == pytest.approx(-1)


def hill(x, half, power, top):
    return top / (1 + math.pow(abs(half / x), power))


def hill_in_python(x, half, power, top):
    return [hill][0](x, half, power, top)


@pytest.mark.parametrize("own", [hill, hill_in_python])
def test_a_users_function_is_differentiated_numerically(own):
    trees = ep.Trees(ep.primitive_set(3, ["add", own]))
    start = ep.parse_formula("a", "abc"), Constant(1.0), Constant(2.0), Constant(3.0)
    y = np.vectorize(hill)(A, 1.2, 3.1, 5.0)
    (formula,), (cost,) = tuned(
        ep.MeanSquaredError(X, y), [ep.expressions.Apply(as_function(own), start)], trees
    )
    assert cost < 1e-8
    assert [node.value for node in nodes_of(formula) if hasattr(node, "value")][1:] == (
        pytest.approx([3.1, 5.0], rel=1e-2)
    )


@pytest.mark.parametrize(
    ("formula", "allowed"),
    [
        ("a / b", False),
        ("a / (b * a)", False),
        ("a / (b + 1)", True),
        ("a / c", True),
        ("a / (c + 0.01*a)", False),
        ("1 / (a - 2.2)", True),
        ("sqrt(2.02 - a)", True),
        ("1 / (a * square(c + 0.01*a))", False),
        ("log(b)", False),
        ("sqrt(b)", True),
        ("sqrt(c)", False),
        ("sin(a + b)", False),
        ("sin(a) + b", True),
        ("cos(sin(a))", False),
    ],
)
def test_strict_tuning_discards_what_needs_protection(formula, allowed):
    rows = np.column_stack([A, B > 0.6, C - 1.2])
    fitness = ep.ScaledSquaredError(rows, A + C)
    assert np.isfinite(tuned(fitness, [formula], strict=True)[1][0]) == allowed
    assert np.isfinite(tuned(fitness, [formula], strict=True, rate=0)[1][0]) == allowed
    assert np.isfinite(tuned(fitness, [formula])[1][0])


def test_a_pole_just_beyond_the_rows_is_discarded():
    fitness = ep.ScaledSquaredError(X, A + C)
    assert A.max() < 2
    assert tuned(fitness, ["1 / (a - 2.02)"], strict=True, rate=0)[1][0] == np.inf


@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), rows=st.integers(2, 200))
def test_random_trees_have_the_cost_of_their_new_numbers(seed, rows):
    trees = ep.Trees(ep.primitive_set(3, ["add", "sub", "mul", "sin"], constants=(-2, 2)), 4, 11)
    fitness = ep.MeanSquaredError(X[:rows], (A * np.sin(B))[:rows])
    recipe = [trees, ep.InsertMutation(), ep.ConstantTuning(fitness, method="lm")]
    runs = [
        evomed.evolve([*recipe, ep.ParetoParsimony()], max_generations=3, seed=seed, n_jobs=n)
        for n in (1, 2)
    ]
    population = runs[0].population
    exact = [fitness.exact_cost(trees, genes) for genes in population.genes]
    np.testing.assert_allclose(population.cost[:, 0], exact, rtol=0.01, atol=1e-5)
    assert population.genes.tobytes() == runs[1].population.genes.tobytes()


def test_a_fitness_with_another_loss_is_refused():
    class Absolute(ep.MeanSquaredError):
        def cost(self, outputs, y, weights):
            return np.abs(outputs - y).mean(axis=1)

    with pytest.raises(EvomedError, match='not Absolute; use method="pattern"'):
        ep.ConstantTuning(Absolute(X, A), method="lm")
    with pytest.raises(EvomedError, match="no method 'LM'"):
        ep.ConstantTuning(Absolute(X, A), method="LM")
