from types import SimpleNamespace

import numpy as np
import pytest
from deap import gp, tools

import evomed_plugins as ep
from evomed import EvomedError, evolve
from toy_problems import GA, deme_of, reals, sphere

X = np.random.default_rng(0).uniform(-2, 2, (300, 2))
Y = X[:, 0] * X[:, 1] + X[:, 0]
PRIMITIVES = ep.primitive_set(2, ["add", "sub", "mul"], weighted=False, constants=None)
TREES = [ep.Trees(PRIMITIVES, max_length=15), ep.TypedCrossover(), ep.TreeMutation(0.3)]


@pytest.mark.parametrize("scales", [[1, 1, 1], [1e-5, 1, 1e4]])
def test_nsga3_puts_one_individual_on_each_direction(scales):
    def simplex(x):
        corners = np.c_[x[:, 0] * x[:, 1], x[:, 0] * (1 - x[:, 1]), 1 - x[:, 0]]
        return corners * (1 + sphere(x[:, 2:] - 0.5))[:, None] * scales

    operators = [ep.SimulatedBinaryCrossover(), ep.PolynomialMutation()]
    plugins = [ep.RealVectors(0, 1, 4), ep.BatchFitness(simplex), *operators, ep.NSGA3()]
    front = evolve(plugins, population_size=15, max_generations=300, seed=0).front_fitness / scales
    distances = np.linalg.norm(front - tools.uniform_reference_points(3, 4)[:, None], axis=2)
    assert distances.min(axis=1).max() < 0.05


@pytest.mark.parametrize(
    ("epsilon", "errors", "shares"),
    [
        # The first is best on two cases, the second on one, and the third is never best.
        (False, [[0, 0, 9], [9, 9, 0], [1, 1, 1]], [2 / 3, 1 / 3, 0]),
        # The median absolute deviation is 1 in each case, so the third is always near enough.
        (True, [[0, 0, 9], [9, 9, 0], [1, 1, 1]], [0, 0, 1]),
        (True, [[np.inf, 0], [np.inf, 5], [np.inf, 5.5]], [1, 0, 0]),
    ],
)
def test_lexicase_chooses_with_the_odds_worked_out_by_hand(epsilon, errors, shares):
    deme = deme_of([0, 0, 0], cases=np.array(errors, float))
    chosen = ep.Lexicase(epsilon).evomed_select(3000, 2, deme, SimpleNamespace())
    assert np.bincount(chosen.ravel(), minlength=3) / 6000 == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize(
    "scheme",
    [
        [ep.Lexicase(down_sample=0.1), ep.MeanSquaredError(X, Y)],
        [ep.Lexicase(), ep.DownSampled(ep.ScaledSquaredError(X, Y))],
    ],
)
def test_down_sampled_lexicase_finds_a_formula(scheme):
    result = evolve([*TREES, *scheme, ep.ElitistReplacement()], max_generations=20, seed=0)
    assert gp.compile(result.best, PRIMITIVES)(*X.T) == pytest.approx(Y, abs=1e-5)


def test_survivors_are_judged_on_the_new_rows_and_the_winner_on_all():
    fitness = ep.MeanSquaredError(X, np.exp(Y))
    plugins = [*TREES, ep.DownSampled(fitness, 0.02), ep.PlusReplacement()]
    result = evolve(plugins, max_generations=6, seed=0)
    (deme,), trees = result.demes, TREES[0]
    sample = fitness.on_sample(deme.state["sampled_rows"])
    exact = [sample.exact_cost(trees, row) for row in deme.population.genes]
    assert deme.population.cost[:, 0] == pytest.approx(exact, rel=1e-4)
    assert result.best_fitness == pytest.approx(fitness.exact_cost(trees, result.winner.genes[0]))


def test_a_sample_has_both_classes_of_a_rare_outcome():
    fitness = ep.DownSampled(ep.LogLoss(X, np.arange(300) == 0), 0.01)
    result = evolve([*TREES, fitness, ep.Lexicase(), GA[1]], max_generations=3, seed=0)
    assert 0 in result.demes[0].state["sampled_rows"]


def test_lexicase_without_cases_says_so():
    with pytest.raises(EvomedError, match="no column 'cases'"):
        evolve([*reals(), ep.Lexicase(), GA[1]])
    with pytest.raises(EvomedError, match="RocAuc has no error for a single row"):
        evolve([*TREES, ep.RocAuc(X, Y > 0), ep.Lexicase(), GA[1]])


@pytest.mark.parametrize("topology", [[], [ep.Ring(2, 0.5, 2)], [ep.SEGA(2)]])
def test_map_elites_keeps_the_best_ever_seen_in_each_cell(topology):
    best = {}

    def fitness(genes):
        cells = np.minimum((genes[:, :2] + 5) // 2, 4).tolist()
        for cell, cost in zip(map(tuple, cells), sphere(genes), strict=True):
            best[cell] = min(cost, best.get(cell, np.inf))
        return {"fitness": sphere(genes), "features": genes[:, :2]}

    plugins = [*reals(ep.BatchFitness(fitness)), ep.MapElites(low=-5, high=5, bins=5), *topology]
    elites = evolve(plugins, population_size=20, max_generations=40, seed=0).state["elites"]
    assert dict(zip(map(tuple, elites["cell"].tolist()), elites.cost[:, 0], strict=True)) == best
    assert len(best) > 20


def test_map_elites_bins_a_log_variable_by_its_value():
    space = ep.Mixed({"dose": {"real": (1, 100), "log": True}})
    plugins = [space, ep.BatchFitness(lambda x: x["dose"]), ep.MapElites([0], 0, 100, 4)]
    result = evolve([*plugins, ep.GaussianMutation()], max_generations=5, seed=0)
    elites = result.state["elites"]
    assert sorted(elites["cell"][:, 0]) == [0, 1, 2, 3]
    assert (elites.cost // 25 == elites["cell"]).all()


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (ep.MapElites, {"low": [0, 0], "high": [1, 1, 1]}, "one for each feature"),
        (ep.MapElites, {"low": "a"}, "finite low below high"),
        (ep.MapElites, {"features": [0, 99]}, "not positions of genes"),
        (ep.NSGA3, {"directions": [[1, 0], [1]]}, "rows of 2 numbers"),
        (ep.NSGA3, {"directions": [[1, 0], [0, 0]]}, "not all 0"),
    ],
)
def test_a_wrong_grid_is_named(kind, settings, message):
    fitness = ep.BatchFitness(lambda x: x[:, : 2 if kind is ep.NSGA3 else 1])
    with pytest.raises(EvomedError, match=message):
        evolve([ep.RealVectors(0, 1, 3), fitness, kind(**settings)], max_generations=1, seed=0)
