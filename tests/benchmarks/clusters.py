"""What a pool gains and costs.

`kernel`, `short-kernel` and `islands` run serially and under `evomed launch --workers 2`.
`hosts` puts 16 workers on three network namespaces, and needs root.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import evomed
import evomed_plugins as ep

SCRIPT = str(Path(__file__).resolve())
SLEEP = 0.05


def kernel(large):
    from sklearn.datasets import load_breast_cancer, make_classification

    from evomed_learn import KernelClassifier

    X, y = load_breast_cancer(return_X_y=True)
    model = KernelClassifier(pos_label=0, random_state=0)
    if large:
        X, y = make_classification(1000, 20, n_informative=8, random_state=0)
        model.set_params(population_size=400, max_evaluations=20_000)
    began = time.perf_counter()
    return model.fit(X, y).predict_proba(X).tolist(), time.perf_counter() - began


def islands():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 8))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + rng.normal(size=len(X))
    plugins = [ep.Trees(ep.primitive_set(8)), ep.TypedCrossover(), ep.TreeMutation(), ep.Ring(4)]
    plugins += [ep.MeanSquaredError(X, y), ep.GenderSpecific(), ep.OffspringSelection()]
    began = time.perf_counter()
    result = evomed.evolve(plugins, population_size=4000, max_evaluations=3_000_000, seed=0)
    return str(result.best), time.perf_counter() - began


def sleeping(population_size):
    def fitness(genes):
        for _ in genes:
            time.sleep(SLEEP)
        return genes.sum(axis=1)

    plugins = [ep.BitStrings(100), ep.PointCrossover(), ep.BitFlip(), ep.Tournament()]
    plugins += [ep.ElitistReplacement(), ep.BatchFitness(fitness, dear=True)]
    began = time.perf_counter()
    result = evomed.evolve(plugins, population_size=population_size, max_generations=19, seed=0)
    return result.n_evaluations * SLEEP / evomed.map_plugin().workers, time.perf_counter() - began


def costs():
    pool, data = evomed.map_plugin(), np.random.default_rng(0).bytes(10**7)

    def seconds(function, shared, tasks):
        times = []
        for _ in range(5):
            began = time.perf_counter()
            pool.map(function, shared, tasks)
            times.append(time.perf_counter() - began)
        return statistics.median(times)

    # Each task waits, so that every worker takes one.
    everyone = seconds(lambda *_: time.sleep(1), data, range(pool.workers)) - 1
    return {
        "ms a task": seconds(lambda *_: None, None, range(2000)) / 2,
        "ms a MB of tasks or results": seconds(lambda _, t: t, None, [data[: 10**6]] * 50) * 10,
        "ms a MB of data and worker": everyone * 100 / pool.workers,
    }


JOBS = {
    "kernel": lambda: kernel(large=True),
    "short-kernel": lambda: kernel(large=False),
    "islands": islands,
    "sleep-100": lambda: sleeping(100),
    "sleep-320": lambda: sleeping(320),
    "costs": costs,
}


def timed(start, *command):
    began = time.perf_counter()
    out, err = (process := start(*command)).communicate()
    assert process.returncode == 0, err
    return json.loads(out), time.perf_counter() - began


def two_workers(job, repeats):
    def start(*command):
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, env=one_thread)

    began = time.perf_counter()
    for process in [start(SCRIPT, job, "--inside") for _ in range(2)]:
        process.communicate()
    print(f"{job}: two serial commands at once {time.perf_counter() - began:.1f} s", flush=True)
    for _ in range(repeats):
        (serial, inner), whole = timed(start, SCRIPT, job, "--inside")
        launch = "-m", "evomed_plugins", "launch", "--workers", "2"
        (spread, inner_2), whole_2 = timed(start, *launch, SCRIPT, job, "--inside")
        assert serial == spread
        print(
            f"{job}: the search {inner:.1f} s / {inner_2:.1f} s = {inner / inner_2:.2f}, "
            f"the command {whole:.1f} s / {whole_2:.1f} s = {whole / whole_2:.2f}",
            flush=True,
        )


def on_hosts():
    sys.path.append(str(Path(SCRIPT).parents[1]))
    from cluster_hosts import EVOMED, three_hosts

    with tempfile.TemporaryDirectory() as folder, three_hosts(Path(folder)) as cluster:
        (cluster.disk / "hosts").write_text("ada 6\nbo 5\ncy 5")
        launch = *EVOMED, "launch", "--hosts", "hosts", SCRIPT
        for job in "sleep-100", "sleep-320":
            (ideal, inner), whole = timed(cluster.start, *launch, job, "--inside")
            print(
                f"{job}: ideal {ideal:.2f} s, the search {inner:.2f} s = {ideal / inner:.1%}, "
                f"the command {whole:.2f} s = {ideal / whole:.1%}"
            )
        for name, cost in timed(cluster.start, *launch, "costs", "--inside")[0].items():
            print(f"{cost:.2f} {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "job", choices=[*JOBS, "hosts"], metavar="{kernel,short-kernel,islands,hosts}"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        print(json.dumps(JOBS[arguments.job]()))
    elif arguments.job == "hosts":
        on_hosts()
    else:
        two_workers(arguments.job, arguments.repeats)
