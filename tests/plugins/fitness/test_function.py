import numpy as np
import pytest

import evomed_plugins as ep
from evomed import EvomedError, evolve
from toy_problems import GA, bits, ones


def first_population(fitness):
    plugins = [*bits(fitness=fitness), ep.CrowdedTournament(), ep.NSGA2()]
    return evolve(plugins, max_generations=0, seed=0).population


def test_each_objective_has_its_direction():
    fitness = ep.BatchFitness(lambda g: np.column_stack([ones(g), ones(g)]), [True, False])
    population = first_population(fitness)
    assert population.cost.tolist() == [[-sum(row), sum(row)] for row in population.genes.tolist()]


def test_unsigned_values_are_maximised_rightly():
    fitness = ep.BatchFitness(lambda genes: ones(genes).astype(np.uint8), maximise=True)
    assert evolve([*bits(fitness=fitness), *GA], max_generations=30, seed=0).best_fitness == 24


def test_seeds_are_given_on_request():
    population = first_population(ep.BatchFitness(lambda genes, seeds: seeds))
    assert len(np.unique(population.cost)) == 100


def test_a_function_that_works_in_place_changes_nobody():
    def wipes(genes):
        genes[:] = False
        return ones(genes)

    assert first_population(ep.BatchFitness(wipes)).genes.any()


@pytest.mark.parametrize(
    ("function", "maximise", "message"),
    [
        (lambda genes: None, False, "must be numbers"),
        (lambda genes: genes.sum(), False, r"shape \(\) for 100"),
        (lambda genes: {"cost": ones(genes)}, False, "no 'fitness'"),
        (ones, [True, False], "1 objectives, but a direction for 2"),
        (ones, "min", "true or false"),
    ],
)
def test_mistakes_are_named(function, maximise, message):
    with pytest.raises(EvomedError, match=message):
        first_population(ep.BatchFitness(function, maximise))
