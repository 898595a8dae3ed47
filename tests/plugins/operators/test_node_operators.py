"""One-point and uniform crossover, and point and grow mutation."""

import operator
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from evomed import EvomedError
from evomed_plugins.operators.node_mutations import GrowMutation, PointMutation
from evomed_plugins.operators.one_point import OnePointCrossover
from evomed_plugins.operators.uniform_tree import DONORS, UniformTreeCrossover
from toy_problems import deme_of

NAMES = ["x", "y", "z", "u", "v", "w"]
PLAIN = ep.primitive_set(
    6, ["add", "mul", "exp", "sin", "if", "lt"], weighted=False, constants=None
)
TREES = ep.Trees(PLAIN)
DRAWS = 6000


def genes_of(texts, trees=TREES):
    return trees.encode(ep.to_tree(trees, ep.parse_formula(text, NAMES)) for text in texts)


def shares(genes, trees=TREES):
    counts = Counter(row.tobytes() for row in genes)
    rows = {key: np.frombuffer(key, genes.dtype) for key in counts}
    return {
        ep.format_formula(ep.to_expression(trees, row), NAMES): counts[key] / len(genes)
        for key, row in rows.items()
    }


def around(trees, n_jobs=1):
    return SimpleNamespace(representation=trees, n_jobs=n_jobs)


def children(crossover, *texts, cost=None, trees=TREES):
    deme = deme_of(cost or [1] * len(texts), genes_of(texts, trees))
    parents = np.tile(np.arange(crossover.n_parents), (DRAWS, 1))
    return shares(crossover.evomed_cross(parents, deme, around(trees)), trees)


def mutants(mutation, text):
    genes = np.repeat(genes_of([text]), DRAWS, axis=0)
    return genes, mutation.evomed_mutate(genes, deme_of([0]), around(TREES))


@pytest.mark.parametrize("parents", [("exp(x)", "y + z"), ("y + z", "exp(x)")])
def test_the_papers_example(parents):
    expected = {"y + z": 2, "x + z": 1, "y + x": 1, "exp(x)": 2, "exp(y)": 1, "exp(z)": 1}
    found = children(UniformTreeCrossover(), *parents)
    assert found == pytest.approx({text: n / 8 for text, n in expected.items()}, abs=0.02)


def test_arguments_of_equal_arity_compete_by_position():
    expected = {f"{a} {sign} {b}": 1 / 8 for a in "xz" for sign in "+*" for b in "yu"}
    assert children(UniformTreeCrossover(), "x + y", "z * u") == pytest.approx(expected, abs=0.02)


def test_arguments_compete_only_where_their_type_fits():
    found = children(UniformTreeCrossover(), "z if x < y else u", "exp(w)")
    conditions = {f"{a} if x < y else {b}" for a, b in ("zu", "wu", "zw")}
    assert set(found) == conditions | {"exp(w)", "exp(z)", "exp(u)"}


@pytest.mark.parametrize(
    ("donor", "n_parents", "expected"),
    [
        ("equal", 3, [1 / 3, 1 / 3, 1 / 3]),
        # The worst of the population costs 10, so the wheel has 9, 7 and 4.
        ("proportional", 3, [0.45, 0.35, 0.2]),
        ("rank", 2, [2 / 3, 1 / 3]),
        ("rank", 3, [3 / 6, 2 / 6, 1 / 6]),
        ("tournament", 3, [5 / 9, 3 / 9, 1 / 9]),
    ],
)
def test_each_way_of_choosing_a_donor(donor, n_parents, expected):
    found = children(UniformTreeCrossover(donor, n_parents), *"xyzu", cost=[1, 3, 6, 10])
    assert found == pytest.approx(dict(zip("xyz", expected, strict=False)), abs=0.02)


@pytest.mark.parametrize("donor", DONORS)
def test_parents_with_infinite_costs_have_equal_chances(donor):
    found = children(UniformTreeCrossover(donor), *"xyz", cost=[np.inf, np.inf, 1])
    assert found == pytest.approx({"x": 0.5, "y": 0.5}, abs=0.02)


def test_a_subtree_that_would_break_the_cap_does_not_compete():
    parents = "exp(exp(x)) + y", "z + exp(exp(u))"
    both = "exp(exp(x)) + exp(exp(u))"
    assert both in children(UniformTreeCrossover(), *parents)
    capped = children(UniformTreeCrossover(), *parents, trees=ep.Trees(PLAIN, max_length=5))
    assert set(capped) == {*parents, "z + y"}


