import numpy as np
import pytest
from deap import tools

import evomed_plugins as ep
from evomed import CompositionError, evolve
from toy_problems import PROBLEMS, TOPOLOGIES, VARIABLES, sphere, trees

SCHEMES = {
    "tournament": [ep.Tournament(), ep.ElitistReplacement()],
    "roulette": [ep.Roulette(), ep.ElitistReplacement()],
    "surplus": [ep.RandomSelection(), ep.BirthSurplus(surplus=3)],
    "offspring": [ep.GenderSpecific(), ep.OffspringSelection(max_pressure=10)],
    "half offspring": [ep.Roulette(), ep.OffspringSelection(0.5, 0.5, max_pressure=10)],
    "plus": [ep.CrowdedTournament(), ep.NSGA2()],
    "deap": [ep.from_deap(tools.selTournament, tournsize=3), ep.ElitistReplacement()],
}


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_runs_improves_and_keeps_its_books(topology, scheme, problem):
    plugins = [*PROBLEMS[problem](), *SCHEMES[scheme], *TOPOLOGIES[topology]]
    result = evolve(plugins, population_size=46, max_generations=12, seed=1)
    algorithm, population = result.algorithm, result.population

    best, median = (
        algorithm.as_fitness(np.array(result.logbook.select(name))) for name in ("best", "median")
    )
    assert median[-1] < median[0]
    assert (np.diff(best) <= 0).all()
    assert best[-1] == population.cost.min()
    fresh = algorithm.evaluate(population.genes, np.zeros(len(population), np.uint64))
    np.testing.assert_allclose(population.cost, fresh.cost, rtol=1e-5)
    islands = result.demes[:3]
    assert sum(len(deme.population) for deme in islands) == 46
    assert sum(result.logbook.select("evals")) == result.n_evaluations


REALS = [ep.RealVectors(-5, 5, 4), ep.BatchFitness(sphere)]
OPERATORS = [ep.SimulatedBinaryCrossover(), ep.PolynomialMutation()]
TWO = ep.BatchFitness(lambda x: np.c_[sphere(x), sphere(x - 1)])
ALGORITHMS = {
    "cma": lambda: [*REALS, ep.CMAES()],
    "differential": lambda: [*REALS, ep.DifferentialEvolution()],
    "map": lambda: [*REALS, *OPERATORS, ep.MapElites([0], -5, 5)],
    "integers": lambda: [ep.Integers(-50, 50, 4), REALS[1], *OPERATORS, ep.PlusReplacement()],
    "mixed": lambda: [
        ep.Mixed(VARIABLES),
        ep.BatchFitness(lambda x: x["rate"] * x["units"] + x["depth"]),
        ep.DifferentialEvolution(),
    ],
    "lexicase": lambda: [*trees(), ep.Lexicase(), ep.ElitistReplacement()],
    "sampled": lambda: [*trees()[:3], ep.DownSampled(trees()[3], 0.5), ep.PlusReplacement()],
    "nsga3": lambda: [REALS[0], TWO, *OPERATORS, ep.NSGA3()],
}


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_each_algorithm_improves_and_every_generation_is_observed(topology, name):
    seen = []
    observers = [ep.Callback(lambda run, _: seen.append(run.generation)), ep.HallOfFame()]
    observers += [ep.Statistics(), ep.Hypervolume([1e9] * (1 + (name == "nsga3")))]
    plugins = [*ALGORITHMS[name](), *TOPOLOGIES[topology], *observers]
    if (name, topology) == ("nsga3", "absorbing"):
        with pytest.raises(CompositionError, match="needs a single objective"):
            evolve(plugins)
        return
    result = evolve(plugins, population_size=46, max_generations=12, seed=1)
    first, *_, last = result.logbook
    assert np.sum(last["median"]) < np.sum(first["median"])
    assert seen == list(range(13))
    assert all({"mean", "hypervolume"} <= row.keys() for row in result.logbook)
    assert result.state["hall_of_fame"].cost[0, 0] <= np.min(result.population.cost[:, 0])
