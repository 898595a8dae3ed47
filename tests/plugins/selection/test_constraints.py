import numpy as np
import pytest
from deap import tools

import evomed_plugins as ep
from evomed import call, evolve
from toy_problems import GA, TOPOLOGIES, deme_of, sphere


def outside_the_ball(genes):
    """Few random points are feasible, the cost pulls away from them, and the best is 8."""
    limits = {"violation": 2 - genes[:, :2], "signature": genes[:, 0]}
    return {"fitness": sphere(genes), "cases": genes**2} | limits


SPACE = [ep.RealVectors(-5, 5, 3, initial=(-1, 1.5)), ep.BatchFitness(outside_the_ball)]
OPERATORS = [ep.SimulatedBinaryCrossover(eta=2), ep.GaussianMutation()]
SELECTIONS = [
    ep.Tournament(),
    ep.Roulette(),
    ep.RankSelection(),
    ep.CrowdedTournament(),
    ep.GenderSpecific(),
    ep.Lexicase(),
    ep.from_deap(tools.selTournament, tournsize=3),
    ep.from_deap(tools.selLexicase),
]
SURVIVALS = [
    ep.ElitistReplacement(5),
    ep.BirthSurplus(),
    ep.PlusReplacement(),
    ep.DistinctSurvival(),
    ep.OffspringSelection(0.5),
    ep.NSGA3(),
    ep.MapElites([2], -1, 1, bins=4),
    ep.from_deap(tools.selBest, role="survive"),
    ep.SelfConfiguring(survivals=[ep.BirthSurplus(), ep.PlusReplacement()], merit="records"),
]


@pytest.mark.parametrize("selection", SELECTIONS)
def test_selections_prefer_the_feasible(selection):
    cost = np.arange(40.0)
    deme = deme_of(cost, violation=np.maximum(20 - cost, 0), cases=np.c_[cost, cost])
    algorithm = evolve([*SPACE, ep.StartFrom([[3, 3, 3]]), *GA], max_generations=0).algorithm
    given = {"count": 500, "n_parents": 1, "columns": {}, "deme": deme, "algorithm": algorithm}
    assert (call(selection, "select", **given) >= 20).mean() > 0.6


@pytest.mark.parametrize(
    "scheme",
    [
        *([*OPERATORS, survival] for survival in SURVIVALS),
        *([*OPERATORS, *GA, *topology] for topology in TOPOLOGIES.values()),
        [ep.DifferentialEvolution()],
        [ep.CMAES()],
    ],
)
def test_survivals_and_topologies_find_the_best_feasible(scheme):
    result = evolve([*SPACE, *scheme], population_size=45, max_generations=70, seed=0)
    assert result.feasible
    assert 8 <= result.best_fitness < 8.6
    assert (result.population.violation == 0).mean() > 0.3
    assert (result.logbook[0]["best"], result.logbook[-1]["violation"]) == (np.inf, 0)


@pytest.mark.parametrize("survival", [ep.NSGA2(), ep.NSGA3()])
def test_the_front_is_feasible(survival):
    fitness = ep.BatchFitness(lambda x: {"fitness": x, "violation": 1 - x.sum(axis=1)})
    plugins = [ep.RealVectors(0, 1, 2), fitness, *OPERATORS, survival]
    sums = evolve(plugins, population_size=30, max_generations=60, seed=0).front_fitness.sum(axis=1)
    assert len(sums) > 15
    assert 1 <= sums.min() <= np.median(sums) < 1.03


def test_the_result_says_that_nobody_is_feasible():
    fitness = ep.BatchFitness(lambda x: {"fitness": -x[:, 0], "violation": 1 + x[:, 0]})
    plugins = [ep.RealVectors(0, 1, 1), fitness, *OPERATORS, *GA, ep.Target(0)]
    with pytest.warns(RuntimeWarning, match="no individual was feasible; the least violation is 1"):
        result = evolve(plugins, max_generations=5, seed=0)
    assert (result.feasible, len(result.front), result.stop_reason) == (False, 0, "generations")


def test_coming_nearer_to_feasible_is_no_stagnation():
    plugins = [*SPACE, ep.GaussianMutation(scale=0.003), *GA, ep.Stagnation(4)]
    assert evolve(plugins, max_generations=60, seed=0).feasible


def test_immigrants_are_the_feasible_and_replace_the_infeasible():
    rich, poor = (deme_of([1, 2], violation=np.array(each)) for each in ([1.0, 0], [2.0, 1]))
    poor.stalled = True
    ep.Graph([(0, 1)], directed=True, rate=0.5).exchange([rich, poor])
    assert (poor.population.violation.tolist(), poor.stalled) == ([1, 0], False)
