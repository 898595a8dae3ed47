import operator
import pickle
import random
from functools import partial

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_plugins import TreeMutation, Trees, TypedCrossover, primitive_set
from evomed_plugins.operators.tree_mutation import KINDS
from tree_helpers import SETS, assert_valid, breeding


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(SETS)), st.integers(3, 9), st.integers(5, 40), st.integers(0, 999))
def test_every_operator_keeps_types_and_caps(name, max_depth, max_length, seed):
    trees = Trees(SETS[name](), max_depth, max_length)
    deme, algorithm = breeding(trees, 40, seed)
    genes = deme.population.genes
    assert_valid(trees, genes)
    for kind in KINDS:
        genes = TypedCrossover().evomed_cross(deme.rng.integers(40, size=(40, 2)), deme, algorithm)
        assert_valid(trees, genes)
        genes = TreeMutation(1, [kind]).evomed_mutate(genes, deme, algorithm)
        assert_valid(trees, genes)
        deme.population = deme.population.replace(genes=genes)


@pytest.mark.parametrize("name", SETS)
def test_a_thousand_valid_and_varied_trees(name):
    trees = Trees(SETS[name](), max_depth=6, max_length=25)
    genes = breeding(trees, 1000)[0].population.genes
    assert_valid(trees, genes)
    assert set(genes["symbol"][genes["size"] > 0]) == set(range(len(trees.symbols)))
    assert trees.sizes(genes).max() >= 22


def mutated(kind, rate=1):
    trees = Trees(primitive_set(3))
    deme, algorithm = breeding(trees, 500)
    before = deme.population.genes
    return before, TreeMutation(rate, [kind]).evomed_mutate(before, deme, algorithm)


def test_each_mutation_does_what_it_says():
    before, after = mutated("shake_one")
    assert ((before["value"] != after["value"]).sum(axis=1) == 1).all()
    assert (before["symbol"] == after["symbol"]).all()
    before, after = mutated("shake_all")
    assert ((before["value"] != after["value"]) == (before["size"] == 1)).all()
    before, after = mutated("change_symbol")
    changes = (before["symbol"] != after["symbol"]).sum(axis=1)
    assert (before["size"] == after["size"]).all()
    assert changes.max() == 1
    assert changes.mean() > 0.7
    for kind in "delete", "promote":
        before, after = (genes["size"][:, 0].astype(int) for genes in mutated(kind))
        assert (after <= before).all()
        assert (after < before).mean() > 0.7
    before, after = (genes["size"][:, 0].astype(int) for genes in mutated("replace"))
    assert (after > before).any()
    assert (after < before).any()


def test_the_mutation_rate_is_per_child():
    before, after = mutated("shake_one", rate=0.2)
    assert (before != after).any(axis=1).mean() == pytest.approx(0.2, abs=0.05)


def test_crossover_swaps_one_subtree():
    primitives = primitive_set(4, ["add", "mul"], weighted=False, constants=None)
    trees = Trees(primitives)
    deme, algorithm = breeding(trees, 2)
    parents = [gp.PrimitiveTree.from_string(t, primitives) for t in ("add(x0, x1)", "mul(x2, x3)")]
    deme.population = deme.population.replace(genes=trees.encode(parents))
    children = TypedCrossover(0.5).evomed_cross(np.tile([0, 1], (300, 1)), deme, algorithm)
    places, branches = ("{}", "add({}, x1)", "add(x0, {})"), ("mul(x2, x3)", "x2", "x3")
    expected = {place.format(branch) for place in places for branch in branches}
    assert {str(trees.decode(child)) for child in children} == expected


def test_deaps_own_trees_convert_without_loss():
    primitives = gp.PrimitiveSet("plain", 2)
    primitives.addPrimitive(operator.add, 2)
    primitives.addPrimitive(operator.neg, 1)
    primitives.addTerminal(0.1)
    primitives.addEphemeralConstant("whole", partial(random.randint, -3, 3))
    primitives.addEphemeralConstant("real", random.random)
    primitives.renameArguments(ARG0="age")
    random.seed(0)
    made = [gp.PrimitiveTree(gp.genHalfAndHalf(primitives, 0, 4)) for _ in range(200)]
    state = random.getstate()
    trees = pickle.loads(pickle.dumps(Trees(primitives)))
    assert [str(trees.decode(row)) for row in trees.encode(made)] == list(map(str, made))
    assert random.getstate() == state


def test_what_cannot_be_a_tree_is_refused():
    primitives = primitive_set(2)
    add, less, x0 = (primitives.mapping[name] for name in ("add", "lt", "x0"))
    trees = Trees(primitives, max_depth=3, max_length=7)
    for nodes, message in [
        ([add, x0], "number or type"),
        ([add, less, x0, x0, x0], "number or type"),
        ([less, x0, x0], "not one tree of type float"),
        ([add, add, add, x0, x0, x0, x0], "4 levels"),
        ([add, x0] * 4 + [x0], "9 nodes"),
        ([gp.Terminal("bmi", True, float)], "'bmi' is not in"),
    ]:
        with pytest.raises(EvomedError, match=message):
            trees.encode([gp.PrimitiveTree(nodes)])
    with pytest.raises(EvomedError, match="no tree of type bool within max_depth=1"):
        Trees(SETS["no boolean leaf"](), max_depth=1)
