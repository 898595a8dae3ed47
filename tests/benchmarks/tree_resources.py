"""Threads, memory and start-up of offspring-selection GP.

python tests/benchmarks/tree_resources.py {threads,memory,startup} --data FOLDER
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from evomed import hookimpl
from evomed_learn import OffspringSelectionClassifier


def threads(folder):
    table = pd.read_csv(folder / "thyroid.csv")

    def fit(n_jobs, evaluations=500_000):
        model = OffspringSelectionClassifier(
            ordered_classes=[1, 2, 3], max_evaluations=evaluations, random_state=0, n_jobs=n_jobs
        )
        start = time.perf_counter()
        model.fit(table.iloc[:, :-1], table.iloc[:, -1])
        return time.perf_counter() - start, model.describe()

    fit(2, evaluations=3000)
    runs = [(fit(1), fit(2)) for _ in range(3)]
    one, two = (median(pair[side][0] for pair in runs) for side in (0, 1))
    same = len({model for pair in runs for _, model in pair}) == 1
    print(f"one thread {one:.2f} s, two {two:.2f} s: {one / two:.2f} times; same model: {same}")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


class Peaks:
    @hookimpl
    def evomed_observe(self, run):
        if run.generation in (50, 500):
            print(f"peak after generation {run.generation}: {peak_megabytes()} MB")


def memory(folder):
    rng = np.random.default_rng(0)

    def table(rows):
        X = rng.normal(size=(rows, 20))
        return X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=rows) > 0

    # So low a success ratio never stalls.
    settings = {"success_ratio": 0.01, "comparison_factor": 0, "max_generations": 500}
    OffspringSelectionClassifier(plugins=[Peaks()], random_state=0, **settings).fit(*table(500))
    start = time.perf_counter()
    OffspringSelectionClassifier(random_state=0, n_jobs=-1).fit(*table(1_000_000))
    print(f"1,000,000 × 20: peak {peak_megabytes()} MB, {time.perf_counter() - start:.0f} s")


def startup(folder):
    with tempfile.TemporaryDirectory() as scratch:

        def seconds(*arguments):
            start = time.perf_counter()
            subprocess.run(
                [Path(sys.executable).with_name("evomed"), *arguments],
                env=os.environ | {"NUMBA_CACHE_DIR": scratch},
                stdout=subprocess.DEVNULL,
                check=True,
            )
            return time.perf_counter() - start

        tiny = ["fit", folder / "heart.csv", "--target", "disease", "-o", f"{scratch}/model.json"]
        tiny += ["--method", "offspring-selection", "--set", "max_evaluations=5000"]
        print(f"first fit, compiling: {seconds(*tiny):.1f} s")
        print(f"tiny fit: {median(seconds(*tiny) for _ in range(3)):.2f} s")
        print(f"--help: {median(seconds('--help') for _ in range(5)):.2f} s")


if __name__ == "__main__":
    measures = {each.__name__: each for each in (threads, memory, startup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--data", type=Path, help="a folder with thyroid.csv and heart.csv")
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.data)
