import signal
import time

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import Interrupted, evolve
from toy_problems import GA, Watch, bits, ones, reals, sphere

OFFSPRING = [ep.Roulette(), ep.OffspringSelection(max_pressure=10)]


class Recorded:
    """The sphere function, which notes each value and calls `before` ahead of each batch."""

    def __init__(self, before=lambda seen, genes: None):
        self.seen, self.before = [], before

    def __call__(self, genes):
        self.before(self.seen, genes)
        self.seen += sphere(genes).tolist()
        return sphere(genes)

    def accounts_for(self, result):
        books = result.best_fitness, result.n_evaluations, result.logbook[-1]["total_evals"]
        return books == (min(self.seen), len(self.seen), len(self.seen))


@pytest.mark.parametrize("topology", [[], [ep.Ring(2, interval=4)]])
@pytest.mark.parametrize("generations", [0, 1, 6])
def test_generations(generations, topology):
    result = evolve([*bits(), *GA, *topology], max_generations=generations)
    assert result.stop_reason == "generations"
    assert result.logbook.select("gen") == [*range(generations + 1)]


def test_without_limits_a_run_has_1000_generations():
    assert len(evolve([*bits(), *GA], population_size=2).logbook) == 1001


@pytest.mark.parametrize("topology", [[], [ep.Ring(3)], [ep.SASEGASA(3)]])
@pytest.mark.parametrize("scheme", [GA, OFFSPRING])
@pytest.mark.parametrize("budget", [1, 2, 59, 60, 61, 1234])
def test_evaluations_are_spent_exactly(budget, scheme, topology):
    plugins = [*reals(ep.BatchFitness(fitness := Recorded())), *scheme, *topology]
    result = evolve(plugins, population_size=60, max_evaluations=budget, seed=0)
    assert (result.stop_reason, result.n_evaluations) == ("evaluations", budget)
    assert fitness.accounts_for(result)


@pytest.mark.parametrize("topology", [[], [ep.Ring(3)]])
def test_stalling(topology):
    result = evolve([*bits(8), *OFFSPRING, *topology], seed=0)
    assert (result.stop_reason, result.best_fitness) == ("stalled", 8)


@pytest.mark.parametrize("topology", [[], [ep.Ring(3)]])
@pytest.mark.parametrize(("seconds_each", "size"), [(1, 1000), (0.01, 200), (0.001, 30)])
def test_slow_fitness_stops_near_the_limit(seconds_each, size, topology, monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    began = now[0]

    def take_time(seen, genes):
        now[0] += seconds_each * len(genes)

    plugins = [*reals(ep.BatchFitness(fitness := Recorded(take_time))), *GA, *topology]
    result = evolve(plugins, population_size=size, max_time=5, seed=0)
    assert result.stop_reason == "time"
    assert 5 <= now[0] - began <= 5.5 + 3 * seconds_each
    assert fitness.accounts_for(result)


def test_a_quick_first_child_does_not_let_slow_ones_overrun(monkeypatch):
    began, now = time.time(), [0.0]
    monkeypatch.setattr(time, "time", lambda: began + now[0])

    def take_time(seen, genes):
        now[0] += 0.05 * len(genes) * (len(seen) >= 3)

    plugins = [*reals(ep.BatchFitness(Recorded(take_time))), *GA]
    assert evolve(plugins, population_size=5000, max_time=5, seed=0).stop_reason == "time"
    assert 5 <= now[0] <= 5.5


@pytest.mark.parametrize("topology", [[], [ep.Ring(3)]])
@pytest.mark.parametrize("scheme", [GA, OFFSPRING])
@pytest.mark.parametrize("after", [10, 500])
def test_ctrl_c_is_raised_with_the_best_so_far(after, scheme, topology):
    def interrupt(seen, genes):
        if len(seen) > after:
            signal.raise_signal(signal.SIGINT)

    reasons = []
    plugins = [*reals(ep.BatchFitness(fitness := Recorded(interrupt))), *scheme, *topology]
    with pytest.raises(Interrupted) as caught:
        evolve([*plugins, Watch(lambda run: reasons.append(run.stop_reason))], seed=0)
    result = caught.value.so_far
    assert result.stop_reason == reasons[-1] == "interrupted"
    assert fitness.accounts_for(result)


def test_ctrl_c_before_any_result_is_raised():
    with pytest.raises(KeyboardInterrupt):
        evolve([*bits(fitness=ep.BatchFitness(lambda _: signal.raise_signal(signal.SIGINT))), *GA])


def test_an_observers_reason_is_shown_to_all_observers():
    reasons = []
    watchers = [
        Watch(lambda run: reasons.append(run.stop_reason)),
        Watch(lambda run: "enough" if run.generation == 1 else None),
    ]
    assert evolve([*bits(), *GA, *watchers]).stop_reason == "enough"
    assert reasons == [None, None, "enough"]


@pytest.mark.parametrize("maximise", [False, True])
def test_nan_never_wins(maximise):
    fitness = ep.BatchFitness(lambda g: np.where(g[:, 0], np.nan, ones(g)), maximise)
    result = evolve([*bits(fitness=fitness), *GA], max_generations=40, seed=0)
    assert result.best == [0] + [maximise] * 23
