import pytest
from deap import gp

import evomed_plugins as ep
from evomed import EvomedError, evolve
from toy_problems import GA, bits, reals, trees


def started(plugins, size=20):
    return evolve([*plugins, *GA], population_size=size, max_generations=0, seed=0)


def test_vectors_are_dealt_to_the_islands_in_turn():
    given = [[number / 10] * 6 for number in range(5)]
    result = started([*reals(), ep.StartFrom(given), ep.Ring(2)])
    assert result.demes[0].population.genes[:3].tolist() == given[::2]
    assert result.demes[1].population.genes[:2].tolist() == given[1::2]
    assert (result.best_fitness, len(result.population)) == (0, 20)


def test_a_known_formula_is_scored_and_seeded():
    start = ep.StartFrom(["dose*`body weight` + dose"], names=["dose", "body weight"])
    assert started([*trees(), start]).best_fitness < 1e-10


def test_a_deap_tree_is_seeded():
    plugins = trees()
    nodes = plugins[0].primitives.mapping
    tree = gp.PrimitiveTree(nodes[name] for name in ["add", "x0", "mul", "x0", "x1"])
    assert started([*plugins, ep.StartFrom([tree])]).best == tree


@pytest.mark.parametrize("problem", [bits, trees])
def test_an_earlier_population_is_taken_whole(problem):
    earlier = evolve([*problem(), *GA], population_size=20, max_generations=3, seed=1).population
    again = started([*problem(), ep.StartFrom(earlier)]).population
    assert again.cost.tolist() == earlier.cost.tolist()


@pytest.mark.parametrize(
    ("problem", "individuals", "message"),
    [
        (trees, ["__import__('os').getcwd()"], "cannot contain"),
        (trees, ["x0 + x7"], "no input is called 'x7'"),
        (trees, "x0 + x1", "a list of individuals"),
        (trees, [[1, 2]], "DEAP trees or formulas"),
        (bits, ["x0"], "cannot start from the text"),
        (reals, [[9] * 6], "within the bounds"),
        (reals, [[0] * 6] * 21, "21 individuals, but population_size is 20"),
    ],
)
def test_mistakes_are_named(problem, individuals, message):
    with pytest.raises(EvomedError, match=message):
        started([*problem(), ep.StartFrom(individuals)])