def test_one_point_crossover_cuts_in_the_common_region():
    found = children(OnePointCrossover(), "exp(x) + y * z", "sin(u) * exp(v)")
    expected = ["sin(u) + y * z", "exp(u) + y * z", "exp(x) + exp(v)"]
    assert found == pytest.approx(dict.fromkeys(expected, 1 / 3), abs=0.02)
    assert children(OnePointCrossover(), "exp(x)", "y + z") == {"exp(x)": 1}


@pytest.mark.parametrize(("level", "hits"), [("low", 0.25), ("medium", 1), ("high", 4), (7, 7)])
def test_point_mutation_hits_so_many_nodes_and_keeps_the_shape(level, hits):
    before, after = mutants(PointMutation(level), "exp(x + y) * sin(z * u) + v")
    assert (after["size"] == before["size"]).all()
    # Six of the eleven nodes are functions with one alternative. A leaf may be drawn again.
    changed = (after["symbol"] != before["symbol"]).sum(axis=1).mean()
    assert changed == pytest.approx(hits * (6 + 5 * 5 / 6) / 11, rel=0.06)


def test_grow_mutation_regrows_subtrees_at_its_level():
    _, after = mutants(GrowMutation("low"), "x")
    sizes = np.bincount(TREES.sizes(after)) / DRAWS
    assert sizes == pytest.approx([0, 0.75 + 0.25 / 3, 0.25 / 3, 0.25 / 3], abs=0.015)
    before, after = mutants(GrowMutation(0), "exp(x + y)")
    assert after.tobytes() == before.tobytes()


class Leafless:
    """A type with functions only."""


class Special(float):
    """A subtype, with terminals only."""


def odd_primitives():
    primitives = gp.PrimitiveSetTyped("odd", [float, Special], float)
    primitives.addPrimitive(operator.add, [float, float], float)
    primitives.addPrimitive(operator.neg, [Special], Leafless)
    primitives.addPrimitive(operator.mul, [Leafless, float], float)
    primitives.addPrimitive(operator.sub, [float, Leafless], Leafless)
    primitives.addPrimitive(max, [Special, Leafless, float, float, Leafless], float)
    return primitives


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.sampled_from([ep.primitive_set(3), odd_primitives()]),
    st.integers(1, 9),
    st.integers(1, 40),
    st.sampled_from(DONORS),
    st.integers(2, 7),
    st.integers(0, 2**32),
)
def test_types_and_caps_hold(primitives, depth, length, donor, n_parents, seed):
    trees, deme = ep.Trees(primitives, depth, length), deme_of(np.arange(30), seed=seed)
    genes = trees.evomed_populate(30, deme, around(trees))
    deme.population, untouched = deme.population.replace(genes=genes), genes.tobytes()
    made = [
        m.evomed_mutate(genes, deme, around(trees)) for m in (PointMutation(4), GrowMutation(4))
    ]
    for crossover in OnePointCrossover(), UniformTreeCrossover(donor, n_parents):
        parents = deme.rng.integers(30, size=(40, crossover.n_parents))
        made.append(crossover.evomed_cross(parents, deme, around(trees)))
    for batch in made:
        assert trees.encode(map(trees.decode, batch)).tobytes() == batch.tobytes()
    assert genes.tobytes() == untouched


def test_threads_do_not_change_the_children():
    trees = ep.Trees(ep.primitive_set(3))
    genes = trees.evomed_populate(50, deme_of([0]), around(trees))
    parents = np.random.default_rng(0).integers(50, size=(DRAWS, 3))
    crossover = UniformTreeCrossover("rank", 3)
    one, two = (
        crossover.evomed_cross(parents, deme_of(np.arange(50), genes), around(trees, n_jobs))
        for n_jobs in (1, 2)
    )
    assert one.tobytes() == two.tobytes()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: UniformTreeCrossover("ranks"), "did you mean 'rank'"),
        (lambda: UniformTreeCrossover(n_parents=1), "n_parents must be"),
        (lambda: PointMutation("hi"), "did you mean 'high'"),
        (lambda: GrowMutation(-1), "GrowMutation's level"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(EvomedError, match=message):
        make()
