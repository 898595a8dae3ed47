import json
import os
import signal
import sys
import textwrap
from pathlib import Path

import pytest
from sklearn.datasets import make_classification

import evomed_plugins as ep
from cluster_hosts import EVOMED, HOSTS, three_hosts, wait_for, why_not
from evomed import evolve
from evomed_learn import KernelClassifier
from evomed_plugins.checkpoints.journal import Journal
from installed_packages import installed, offering

pytestmark = pytest.mark.skipif(bool(why_not()), reason=why_not() or "")

# `board` is how a test and the tasks tell each other how far they are.
PRELUDE = """
import json, os, sys, time
from pathlib import Path
import evomed, evomed_plugins as ep

board = Path(sys.argv[1])

def until(condition):
    while not condition():
        time.sleep(0.01)

def meet(count):
    host = os.environ.get("TEST_HOST", "head")
    (board / f"at {host} {os.getpid()}").touch()
    until(lambda: len(list(board.glob("at *"))) >= count)
    return host

def onemax(fitness, *more, seed=0):
    plugins = [ep.BitStrings(200), ep.BitFlip(), ep.Tournament(), ep.ElitistReplacement()]
    plugins += [ep.BatchFitness(fitness, maximise=True, dear=True), *more]
    try:
        result = evomed.evolve(plugins, population_size=30, max_generations=12, seed=seed)
    except evomed.Interrupted as interrupt:
        result = interrupt.so_far
    return [result.stop_reason, result.best, list(result.logbook)]

pool = evomed.map_plugin()
"""


