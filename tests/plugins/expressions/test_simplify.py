import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from evomed_plugins.expressions.expression import (
    Apply,
    Constant,
    Input,
    compute,
    nodes_of,
)
from evomed_plugins.expressions.functions import BUILT_IN, as_function
from evomed_plugins.expressions.simplification import simplify


def simplified(text):
    return ep.format_formula(simplify(ep.parse_formula(text, "xyz")), "xyz")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x + x + y - x", "x + y"),
        ("x * y - y * x", "0"),
        ("(x + 1) + (2 + y) + 3", "x + y + 6"),
        ("2 * (3 * x + 1)", "6*x + 2"),
        ("(2*x) * (3*y) * 0.5", "3*x * y"),
        ("sin(x) * (2*x)", "2*x * sin(x)"),
        ("sin(x + 0) * 1 + sin(x)", "2 * sin(x)"),
        ("0 * exp(x) + y / 4", "0.25*y"),
        ("1 - (0 - sin(x))", "sin(x) + 1"),
        ("(0 - sin(x)) + 1", "1 - sin(x)"),
        ("3 * (2 / x)", "6 / x"),
        ("2 * (sin(x) + cos(y) + exp(z))", "2 * (sin(x) + cos(y) + exp(z))"),
        ("mean(x, x + 2*y)", "x + y"),
        ("y if x + x > 2*x else z", "z"),
        # Protected division: x/x is 0 at 0, and x/0 is x.
        ("x / x", "x / x"),
        ("x / (y - y)", "x"),
        ("(x - x) / y", "0"),
        ("1e200 * (1e200 * x)", "1e+200 * (1e+200*x)"),
    ],
)
def test_worked_examples(text, expected):
    assert simplified(text) == expected


def test_offsets_join_a_constant_but_do_not_make_one():
    shifted = Input(0, 2.0, 10.0)
    assert simplify(shifted) == shifted
    total = Apply(BUILT_IN["add"], (shifted, Constant(25.0)))
    assert ep.format_formula(simplify(total), "x") == "2*x + 5"


def test_a_users_function_is_not_taken_for_ours_of_the_same_name():
    theirs = Apply(as_function(lambda a, b: a + b + 1, "add"), (Input(0), Input(0)))
    assert simplify(theirs) == theirs


HALVES = st.sampled_from([-2.0, -1.0, -0.5, 0.0, 1.0, 2.0])
LEAVES = st.builds(Constant, HALVES) | st.builds(Input, st.integers(0, 1), HALVES, HALVES)


def applied(inner):
    def of(*names):
        functions = st.sampled_from([BUILT_IN[name] for name in names])
        return st.builds(Apply, functions, st.tuples(*[inner] * len(BUILT_IN[names[0]].takes)))

    choice = st.builds(Apply, st.just(BUILT_IN["if"]), st.tuples(of("lt", "gt"), inner, inner))
    return of("add", "sub", "mul") | of("add", "mul", "div", "mean") | of("neg", "abs") | choice


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.recursive(LEAVES, applied, max_leaves=12))
def test_values_stay_and_nodes_do_not_grow(expression):
    X = np.vstack([np.random.default_rng(0).normal(size=(20, 2)), [[0, 0], [1, 2], [-1, 0]]])
    shorter = simplify(expression)
    assert compute(shorter, X) == pytest.approx(compute(expression, X), rel=1e-9, abs=1e-9)
    assert len([*nodes_of(shorter)]) <= len([*nodes_of(expression)])
