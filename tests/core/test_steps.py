import gc
import threading

import numpy as np
import pytest

import evomed_plugins as ep
from cluster_hosts import wait_for
from evomed import AskTell, EvomedError, Result, evolve, steps
from toy_problems import GA, Watch, outcome, reals, sphere

SCHEMES = {
    "plain": GA,
    "offspring": [ep.Roulette(), ep.OffspringSelection(0.5, max_pressure=5)],
    "islands": [*GA, ep.Ring(2, interval=3)],
}
SETTINGS = {"population_size": 12, "max_evaluations": 130, "seed": 4}


def search(*more, **settings):
    return AskTell([*reals()[:-1], *more], **SETTINGS | settings)


def test_steps_yield_each_epoch_and_end_with_evolves_result():
    plugins, seen = [*reals(), *SCHEMES["islands"]], []
    for run in steps(plugins, max_generations=7, seed=0):
        seen.append((run.generation, Result.of(run).stop_reason))
    assert seen == [(0, "running"), (3, "running"), (6, "running"), (7, "generations")]
    assert outcome(Result.of(run)) == outcome(evolve(plugins, max_generations=7, seed=0))


def test_observers_hear_of_a_reason_and_of_leaving_the_loop():
    reasons = []
    plugins = [*reals(), *GA, Watch(lambda run: reasons.append(run.stop_reason))]
    for run in steps(plugins):
        run.stop_reason = "enough"
    for _ in steps(plugins):
        break
    assert reasons == [None, "enough", None, "interrupted"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_ask_and_tell_give_the_run_of_evolve(scheme):
    asking = search(*SCHEMES[scheme], n_jobs=2)
    while not asking.done:
        asking.ask()[:] = 0
        asking.tell(sphere(asking.ask()))
    assert outcome(asking.result) == outcome(evolve([*reals(), *SCHEMES[scheme]], **SETTINGS))
    with pytest.raises(EvomedError, match=r"has ended \(evaluations\)"):
        asking.ask()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_process_may_end_between_each_ask_and_tell(scheme, tmp_path):
    told = 0
    while not (asking := search(*SCHEMES[scheme], ep.Checkpoint(tmp_path / "run"))).done:
        costs = sphere(asking.ask())
        search(*SCHEMES[scheme], ep.Checkpoint(tmp_path / "run")).tell(costs)
        told += len(costs)
        assert told <= 130
    assert outcome(asking.result) == outcome(evolve([*reals(), *SCHEMES[scheme]], **SETTINGS))


def test_a_wrong_answer_is_named_and_can_be_given_again():
    asking = search(*GA)
    with pytest.raises(EvomedError, match="no result before"):
        _ = asking.result
    with pytest.raises(EvomedError, match=r"tell gave costs of shape \(2,\) for 12"):
        asking.tell([1, 2])
    asking.tell(np.arange(12), violation=np.arange(12) < 5)
    assert asking.result.best_fitness == 5
    with pytest.raises(EvomedError, match="same objectives and constraints"):
        asking.tell(np.arange(11))
    asking.tell(np.arange(11), violation=np.zeros(11))
    assert asking.result.best_fitness == 0


def test_the_loops_errors_reach_the_caller():
    with pytest.raises(EvomedError, match="BatchFitness and AskTell both own"):
        AskTell([*reals(), *GA])
    with pytest.raises(EvomedError, match="needs a single objective"):
        search(*GA).tell(np.zeros((12, 2)))


def test_an_abandoned_search_leaves_no_thread():
    before = set(threading.enumerate())
    asking = search(*GA)
    (thread,) = set(threading.enumerate()) - before
    del asking
    gc.collect()
    wait_for(lambda: not thread.is_alive())


@pytest.mark.parametrize("start", [steps, AskTell])
def test_a_misspelt_setting_gets_the_right_one(start):
    with pytest.raises(EvomedError, match="'max_generation'; did you mean 'max_generations'"):
        start([*reals(), *GA], max_generation=3)
