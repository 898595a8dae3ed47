from types import SimpleNamespace

import numpy as np
import pytest
from deap import base, tools
from deap.tools.emo import assignCrowdingDist
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from evomed import evolve
from evomed_plugins.selection.pareto import best_first, crowding_distances, fronts
from toy_problems import deme_of


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 999), st.integers(1, 40), st.integers(2, 4))
def test_fronts_and_distances_are_deaps(seed, count, objectives):
    cost = np.random.default_rng(seed).normal(size=(count, objectives))
    fitness = type("Fitness", (base.Fitness,), {"weights": (-1,) * objectives})
    everyone = [SimpleNamespace(fitness=fitness(tuple(row))) for row in cost]
    for number, front in enumerate(tools.sortNondominated(everyone, count)):
        assignCrowdingDist(front)
        for individual in front:
            individual.front = number
    assert fronts(cost).tolist() == [each.front for each in everyone]
    distances = [each.fitness.crowding_dist for each in everyone]
    assert crowding_distances(cost, fronts(cost)) == pytest.approx(distances)


@pytest.mark.filterwarnings("error")
def test_infinite_and_equal_costs_are_ranked():
    cost = [[np.inf, np.inf], [1, 1], [0, np.inf], [1, 1], [2, 2]]
    assert fronts(np.array(cost)).tolist() == [2, 0, 0, 0, 1]
    assert best_first(deme_of(cost).population)[-2:].tolist() == [4, 0]


@pytest.mark.parametrize(
    "scheme",
    [
        [ep.CrowdedTournament(), ep.NSGA2()],
        [ep.CrowdedTournament(), ep.NSGA2(), ep.Ring(2, interval=3)],
        [ep.RandomSelection(), ep.NSGA2(), ep.SEGA(2)],
        [ep.from_deap(tools.selTournamentDCD), ep.from_deap(tools.selNSGA2)],
    ],
)
def test_a_run_finds_the_front(scheme):
    fitness = ep.BatchFitness(lambda x: np.hstack([x**2, -((x - 2) ** 2)]), [False, True])
    plugins = [ep.RealVectors(-9, 9, 1), ep.ArithmeticCrossover(), ep.GaussianMutation(), fitness]
    result = evolve([*plugins, *scheme], population_size=40, max_generations=20, seed=0)
    x = result.front.genes[:, 0]
    assert len(x) > 25
    assert (x.min(), x.max()) == pytest.approx((0, 2), abs=0.1)
    np.testing.assert_allclose(result.front_fitness, np.column_stack([x**2, -((x - 2) ** 2)]))
    assert result.logbook[-1]["best"] == pytest.approx([0, 0], abs=0.01)