def serial_onemax(*more, seed=0):
    plugins = [ep.BitStrings(200), ep.BitFlip(), ep.Tournament(), ep.ElitistReplacement()]
    plugins += [ep.BatchFitness(lambda genes: genes.sum(axis=1), maximise=True), *more]
    result = evolve(plugins, population_size=30, max_generations=12, seed=seed)
    return [result.stop_reason, result.best, list(result.logbook)]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with three_hosts(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(built):
    yield built
    built.clear()
    (built.disk / "journal").unlink(missing_ok=True)


@pytest.fixture
def launch(cluster, tmp_path):
    def launch(code, hosts="ada 1\nbo 1\ncy 1", **variables):
        (cluster.disk / "script.py").write_text(PRELUDE + textwrap.dedent(code))
        (cluster.disk / "hosts").write_text(hosts)
        command = "launch", "--hosts", "hosts", "script.py", tmp_path
        return cluster.start(*EVOMED, *command, **variables)

    return launch


def finish(process):
    out, err = process.communicate(timeout=240)
    assert process.returncode == 0, err
    return json.loads(out), err


def arrived(board):
    return sorted(file.name.split()[1] for file in board.glob("at *"))


def test_remote_workers_give_the_serial_results_with_no_shared_disk(cluster, launch, tmp_path):
    code = """
        from sklearn.datasets import make_classification
        from evomed_learn import KernelClassifier

        def ones(genes):
            assert not Path("script.py").exists()
            meet(3)
            return genes.sum(axis=1)

        def member(_, seed):
            return onemax(ones, ep.Checkpoint("journal", f"member {seed}"), seed=seed)

        X, y = make_classification(60, 5, random_state=0)
        svm = KernelClassifier(population_size=12, max_evaluations=48, random_state=0).fit(X, y)
        found = [onemax(ones), onemax(ones, ep.Ring(3, interval=4)), *pool.map(member, 0, [1, 2])]
        print(json.dumps([found, svm.predict_proba(X).tolist()]))
    """
    (found, probabilities), err = finish(launch(code))
    assert (arrived(tmp_path), err) == (list(HOSTS), "")
    islands = serial_onemax(ep.Ring(3, interval=4))
    assert found == [serial_onemax(), islands, serial_onemax(seed=1), serial_onemax(seed=2)]
    X, y = make_classification(60, 5, random_state=0)
    svm = KernelClassifier(population_size=12, max_evaluations=48, random_state=0).fit(X, y)
    assert probabilities == svm.predict_proba(X).tolist()
    assert Journal(cluster.disk / "journal").read("")[0].keys() == {"member 1", "member 2"}
    wait_for(lambda: not cluster.processes())


def test_only_loopback_listens_no_key_shows_and_a_killed_launcher_leaves_nothing(
    cluster, launch, tmp_path
):
    before = {name: cluster.listening(name) for name in HOSTS}
    code = """
        import ctypes, scoop, subprocess
        keys = scoop._control.execQueue.socket.keys
        print(json.dumps([keys.broker, keys.public, keys.secret]), flush=True)

        def work(_, task):
            subprocess.Popen(["sleep", "600"])
            meet(4)
            # As compiled code may, this never lets another thread run.
            ctypes.PyDLL(None).sleep(600 * task)

        pool.map(work, None, [0, 0, 1, 1])
    """
    process = launch(code, "localhost 1\nada 1\nbo 1\ncy 1")
    keys = json.loads(process.stdout.readline())
    wait_for(lambda: len(arrived(tmp_path)) == 4)
    assert {name: cluster.listening(name) for name in HOSTS} == before
    (address,) = cluster.listening("head")
    assert address.startswith("127.0.0.1:")
    places = [
        Path(f"/proc/{p}/{part}") for p in cluster.processes() for part in ("cmdline", "environ")
    ]
    files = [file for file in cluster.folder.rglob("*") if file.is_file()]
    shown = "\0".join(place.read_text(errors="replace") for place in places + files)
    tunnels = {
        Path(word.partition(":")[0])
        for word in shown.split("\0")
        if word.startswith("/tmp/evomed-")
    }
    assert [tunnel.stat().st_mode & 0o777 for tunnel in tunnels] == [0o600] * 3
    process.kill()
    shown += process.communicate(timeout=90)[1]
    assert not [key for key in keys if key in shown]
    wait_for(lambda: not cluster.processes())
    assert not any(tunnel.exists() for tunnel in tunnels)


def test_a_host_that_stops_answering_costs_a_retry(cluster, launch, tmp_path):
    code = """
        def work(_, task):
            host = meet(3)
            until((board / "unplugged").exists)
            return task, host

        print(json.dumps(pool.map(work, None, range(6))))
    """
    process = launch(code, EVOMED_HOST_TIMEOUT="8")
    wait_for(lambda: len(arrived(tmp_path)) == 3 or process.poll() is not None)
    cluster.plug("bo", "down")
    try:
        (tmp_path / "unplugged").touch()
        results, err = finish(process)
    finally:
        cluster.plug("bo", "up")
    assert [task for task, _ in results] == list(range(6))
    assert {host for _, host in results} == {"ada", "cy"}
    assert "lost the host bo" in err
    wait_for(lambda: not cluster.processes())


def test_ctrl_c_leaves_nothing_and_the_checkpoint_resumes(cluster, launch, tmp_path):
    code = """
        def ones(genes):
            if (board / "half").exists() and not (board / "again").exists():
                meet(3)
                time.sleep(600)
            return genes.sum(axis=1)

        class Half:
            affects_result = False

            @evomed.hookimpl
            def evomed_observe(self, run):
                print(run.generation, end=" ", file=sys.stderr)
                if run.generation == 6:
                    (board / "half").touch()

        print(json.dumps(onemax(ones, ep.Ring(3, interval=2), Half(), ep.Checkpoint("journal"))))
    """
    process = launch(code)
    wait_for(lambda: len(arrived(tmp_path)) == 3 or process.poll() is not None)
    os.killpg(process.pid, signal.SIGINT)
    (reason, _, logbook), _ = finish(process)
    assert (reason, len(logbook)) == ("interrupted", 7)
    wait_for(lambda: not cluster.processes())
    (tmp_path / "again").touch()
    resumed, generations = finish(launch(code, "localhost 2"))
    assert generations == "6 8 10 12 "
    assert resumed == serial_onemax(ep.Ring(3, interval=2))


def test_each_unfit_host_is_named_with_its_cause_before_any_work(cluster, launch, tmp_path):
    odd = tmp_path / "it's $(touch x) `y`; z"
    (info := odd / "evomed-9.9.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: evomed\nVersion: 9.9\n")
    (info / "entry_points.txt").write_text("[evomed]\nplugins = evomed_plugins.entry_points\n")
    (odd / "python").write_text(f'#!/bin/sh\nPYTHONPATH="${{0%/*}}" exec {sys.executable} "$@"\n')
    (odd / "python").chmod(0o755)
    hosts = f"ada 1\nbo 1 {odd}/python\ncy 1 /no/python\nclosed\nstranger"
    with installed(tmp_path, {"my-plugins": offering({})}):
        process = launch("print('began')", hosts, PYTHONPATH=str(tmp_path))
    out, err = process.communicate(timeout=90)
    assert (process.returncode, out) == (2, "")
    causes = dict(part.split(": ", 1) for part in err.replace("error:", ";").split("; host ")[1:])
    assert causes["ada"] == "my-plugins is missing there and 1.0 here"
    assert "evomed is 9.9 there" in causes["bo"]
    assert "/no/python" in causes["cy"]
    assert "Connection refused" in causes["closed"]
    assert "Host key verification failed" in causes["stranger"]
    assert "stranger" not in (cluster.folder / "known_hosts").read_text()
    err = launch("", "strict").communicate(timeout=90)[1]
    assert "host strict: its sshd refuses to forward" in err
    wait_for(lambda: not cluster.processes())


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="SCOOP's workers need load_module")
def test_a_script_under_scoops_own_launcher_uses_its_pool_and_is_warned_once(cluster, tmp_path):
    code = """
        def ones(genes):
            if not (board / "met").exists():
                (board / f"at head {os.getpid()}").touch()
                time.sleep(0.05)
            return genes.sum(axis=1)

        if __name__ == "__main__":
            while len(list(board.glob("at *"))) < 2:
                onemax(ones, ep.Target(0))
            (board / "met").touch()
            print(json.dumps([onemax(ones), onemax(ones, ep.Ring(3, interval=4))]))
    """
    (cluster.disk / "script.py").write_text(PRELUDE + textwrap.dedent(code))
    found, err = finish(
        cluster.start(sys.executable, "-m", "scoop", "-n", 2, "script.py", tmp_path)
    )
    assert found == [serial_onemax(), serial_onemax(ep.Ring(3, interval=4))]
    assert err.count("opens ports on every interface") == err.count("`evomed launch`") == 1
