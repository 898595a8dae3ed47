import math

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_plugins import Trees, primitive_set
from evomed_plugins.representations.networks.activations import ACTIVATIONS
from evomed_plugins.representations.networks.network import Network, Neuron, Scale
from evomed_plugins.representations.networks.primitives import network_primitives
from evomed_plugins.representations.networks.wiring import wire

N_INPUTS = 4
TREES = Trees(network_primitives(N_INPUTS), max_depth=40, max_length=79)
TEXTBOOK = {
    "linear": lambda x: x,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "bipolar_sigmoid": lambda x: (1 - math.exp(-x)) / (1 + math.exp(-x)),
    "tanh": math.tanh,
    "gaussian": lambda x: math.exp(-(x**2)),
    "threshold": lambda x: float(x > 0),
    "sign": lambda x: math.copysign(1, x),
    "relu": lambda x: max(x, 0),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "ramp": lambda x: min(max(x, 0), 1),
    "bipolar_ramp": lambda x: min(max(x, -1), 1),
    "sin": math.sin,
    "arctan": math.atan,
    "softsign": lambda x: x / (1 + abs(x)),
    "abs": abs,
}
POINTS = np.array([-40, -3.3, -0.7, -0.1, 0.2, 0.9, 1.4, 6, 40])


def genes_of(*texts):
    return TREES.encode(gp.PrimitiveTree.from_string(text, TREES.primitives) for text in texts)


def test_activations_keep_their_numbers():
    assert list(ACTIVATIONS) == list(TEXTBOOK)


@pytest.mark.parametrize("name", TEXTBOOK)
def test_values_and_slopes(name):
    values, slopes = ACTIVATIONS[name](np, POINTS)
    plain = np.vectorize(TEXTBOOK[name], otypes=[float])
    np.testing.assert_allclose(values, plain(POINTS), atol=1e-12)
    if name in ("threshold", "sign"):
        assert slopes.min() >= 0
        assert slopes[3] > 0.5
    else:
        differences = (plain(POINTS + 1e-6) - plain(POINTS - 1e-6)) / 2e-6
        np.testing.assert_allclose(slopes + 0 * POINTS, differences, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "hidden", "output"),
    [
        ("beside(x2, x0)", [], [0, 2]),
        ("before(x2, x0)", [], [0, 2]),
        ("before(beside(x0, x1), beside(3, 7))", [(3, [0, 1]), (7, [0, 1])], [4, 5]),
        ("before(3, x1)", [(3, [1])], [4]),
        ("beside(before(x0, 3), x0)", [(3, [0])], [0, 4]),
        ("before(before(x0, 3), beside(7, x1))", [(3, [0]), (7, [4])], [1, 5]),
        ("before(x0, before(before(x1, 3), 7))", [(3, [0, 1]), (7, [4])], [5]),
        ("beside(before(3, 7), x3)", [], [3]),
        ("beside(3, 7)", [], []),
    ],
)
def test_worked_wirings(text, hidden, output):
    assert list(wire(TREES, genes_of(text)).units(0)) == [*hidden, (0, output)]


def by_the_rules(shape):
    """The same rules on sets of edges. Returns the tree's text and its units."""
    leaves, edges = [], set()

    def place(part):
        if not isinstance(part, tuple):
            leaves.append(part)
            return str(part), {len(leaves) - 1}
        (left_text, left), (right_text, right) = place(part[1]), place(part[2])
        senders, receivers = (left, right) if neurons(right) else (right, left)
        if part[0] == "before":
            fed = {b for a, b in edges if neurons({a})}
            edges.update([(a, b) for a in loose(senders) for b in neurons(receivers) - fed])
        return f"{part[0]}({left_text}, {right_text})", left | right

    def neurons(some):
        return {leaf for leaf in some if isinstance(leaves[leaf], int)}

    def loose(some):
        return some - {a for a, _ in edges}

    text, everything = place(shape)
    numbers = {leaf: int(leaves[leaf][1]) for leaf in everything - neurons(everything)}
    units = []
    for leaf in sorted(neurons(everything)):
        if sources := {numbers[a] for a, b in edges if b == leaf and a in numbers}:
            numbers[leaf] = N_INPUTS + len(units)
            units.append((leaves[leaf], sorted(sources)))
    return text, [*units, (0, sorted({numbers[a] for a in loose(everything) if a in numbers}))]


SHAPES = st.recursive(
    st.sampled_from(["x0", "x1", "x2", "x3"]) | st.integers(0, 14),
    lambda parts: st.tuples(st.sampled_from(["beside", "before"]), parts, parts),
    max_leaves=30,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(SHAPES.filter(lambda shape: not isinstance(shape, int)), min_size=1, max_size=3))
def test_any_tree_is_wired_by_the_rules(shapes):
    texts, expected = zip(*map(by_the_rules, shapes), strict=True)
    wirings = wire(TREES, genes_of(*texts))
    assert [list(wirings.units(row)) for row in range(len(texts))] == list(expected)


def test_trees_with_one_network_have_one_key():
    texts = "before(beside(x0, x1), 3)", "before(3, beside(x1, before(x0, x1)))", "before(x0, 3)"
    first, same, other = wire(TREES, genes_of(*texts)).as_bytes()
    assert first == same != other


def test_what_is_no_network_is_refused():
    with pytest.raises(EvomedError, match="from 0 to 14"):
        wire(TREES, genes_of("before(x0, 15)"))
    with pytest.raises(EvomedError, match="network_primitives"):
        wire(Trees(primitive_set(2)), genes_of("x0"))
    with pytest.raises(EvomedError, match="max_length may be 500"):
        wire(Trees(network_primitives(2), max_length=501), genes_of("x0"))
    with pytest.raises(EvomedError, match="did you mean 'tanh'"):
        network_primitives(2, ["Tanh"])
    with pytest.raises(EvomedError, match="list of names"):
        network_primitives(2, "tanh")


def test_a_network_by_hand():
    hidden, output = Neuron("relu", -1.0, (0,), (3.0,)), Neuron("linear", 0.5, (0, 1), (1.0, -2.0))
    parts = (1,), (Scale(10, 2),), (hidden,), (output,)
    X = np.array([[99.0, 12.0], [99.0, 8.0]])
    assert Network(*parts, Scale(100, 10)).estimate(X).tolist() == [75, 95]
    expected = [1 / (1 + math.exp(2.5)), 1 / (1 + math.exp(0.5))]
    np.testing.assert_allclose(Network(*parts).probabilities(X)[:, 1], expected)
    with pytest.raises(EvomedError, match="no finite value for data row 2"):
        Network(*parts).probabilities(np.array([[0, 0], [0, 1.7e308]]))
    with pytest.raises(ValueError, match="does not come before"):
        Network((1,), (Scale(),), (output,), (output,))
