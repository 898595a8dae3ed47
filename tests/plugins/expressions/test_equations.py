import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit

import evomed_plugins as ep
from evomed_plugins.expressions import BUILT_IN, NumberFitter, as_equation, compute, round_numbers
from evomed_plugins.representations.trees.growth import grow_trees

RNG = np.random.default_rng(0)
# x and y are positive, and z has both signs.
X = RNG.uniform([1, 1, -2], [3, 3, 2], (400, 3))


def written(text, functions=BUILT_IN):
    equation = as_equation(ep.parse_formula(text, "xyz"), X, [BUILT_IN[f] for f in functions])
    return ep.format_formula(round_numbers(equation, 4), "xyz")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10.43*x * (y / square(3.229*z))", "x * y / square(z)"),
        ("cos(-1*x)", "cos(x)"),
        ("sin(-2*x) + 5", "5 - sin(2*x)"),
        ("sin(x + 1.5707963267948966)", "cos(x)"),
        ("cos(x + 3.141592653589793)", "-cos(x)"),
        ("(6*x) / (2*x + 8)", "3*x / (x + 4)"),
        ("10 / (2 + 6 * exp(x))", "5 / (3 * exp(x) + 1)"),
        ("y * x / (2*x)", "0.5*y"),
        ("x * x / (y * y)", "square(x / y)"),
        ("exp(x) * exp(2*y) / exp(z)", "exp(x + 2*y - z)"),
        ("exp(x + 1)", "2.718 * exp(x)"),
        ("1 / exp(square(z))", "exp(-square(z))"),
        ("log(-2*x)", "log(x) + 0.6931"),
        ("log(exp(z))", "z"),
        ("sqrt(-4*x) * sqrt(x)", "2*x"),
        ("sqrt(square(x - 5))", "5 - x"),
        ("sqrt(square(z))", "sqrt(square(z))"),
        ("(x - 140) * (-2*y)", "2*y * (140 - x)"),
    ],
)
def test_worked_examples(text, expected):
    assert written(text) == expected


def test_no_function_is_brought_in_that_was_not_allowed():
    assert written("x * x + sin(y + 1.5)", ["add", "mul", "sin"]) == "x * x + sin(y + 1.5)"


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_random_formulas_keep_their_values(seed):
    functions = ["add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos"]
    trees = ep.Trees(ep.primitive_set(3, functions, constants=(-2, 2)), 5, 13)
    for genes in trees.build(grow_trees, np.full(30, 13), np.random.default_rng(seed), 1):
        formula = ep.to_expression(trees, genes)
        parts = [compute(each, X) for each in ep.expressions.nodes_of(formula)]
        if all(np.abs(each).min() > 1e-7 and np.abs(each).max() < 1e4 for each in parts):
            equation = as_equation(formula, X, BUILT_IN.values())
            np.testing.assert_allclose(compute(equation, X), parts[0], rtol=1e-6, atol=1e-8)


def fitted(text, y, rows=X):
    fitter = NumberFitter(ep.parse_formula(text, "xyz"), rows, y, np.ones(len(y)), len(y), True)
    formula, error, _ = fitter.rounded()
    assert error == pytest.approx(np.mean((compute(formula, rows) - y) ** 2), abs=1e-20)
    return ep.format_formula(formula, "xyz"), error


def test_an_exact_law_gets_its_own_digits_and_no_more():
    y = 3100 * np.exp(-5.3 * np.exp(-0.71 * X[:, 0])) + X[:, 1]
    start = "3000 * exp(-5 * exp(-0.8*x)) + 1.1*y + 0.01*z + 3"
    assert fitted(start, y)[0] == "3100 * exp(-5.3 * exp(-0.71*x)) + y + 0*z + 0"


def test_with_noise_the_digits_are_those_that_the_data_support():
    def law(x, top, half):
        return top * x / (half + x)

    y = law(X[:, 0], 12.437, 3.1729) + np.random.default_rng(1).normal(0, 0.05, len(X))
    best, _ = curve_fit(law, X[:, 0], y)
    text, error = fitted("10*x / (x + 2)", y)
    assert error < 1.01 * np.mean((law(X[:, 0], *best) - y) ** 2)
    assert len(text) <= len("12.44*x / (x + 3.173)")


def test_a_number_that_keeps_a_divisor_from_zero_is_not_rounded_away():
    rows = np.column_stack([X[:, 0].round() - 1, X[:, 1:]])
    text, _ = fitted("y * x / (x + 0.001)", rows[:, 1] * (rows[:, 0] > 0), rows)
    assert not text.endswith("(x + 0)")


def test_the_left_out_error_is_that_of_refitting_without_each_row():
    x = X[:30, 0]
    y = 2.3 * x + 4.1 + np.random.default_rng(2).normal(0, 0.1, 30)
    lines = [np.polyfit(np.delete(x, n), np.delete(y, n), 1) for n in range(30)]
    expected = np.mean([(np.polyval(line, x[n]) - y[n]) ** 2 for n, line in enumerate(lines)])
    fitter = NumberFitter(ep.parse_formula("2*x + 3", "x"), X[:30], y, np.ones(30), 30, True)
    assert fitter.rounded().left_out == pytest.approx(expected, rel=0.03)
