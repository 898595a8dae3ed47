import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import evomed_plugins as ep
from cluster_hosts import is_running, meet, wait_for
from evomed import EvomedError, Interrupted, evolve
from evomed_plugins.global_random import seeded_globals
from toy_problems import GA, bits

CORES = ep.LocalCores(2)


def test_results_are_in_order_and_come_from_other_processes(tmp_path):
    def work(shared, task):
        meet(tmp_path)
        time.sleep(0.02 * (task == 0))
        return shared + task, os.getpid()

    values, processes = zip(*CORES.map(work, 100, range(7)), strict=True)
    assert values == tuple(range(100, 107))
    assert len(set(processes) - {os.getpid()}) == 2
    assert CORES.map(work, 200, [1, 2])[1][0] == 202
    assert CORES.map(work, 0, []) == []


def test_one_job_stays_in_this_process():
    assert ep.LocalCores().map(lambda *_: os.getpid(), None, [1, 2], 1) == [os.getpid()] * 2


def test_a_worker_maps_serially():
    def nested(shared, task):
        return set(ep.LocalCores(2).map(lambda *_: os.getpid(), None, [1, 2])) == {os.getpid()}

    assert CORES.map(nested, None, [1, 2]) == [True, True]


def test_shared_reaches_each_worker_once_a_run(tmp_path):
    arrivals = tmp_path / "arrivals"

    class Fitness:
        def __call__(self, genes):
            return genes.sum(axis=1)

        def __getstate__(self):
            return True

        def __setstate__(self, state):
            with arrivals.open("a") as file:
                print(os.getpid(), file=file)
            meet(tmp_path)

    evolve([*bits(fitness=ep.BatchFitness(Fitness(), dear=True)), *GA], max_generations=5, n_jobs=2)
    processes = arrivals.read_text().split()
    assert len(processes) == len(set(processes)) == 2


def test_an_error_arrives_with_its_traceback():
    def divide(shared, task):
        return shared / task

    with pytest.raises(ZeroDivisionError) as caught:
        CORES.map(divide, 1, [1, 0, 2])
    assert "in divide" in str(caught.value.__cause__)


def test_an_unpicklable_result_is_an_error():
    with pytest.raises(EvomedError, match="must be picklable"):
        CORES.map(lambda *_: threading.Lock(), None, [1, 2])


def test_a_dead_worker_is_an_error_and_the_others_are_ended():
    with pytest.raises(EvomedError, match=r"died \{EXIT\(9\)\}"):
        CORES.map(lambda _, task: os._exit(9) if task else time.sleep(600), None, [0, 1])
    assert not multiprocessing.active_children()


def test_ctrl_c_collects_what_the_tasks_have(tmp_path):
    def work(parent, task):
        try:
            if task == "long":
                (tmp_path / "started").touch()
                time.sleep(600)
            if task == "interrupts":
                while not (tmp_path / "started").exists():
                    time.sleep(0.01)
                time.sleep(0.2)
                os.kill(parent, signal.SIGINT)
                time.sleep(600)
        except KeyboardInterrupt:
            raise Interrupted(f"part of {task}") from None
        return task

    with pytest.raises(Interrupted) as caught:
        CORES.map(work, os.getpid(), ["short", "long", "interrupts", "never"])
    assert caught.value.so_far == ["short", "part of long", "part of interrupts", None]
    assert not multiprocessing.active_children()


SCRIPT = """
import os, time
import evomed, evomed_plugins as ep

calls = 0

def ones(genes):
    global calls
    calls += 1
    if calls == 50:
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(600)
    return genes.sum(axis=1)

plugins = [ep.BitStrings(30), ep.BitFlip(), ep.Tournament(), ep.ElitistReplacement()]
plugins += [ep.BatchFitness(ones, maximise=True), ep.Ring(2, interval=1000)]
try:
    evomed.evolve(plugins, n_jobs=2, seed=0)
except evomed.Interrupted as interrupt:
    result = interrupt.so_far
print(result.stop_reason, result.best_fitness, len(result.logbook))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kill", [False, True])
def test_a_script_that_is_interrupted_or_killed_leaves_no_worker(kill, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"], start_new_session=True, **pipes
    ) as script:
        workers = [int(script.stdout.readline()) for _ in range(2)]
        if kill:
            script.kill()
        else:
            os.killpg(script.pid, signal.SIGINT)
        output = script.communicate(timeout=60)
    if not kill:
        # One worker may have made both first populations.
        assert output in [(f"interrupted 30.0 {rows}\n", "") for rows in (49, 50)]
    wait_for(lambda: not any(map(is_running, workers)))


@pytest.mark.parametrize("draw", [random.random, random.randint, np.random.randint])
def test_the_global_generators_methods_stay_the_global_ones(draw):
    def work(draw, seed):
        with seeded_globals(seed):
            return draw() if draw.__name__ == "random" else draw(0, 10**9)

    assert CORES.map(work, draw, [1, 2]) == [work(draw, 1), work(draw, 2)]
