import logging
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scoop
import zmq
from scoop import futures

import evomed_plugins as ep
from cluster_hosts import is_running, wait_for
from evomed import EvomedError, Interrupted, evolve, map_plugin
from evomed_plugins.backends.cluster.hosts import Host
from evomed_plugins.backends.cluster.pools import open_pool
from evomed_plugins.backends.cluster.scoop_internals import LISTEN
from toy_problems import GA, bits, outcome

POOL = ep.ScoopPool()


@pytest.fixture(autouse=True)
def few_imports(monkeypatch):
    """Or each pool would import all that the other tests have."""
    monkeypatch.setattr("evomed_plugins.backends.cluster.broker.PRELOADED", ("toy_problems",))


@pytest.fixture
def pool():
    with open_pool([Host(workers=2)]) as pool:
        yield pool


def on_both(board, function=os.getpid):
    """What the function gives in each of the two workers."""
    board.mkdir()

    def meet(_, task):
        (board / task).touch()
        wait_for(lambda: len(list(board.iterdir())) == 2)
        return function()

    return POOL.map(meet, None, "ab")


@pytest.mark.parametrize("more", [[], [ep.Ring(2)]])
def test_asking_for_scoop_with_no_pool_is_an_error(more):
    with pytest.raises(EvomedError, match="no SCOOP pool is running"):
        evolve([*bits(), *GA, *more, POOL])
    with pytest.raises(EvomedError, match="evomed launch"):
        POOL.map(max, 0, [1])


def test_a_pool_is_used_inside_its_block_and_leaves_no_trace(tmp_path):
    logger, state = logging.getLogger("someone's"), random.getstate()
    with open_pool([Host(workers=2)]):
        assert (map_plugin(), map_plugin(7).workers) == (POOL, 2)
        workers = on_both(tmp_path / "first")
        assert len(set(on_both(tmp_path / "draws", lambda: np.random.random()))) == 2  # noqa: NPY002
        assert POOL.map(lambda *_: map_plugin(-1).workers, None, [1]) == [1]
        assert POOL.map(max, 0, []) == []
        assert POOL.map(lambda _, name: name in sys.modules, None, ["toy_problems"]) == [True]
        with ThreadPoolExecutor(3) as threads:
            sums = threads.map(lambda n: POOL.map(int.__add__, n, range(300)), [1, 2, 3])
            assert list(sums) == [list(range(n, n + 300)) for n in (1, 2, 3)]
        with pytest.raises(EvomedError, match="already runs"), open_pool([Host(workers=1)]):
            pass
    assert map_plugin(3) == ep.LocalCores(3)
    assert (logger.disabled, random.getstate()) == (False, state)
    assert os.getpid() not in workers
    wait_for(lambda: not any(map(is_running, workers)))


def test_data_reaches_each_worker_once_a_run(pool, tmp_path):
    arrivals = tmp_path / "arrivals"

    class Fitness:
        def __call__(self, genes):
            wait_for(lambda: len(arrivals.read_text().split()) > 1)
            return -genes.sum(axis=1)

        def __getstate__(self):
            return True

        def __setstate__(self, state):
            with arrivals.open("a") as file:
                print(os.getpid(), file=file)

    plugins = [*bits(fitness=ep.BatchFitness(Fitness(), dear=True)), *GA]
    spread = evolve(plugins, max_generations=5, seed=0)
    processes = arrivals.read_text().split()
    assert len(processes) == len(set(processes)) == 2
    assert outcome(spread) == outcome(
        evolve([*plugins, ep.LocalCores(1)], max_generations=5, seed=0)
    )


def test_an_error_comes_at_once_with_its_traceback_and_frees_the_workers(pool, tmp_path):
    def divide(shared, task):
        time.sleep(600 * task)
        return shared / task

    with pytest.raises(ZeroDivisionError) as caught:
        POOL.map(divide, 1, [1, 0, 1, 1, 1])
    assert "in divide" in str(caught.value.__cause__)
    with pytest.raises(EvomedError, match="must be picklable"):
        POOL.map(lambda *_: threading.Lock(), None, [1, 2])
    assert len(set(on_both(tmp_path / "after"))) == 2


