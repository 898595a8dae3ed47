import numpy as np
import pytest

import evomed_plugins as ep
from evomed import CompositionError, evolve
from toy_problems import sphere

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def run(strategy, function, space, *more, **settings):
    return evolve([space, strategy, ep.BatchFitness(function), *more], seed=0, **settings)


def test_cma_learns_a_rotated_ellipsoid_far_outside_its_start():
    def ellipsoid(x):
        return ((x - 30) @ ROTATION) ** 2 @ np.logspace(0, 6, 8)

    space = ep.RealVectors(-np.inf, np.inf, 8, initial=(0, 1))
    result = run(ep.CMAES(), ellipsoid, space, ep.Target(1e-10), max_evaluations=5000)
    assert result.stop_reason == "target"


def test_cma_finds_an_optimum_on_the_bounds_and_stays_within_them():
    def beyond(x):
        assert ((x >= [0, 0, 0, 2]) & (x <= [1, 1, 1, 2])).all()
        return sphere(x - [-1, 0.5, 3, 2])

    result = run(ep.CMAES(2, restarts=0), beyond, ep.RealVectors([0, 0, 0, 2], [1, 1, 1, 2]))
    assert result.stop_reason == "stalled"
    assert result.best == pytest.approx([0, 0.5, 1, 2], abs=1e-6)


def test_cma_restarts_with_twice_the_children():
    space = ep.RealVectors(-5, 5, 4)
    result = run(ep.CMAES(), rastrigin, space, ep.Target(1e-8), max_evaluations=60_000)
    sizes = list(dict.fromkeys(result.logbook.select("evals")[1:]))
    assert (result.stop_reason, sizes[:2]) == ("target", [8, 16])


def test_an_immigrant_draws_cma_towards_it():
    def far_mean(rate):
        start, ring = ep.StartFrom([[0] * 5, [90] * 5] * 2), ep.Ring(2, rate, 1)
        space, strategy = ep.RealVectors(-999, 999, 5), ep.CMAES(1e-4)
        result = run(strategy, sphere, space, start, ring, population_size=4, max_generations=15)
        return np.linalg.norm(result.demes[1].state["cma"]["mean"])

    assert far_mean(0.1) < 0.5 * far_mean(0)


def test_differential_evolution_solves_rastrigin_and_lowers_its_crossover_rate():
    space = ep.RealVectors(-5, 6, 10)
    result = run(ep.DifferentialEvolution(), rastrigin, space, ep.Target(1e-3), population_size=40)
    assert result.stop_reason == "target"
    assert result.demes[0].state["de_memory"][:, 1].mean() < 0.4


def test_a_child_replaces_only_its_own_parent():
    costs = []
    watch = ep.Callback(lambda run, population: costs.append(population.cost))
    run(ep.DifferentialEvolution(), sphere, ep.Integers(-9, 9, 4), watch, max_generations=20)
    assert (np.diff(costs, axis=0) <= 0).all()
    assert costs[-1].min() == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [sphere, lambda x: 0 * x[:, 0], lambda x: x[:, 0]])
def test_cma_copes_with_one_gene_on_a_bowl_a_plain_and_a_slope(function):
    space = ep.RealVectors(-np.inf, np.inf, 1, initial=(-5, 5))
    result = run(ep.CMAES(restarts=5), function, space, population_size=1)
    assert (result.stop_reason, result.best_fitness < 1e-20) == ("stalled", True)


def test_a_mutation_that_a_strategy_would_overwrite_is_refused():
    plugins = [ep.RealVectors(-1, 1, 3), ep.BatchFitness(sphere), ep.GaussianMutation(), ep.CMAES()]
    with pytest.raises(CompositionError, match="list GaussianMutation after it"):
        evolve(plugins, max_generations=1)


def test_cma_es_starts_again_when_its_children_tie():
    plugins = [ep.RealVectors(-1, 1, 4), ep.CMAES(offspring=6, restarts=2)]
    flat = ep.BatchFitness(lambda genes: np.zeros(len(genes)))
    result = evolve([*plugins, flat], population_size=1, seed=0)
    assert result.logbook.select("evals") == [1, 6, 6, 12, 12, 24, 24]
    assert result.stop_reason == "stalled"
