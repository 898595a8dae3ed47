import itertools
import math
import operator

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from evomed_plugins import Trees, parse_formula, primitive_set, to_expression, to_tree
from evomed_plugins.expressions.expression import compute
from evomed_plugins.expressions.functions import BUILT_IN
from evomed_plugins.fitness.rows import Rows
from evomed_plugins.representations.trees.growth import grow_trees
from tree_helpers import breeding

ALL = Trees(primitive_set(3, BUILT_IN))


def run(text, *columns, trees=ALL):
    X = np.zeros((len(columns[0]), 3))
    X[:, : len(columns)] = np.transpose(columns)
    genes = trees.encode([to_tree(trees, parse_formula(text, "abc"))])
    return Rows(X).outputs(trees, genes)[0]


def spread(low, high):
    return np.random.default_rng(0).uniform(low, high, 100_000).astype(np.float32).astype(float)


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("exp", spread(-80, 80)),
        ("log", np.float32(10 ** spread(-8.9, 38)).astype(float)),
        ("log", spread(0.5, 2)),
        ("sqrt", spread(0, 1e30)),
        ("sin", spread(-10_000, 10_000)),
        ("cos", spread(-10_000, 10_000)),
        ("tan", spread(-100, 100)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fast_functions_are_within_1e_5_of_numpy(name, x):
    true = getattr(np, name)(x)
    assert (np.abs(run(f"{name}(a)", x) - true) / np.maximum(1, np.abs(true))).max() < 1e-5


def test_fast_power_is_within_1e_5_of_numpy():
    base, power = spread(0.01, 100), spread(-4, 4)[::-1]
    true = base**power
    assert (np.abs(run("pow(a, b)", base, power) - true) / np.maximum(1, true)).max() < 1e-5


@pytest.mark.parametrize(
    "text", ["exp(a)", "log(a)", "sqrt(a)", "sin(a)", "cos(a)", "tan(a)", "pow(a, b)", "1 / a"]
)
def test_fast_functions_are_finite_everywhere(text):
    sizes = np.append(10 ** spread(-45, 38.5), [0, np.finfo(np.float32).max])
    x = np.concatenate([sizes, -sizes])
    assert np.isfinite(run(text, x, np.roll(x, 1))).all()


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "tan"])
def test_fast_functions_keep_nan(name):
    assert np.isnan(run(f"{name}(log(a * a))", [3e38])).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b", [4, -4, -4]),
        ("(a + a) - b", [10, -8, -4]),
        ("a / (b + b)", [1.5, -4, 0]),
        ("sqrt(a)", [math.sqrt(6), 2, 0]),
        ("log(a)", [math.log(6), math.log(4), math.log(1e-9)]),
        ("pow(a, b)", [36, 1, 0]),
        ("mean(a, b)", [4, -2, 2]),
        ("sign(a)", [1, -1, 0]),
        ("1 if a > b else 2 if eq(b, 0) else 3", [1, 2, 3]),
        ("a if xor(a < 1, b < 1) and not b > 9 or b < -1 else b", [2, 0, 0]),
    ],
)
def test_worked_values(text, expected):
    a, b = [6, -4, 0], [2, 0, 4]
    np.testing.assert_allclose(run(text, a, b), expected, rtol=1e-5, atol=1e-30)
    exact = compute(parse_formula(text, "ab"), np.transpose([a, b]))
    np.testing.assert_allclose(exact, expected, atol=1e-30)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 400))
def test_the_machine_the_deap_tree_and_the_expression_agree(seed, rows):
    X = np.random.default_rng(seed).normal(size=(rows, 3)).astype(np.float32).astype(float)
    genes = breeding(ALL, 100, seed)[0].population.genes
    close = []
    for row, fast in zip(genes, Rows(X).outputs(ALL, genes), strict=True):
        expression = to_expression(ALL, row)
        exact = compute(expression, X)
        np.testing.assert_array_equal(gp.compile(ALL.decode(row), ALL.primitives)(*X.T), exact)
        close.append(np.isclose(fast, exact, rtol=1e-3, atol=1e-3))
    # Float32 cannot follow a tree that amplifies rounding, such as the sine of an exponential.
    assert np.mean(close) > 0.93
    assert np.all(close, axis=1).mean() > 0.7


def test_deep_and_wide_trees_run_in_the_right_order():
    trees = Trees(primitive_set(3, ["sub", "min", "neg", "if", "lt"], weighted=False), 80, 900)
    genes = breeding(trees, 40)[0].population.genes
    genes["value"] = genes["value"].round()
    X = np.random.default_rng(0).integers(-9, 9, (3000, 3)).astype(float)
    exact = [compute(to_expression(trees, row), X) for row in genes]
    np.testing.assert_array_equal(Rows(X).outputs(trees, genes, n_jobs=2), exact)
    for text in "(" * 75 + "a" + " - b)" * 75, "(b - " * 75 + "a" + ")" * 75:
        np.testing.assert_array_equal(
            run(text, *X.T, trees=trees), compute(parse_formula(text, "abc"), X)
        )


def hill(dose, half, top):
    return top * dose**2 / (half**2 + dose**2)


def careful_log(x):
    try:
        return math.log(x)
    except Exception:
        return 7.0


def looked_up(x, y):
    return {True: x, False: -y}[str(x) < str(y)]


@pytest.mark.parametrize("function", [hill, careful_log, looked_up, math.hypot, operator.truediv])
def test_a_users_plain_function(function):
    arity = {hill: 3, careful_log: 1}.get(function, 2)
    primitives = primitive_set(3, ["sub"], weighted=False)
    primitives.addPrimitive(function, [float] * arity, float, "own")
    trees = Trees(primitives)
    text = f"sub(sub(x2, own({', '.join(['x0', 'sub(x1, 0.0)', 'x2'][:arity])})), sub(x0, x1))"
    X = np.array(list(itertools.product([-2.0, 0.0, 3.0], repeat=3)) * 6)

    def expected(a, b, c):
        try:
            return c - function(*(a, b, c)[:arity]) - (a - b)
        except ZeroDivisionError:
            return math.nan

    genes = trees.encode([gp.PrimitiveTree.from_string(text, primitives)])
    wanted = [expected(*row) for row in X.tolist()]
    np.testing.assert_allclose(Rows(X).outputs(trees, genes)[0], wanted, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(compute(to_expression(trees, genes[0]), X), wanted)


def test_a_users_functions_error_comes_through():
    def broken(x):
        return {}[str(x)]

    trees = Trees(primitive_set(3, [broken]))
    with pytest.raises(KeyError):
        Rows(np.ones((5, 3))).outputs(trees, breeding(trees, 9)[0].population.genes)


def test_folding_constants_on_a_long_table_changes_no_output():
    rng = np.random.default_rng(0)
    X, trees = rng.normal(size=(2500, 1)), ep.Trees(ep.primitive_set(1, BUILT_IN))
    genes = trees.build(grow_trees, rng.integers(1, 50, 1000), rng, 1)
    folded, plain = Rows(X).outputs(trees, genes), Rows(X[:100]).outputs(trees, genes)
    np.testing.assert_array_equal(folded[:, :100], plain)
