import random

import numpy as np
import pytest
from deap import gp, tools
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from evomed import Batch, EvomedError, Interrupted, evolve
from evomed.algorithm import count_jobs
from toy_problems import GA, Watch, bits, reals, sphere

PARETO = [ep.CrowdedTournament(), ep.NSGA2()]


def test_the_best_of_several_objectives_is_on_the_front():
    fitness = ep.BatchFitness(lambda x: np.c_[x[:, 0], x.sum(axis=1)], maximise=True)
    result = evolve([*bits(30, fitness), *PARETO], max_generations=40, seed=0)
    assert [result.best_fitness] == result.front_fitness.tolist() == [[1, 30]]


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 0, 1e-300, 1, np.inf]),
            st.sampled_from([-1e300, -1, 0, 1e-9, 1e17, 1e300]),
        ),
        min_size=1,
    )
)
def test_rows_are_ordered_by_violation_and_then_by_cost(rows):
    violation, cost = np.array(rows, float).T
    batch = Batch(cost=cost[:, None], violation=violation)
    assert [rows[row] for row in batch.order()] == sorted(rows)


@pytest.mark.parametrize("selection", [ep.from_deap(tools.selLexicase), ep.Lexicase(False)])
def test_under_lexicase_the_best_has_the_best_total(selection):
    totals = []

    def cases(individual):
        totals.append(sum(individual))
        return individual

    plugins = [*bits(20, ep.from_deap(cases, weights=[1] * 20)), selection, ep.ElitistReplacement()]
    result = evolve(plugins, max_generations=8, seed=0)
    assert result.best_fitness == sum(result.best) == max(totals) >= 19
    assert result.winner["cases"].shape == (1, 20)


def noisy(genes, seeds):
    return sphere(genes) + [random.Random(seed).gauss(0, 0.1) for seed in seeds.tolist()]


@pytest.mark.parametrize(
    "fitness",
    [
        ep.BatchFitness(noisy),
        ep.from_deap(lambda x: np.dot(x, x) + random.gauss(0, 0.1), weights=[-1]),
    ],
)
def test_the_winner_under_noise_is_not_the_luckiest(fitness):
    result = evolve([*reals(fitness), *GA], max_generations=80, seed=0)
    assert min(result.logbook.select("best")) < -0.2
    assert result.best_fitness == pytest.approx(np.dot(result.best, result.best), abs=0.07)


@pytest.mark.parametrize("columns", [[np.nan], [0, np.nan]])
def test_a_fitness_that_is_nan_everywhere_is_an_error(columns):
    fitness = ep.BatchFitness(lambda genes: np.tile(columns, (len(genes), 1)))
    with pytest.raises(EvomedError, match="BatchFitness gave NaN"):
        evolve([*reals(fitness), *PARETO], max_generations=2)


def test_ctrl_c_ends_a_loop_over_seeds():
    def press(run):
        if run.seed == 1 and run.generation == 2 and not run.stop_reason:
            raise KeyboardInterrupt

    results = []
    runs = (evolve([*bits(), *GA, Watch(press)], max_generations=4, seed=s) for s in range(3))
    with pytest.raises(Interrupted) as caught:
        results.extend(runs)
    assert (len(results), len(caught.value.so_far.logbook)) == (1, 3)


@pytest.mark.parametrize("functions", [["add", "mul"], ["sub"]])
def test_a_scaled_formula_has_the_fitness_reported(functions):
    X = np.random.default_rng(0).normal(size=(50, 2))
    y, primitives = 40 + 9 * X[:, 0] + X[:, 1] ** 3, ep.primitive_set(2, functions)
    plugins = [ep.Trees(primitives), ep.TreeMutation(), ep.ScaledSquaredError(X, y), *GA]
    result = evolve(plugins, max_generations=2, seed=0)
    errors = gp.compile(result.best, primitives)(*X.T) - y
    assert np.mean(errors**2) == pytest.approx(result.best_fitness, rel=1e-3)


def test_all_cores_are_those_of_the_cpu_quota(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 3)
    assert (count_jobs(-1), count_jobs(-2)) == (3, 2)