def test_a_killed_busy_worker_costs_one_retry(pool, tmp_path, capsys):
    def work(_, task):
        with (tmp_path / "begun").open("a") as file:
            print(task, file=file)
        if task == 2 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    assert POOL.map(work, None, range(5)) == [0, 1, 2, 3, 4]
    assert sorted((tmp_path / "begun").read_text().split()) == list("012234")
    assert "a worker on localhost died (signal 9)" in capsys.readouterr().err


def test_killed_idle_workers_are_replaced(pool, tmp_path):
    first = on_both(tmp_path / "first")
    for worker in first:
        os.kill(worker, signal.SIGKILL)
    assert len(set(on_both(tmp_path / "second")) - set(first)) == 2


def test_retries_are_bounded(pool, tmp_path):
    def crash(_, task):
        (tmp_path / str(os.getpid())).touch()
        os._exit(7)

    with pytest.raises(EvomedError, match="lost its worker 4 times, last to exit code 7"):
        POOL.map(crash, None, [1])
    assert len(list(tmp_path.iterdir())) == 4
    assert POOL.map(max, 2, [1, 3]) == [2, 3]


def test_losing_the_last_host_is_an_error_and_its_workers_end(pool, tmp_path):
    workers = on_both(tmp_path / "first")

    def kill_agent(_, task):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)

    for function in kill_agent, max:
        with pytest.raises(EvomedError, match="no host is left; the last was localhost"):
            POOL.map(function, 0, [1])
    wait_for(lambda: not any(map(is_running, workers)))


def test_workers_that_cannot_start_are_an_error(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os\nos.register_at_fork(after_in_child=lambda: os._exit(1))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with open_pool([Host(workers=1)]), pytest.raises(EvomedError, match="die as they start"):
        POOL.map(max, 0, [1])


def test_ctrl_c_collects_what_the_tasks_have_and_the_pool_goes_on(pool, tmp_path, monkeypatch):
    monkeypatch.setattr("evomed_plugins.backends.scoop_map.GRACE_SECONDS", 60)

    def work(parent, task):
        try:
            if task != "short":
                (tmp_path / task).touch()
                if task == "interrupts":
                    wait_for((tmp_path / "long").exists)
                    os.kill(parent, signal.SIGINT)
                time.sleep(600)
        except KeyboardInterrupt:
            raise Interrupted(f"part of {task}") from None
        return task

    with pytest.raises(Interrupted) as caught:
        POOL.map(work, os.getpid(), ["short", "long", "interrupts", "never"])
    assert caught.value.so_far == ["short", "part of long", "part of interrupts", None]
    assert len(set(on_both(tmp_path / "after"))) == 2


def test_scoops_own_calls_work(pool):
    assert list(futures.map(pow, [2, 3], [3, 2])) == [8, 9]
    assert futures.mapReduce(abs, max, range(-9, 5)) == 9
    with pytest.raises(ValueError, match="invalid literal") as caught:
        futures.submit(int, "x").result()
    assert "Traceback" in str(caught.value.__cause__)
    with pytest.raises(EvomedError, match="must be picklable"):
        futures.submit(open, os.devnull).result()


@pytest.mark.parametrize("client", ["ours", "no key", "another key"])
def test_only_a_client_with_the_key_is_served(pool, client):
    line = scoop._control.execQueue.socket
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        if client != "no key":
            ours = line.keys.public.encode(), line.keys.secret.encode()
            socket.curve_serverkey = line.keys.broker.encode()
            pair = ours if client == "ours" else zmq.curve_keypair()
            socket.curve_publickey, socket.curve_secretkey = pair
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as thrown_out:
            socket.connect(line.address)
            socket.send(LISTEN)
            wait_for(lambda: socket.poll(0) or thrown_out.poll(0))
            assert bool(socket.poll(0)) == (client == "ours")
