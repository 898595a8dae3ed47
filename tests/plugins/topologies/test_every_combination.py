import numpy as np
import pytest
from deap import tools

import evomed_plugins as ep
from evomed import evolve
from toy_problems import PROBLEMS

TOPOLOGIES = {
    "one": [],
    "ring": [ep.Ring(3, interval=2)],
    "full": [ep.FullyConnected(3, interval=2)],
    "graph": [ep.Graph([(0, 1), (0, 2)], interval=2)],
    "sega": [ep.SEGA(3, interval=2)],
    "sasegasa": [ep.SASEGASA(3, interval=2)],
    "absorbing": [ep.AbsorbingEvolution(lambda batch: np.isfinite(batch.cost[:, 0]), 3)],
}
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
