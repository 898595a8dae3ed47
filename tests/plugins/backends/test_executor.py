import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import pytest

import evomed_plugins as ep
from cluster_hosts import wait_for
from evomed import EvomedError, Interrupted, evolve, hookimpl, map_plugin
from toy_problems import GA, bits, outcome


def test_spawned_processes_give_the_serial_result_and_their_death_is_an_error():
    plugins = [*bits(fitness=ep.BatchFitness(lambda genes: genes.sum(axis=1), dear=True)), *GA]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        pool = ep.ExecutorPool(executor, 2)
        for more in [], [ep.Ring(3, interval=2)]:
            serial, spread = (
                evolve([*plugins, *more, *owner], max_generations=6, seed=0)
                for owner in ([], [pool])
            )
            assert outcome(serial) == outcome(spread)
        assert pool.map(lambda *_: map_plugin(-1).workers, None, [1]) == [1]
        with pytest.raises(BrokenProcessPool):
            pool.map(lambda *_: os._exit(1), None, [1])


def test_data_is_sent_once_for_each_worker(tmp_path):
    sizes = []

    class Counting(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            sizes.append(sum(map(len, arguments)))
            return super().submit(function, *arguments)

    def work(data, task):
        (tmp_path / str(threading.get_ident())).touch()
        wait_for(lambda: len(list(tmp_path.iterdir())) == 3)
        return len(data) + task

    with Counting(3) as executor:
        results = ep.ExecutorPool(executor, 3).map(work, bytes(10**6), range(50))
    assert results == list(range(10**6, 10**6 + 50))
    assert sum(size > 10**6 for size in sizes) == 3


def test_errors_and_interrupts_come_back():
    def work(_, task):
        if task == "stop":
            raise Interrupted("half")
        return 1 / task

    with ThreadPoolExecutor(1) as executor:
        pool = ep.ExecutorPool(executor, 1)
        with pytest.raises(ZeroDivisionError) as caught:
            pool.map(work, None, [1, 0])
        assert "in work" in str(caught.value.__cause__)
        with pytest.raises(Interrupted) as caught:
            pool.map(work, None, [2, "stop", 4])
        assert caught.value.so_far == [0.5, "half", None]


@pytest.mark.parametrize(("executor", "workers"), [("dask", 2), (ThreadPoolExecutor(), 0)])
def test_bad_settings_are_refused(executor, workers):
    with pytest.raises(EvomedError, match="must be a"):
        ep.ExecutorPool(executor, workers)


def test_demes_that_took_longest_are_handed_out_first():
    orders = []

    class Timing:
        workers = 2

        @hookimpl
        def evomed_map(self, function, shared, tasks):
            orders.append([epoch.deme.size for epoch in tasks])
            done = [function(shared, task) for task in tasks]
            for epoch in done:
                epoch.seconds = -epoch.deme.size
            return done

    plugins, limits = [*bits(), *GA, ep.Ring(2, interval=1)], {"population_size": 21, "seed": 0}
    spread = evolve([*plugins, Timing()], max_generations=2, **limits)
    assert orders == [[11, 10], [10, 11], [10, 11]]
    assert outcome(spread) == outcome(evolve(plugins, max_generations=2, **limits))
