import copy
import gc
import random
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import Batch, evolve, hookimpl
from toy_problems import GA, PROBLEMS, Watch, bits, outcome, reals, sphere, trees

OFFSPRING = [ep.GenderSpecific(), ep.OffspringSelection(max_pressure=8)]
SCHEMES = {
    "plain": GA,
    "offspring": OFFSPRING,
    "ring": [*OFFSPRING, ep.Ring(3, interval=3)],
    "sasegasa": [*OFFSPRING, ep.SASEGASA(3, generations=4, interval=2)],
    "absorbing": [*GA, ep.AbsorbingEvolution(lambda b: b.cost[:, 0] % 2 < 1, 2), ep.Stagnation(4)],
}


def run(plugins, **settings):
    return evolve(plugins, **{"population_size": 36, "max_generations": 10, "seed": 3} | settings)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_seed_gives_one_result_whatever_ran_before(problem):
    plugins = [*PROBLEMS[problem](), *SCHEMES["ring"]]
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, other, again = (outcome(run(plugins, seed=seed)) for seed in (1, 2, 1))
    assert first == again != other
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002


def test_two_tables_share_no_state():
    *plugins, fitness = trees()
    other = fitness.on(np.ones((7, 2)), np.arange(7))
    alone = outcome(run([*trees(), *GA]))
    assert outcome(run([*plugins, other, *GA])) != alone
    assert outcome(run([*plugins, fitness, *GA])) == alone


@dataclass
class Resume:
    """Keeps a run's fields as they were before the last observation, and gives them to the next."""

    saved: dict | None = None

    @hookimpl
    def evomed_start(self, run):
        vars(run).update(self.saved or {})

    @hookimpl(tryfirst=True)
    def evomed_observe(self, run):
        fields = "rng", "demes", "logbook", "state", "best", "chosen", "evaluations"
        self.saved = copy.deepcopy({name: getattr(run, name) for name in fields})


@pytest.mark.parametrize("problem", ["reals", "trees"])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("pause", [0, 5])
def test_a_resumed_run_equals_an_uninterrupted_one(pause, scheme, problem):
    *plugins, fitness = PROBLEMS[problem]()
    plugins += [ep.Cached(fitness, 50), *SCHEMES[scheme]]
    run([*plugins, resume := Resume()], max_generations=pause)
    assert outcome(run([*plugins, resume])) == outcome(run(plugins))


@pytest.mark.parametrize("problem", ["reals", "trees"])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("budget", [None, 400])
def test_the_result_is_the_same_for_any_n_jobs(budget, scheme, problem):
    plugins = [*PROBLEMS[problem](), *SCHEMES[scheme]]
    serial, parallel = (run(plugins, n_jobs=n, max_evaluations=budget) for n in (1, 2))
    assert outcome(serial) == outcome(parallel)
    assert parallel.algorithm.workers == (2 if "setup" in parallel.algorithm.owners else 1)


def test_noisy_dear_fitness_is_the_same_for_any_n_jobs():
    fitness = ep.from_deap(lambda x: sum(x) + random.random(), weights=[-1], dear=True)
    serial, parallel = (run([*reals(fitness), *OFFSPRING], n_jobs=n) for n in (1, 2))
    assert parallel.algorithm.workers == 2
    assert outcome(serial) == outcome(parallel)


def test_memory_is_flat_but_for_the_logbook():
    used = {}

    def measure(run):
        if run.generation in (100, 500):
            gc.collect()
            used[run.generation] = tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        run([*bits(1000), *GA, Watch(measure)], max_generations=500)
    finally:
        tracemalloc.stop()
    # One population is 36,000 bytes.
    assert (used[500] - used[100]) / 400 < 1000


def test_the_logbook_counts_resting_demes():
    def rest_the_leader(run):
        if run.generation == 0:
            leader = run.demes[0]
            leader.population = leader.population.replace(cost=np.full((leader.size, 1), -1.0))
            leader.stalled = True

    result = run([*reals(), *GA, ep.Ring(2, rate=0), Watch(rest_the_leader)])
    assert result.logbook.select("best")[1:] == [-1] * 10
    assert result.logbook.select("evals")[1:] == [17] * 10


def test_tuned_genes_and_extra_columns_reach_the_result():
    class Rounded:
        @hookimpl
        def evomed_evaluate(self, genes):
            return Batch(genes=genes.round(), cost=sphere(genes.round()), first=genes[:, 0].round())

    population = run([*reals(Rounded()), *GA], max_generations=2).population
    assert (population.genes % 1 == 0).all()
    assert population["first"].tolist() == population.genes[:, 0].tolist()
