import numpy as np
import pytest

import evomed
import evomed_plugins as ep
from evomed import Batch
from evomed_plugins.representations.trees.growth import grow_trees

TREES = ep.Trees(ep.primitive_set(2, ["add", "mul", "sin"]), 6, 15)
X = np.random.default_rng(0).uniform(-2, 2, (100, 2))
ALGORITHM = evomed.Algorithm(
    [TREES, ep.NSGA2(), ep.TreeMutation(), ep.MeanSquaredError(X, X[:, 0])]
)


@pytest.mark.parametrize("shift", [0, -8.5])
def test_fronts_come_first_and_longer_forms_of_one_formula_last(shift):
    sizes, cost = zip((1, 9), (3, 4), (5, 4.0001), (5, 6), (7, 1), (9, 2), (2, np.inf), strict=True)
    genes = np.zeros((7, 15), TREES.encode([]).dtype)
    genes["size"][:, 0] = sizes
    everyone = Batch(genes=genes, cost=np.array(cost)[:, None] + 0.0005 + shift)
    assert ep.ParetoParsimony().ranking(everyone, None, ALGORITHM).tolist() == [4, 1, 0, 5, 3, 2, 6]


def test_the_archive_holds_what_no_smaller_tree_matches():
    seen = []
    watch = ep.Callback(lambda run, population: seen.append(population))
    fitness = ep.MeanSquaredError(X, np.exp(X[:, 0]) * X[:, 1])
    recipe = [TREES, ep.Tournament(), ep.TypedCrossover(), ep.TreeMutation(0.5), fitness]
    result = evomed.evolve(
        [*recipe, ep.NSGA2(), ep.SizeArchive(), watch], max_generations=15, seed=0
    )
    everyone = Batch.concat(seen)
    points = set(zip(TREES.sizes(everyone.genes).tolist(), everyone.cost[:, 0], strict=True))
    expected = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)
    }
    front = result.state["front"]
    assert [*zip(TREES.sizes(front.genes), front.cost[:, 0], strict=True)] == sorted(expected)


def test_an_exact_fit_stops_the_run_once_it_no_longer_shrinks():
    fitness = ep.ConstantTuning(ep.MeanSquaredError(X, 3 * X[:, 0] * X[:, 1]), method="lm")
    breeding = [ep.Tournament(), ep.TypedCrossover(), ep.TreeMutation(0.5), ep.ParetoParsimony()]
    result = evomed.evolve([TREES, *breeding, fitness, ep.SizeArchive(1e-9, 5)], seed=0)
    assert result.stop_reason == "exact fit"
    assert 5 < len(result.logbook) < 40
    assert TREES.sizes(result.state["front"].genes)[-1] == 3


@pytest.mark.parametrize("trees", [TREES, ep.Trees(ep.primitive_set(2), 5, 12)])
def test_insertion_keeps_every_node_and_the_types_and_caps(trees):
    rng = np.random.default_rng(0)
    genes = trees.build(grow_trees, rng.integers(1, trees.max_length + 1, 500), rng, 1)
    algorithm = evomed.Algorithm(
        [trees, ep.NSGA2(), ep.InsertMutation(), ep.MeanSquaredError(X, X[:, 0])]
    )
    deme = type("Deme", (), {"rng": rng})
    children = ep.InsertMutation().evomed_mutate(genes, deme, algorithm)
    assert trees.encode(trees.decode_all(children)).tobytes() == children.tobytes()
    added = trees.sizes(children).astype(int) - trees.sizes(genes)
    assert set(added) == {0, 1, 2, 3, 4}
    for parent, child in zip(genes, children, strict=True):
        nodes = iter(child[["symbol", "value"]].tolist())
        assert all(
            node in nodes for node in parent[["symbol", "value"]][: parent["size"][0]].tolist()
        )
