"""Evolved networks against thefittest's, and the time of a default fit.

python tests/benchmarks/networks.py peer --data FOLDER --python ENVIRONMENT/bin/python
python tests/benchmarks/networks.py defaults --data FOLDER
"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from papers.common.tables import load, schema
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from evomed_learn import NetworkClassifier

TABLES = "wisconsin", "pima", "heart"


class Scores:
    """Test error in percent, AUC and CPU seconds, by method and table.

    Each finished split is a line of the results file, from which a later call goes on.
    """

    def __init__(self, arguments):
        self.arguments, self.new = arguments, {}
        self.path = Path(arguments.results or f"{arguments.experiment}.jsonl")

    def finished(self):
        return [*map(json.loads, self.path.read_text().splitlines())] if self.path.exists() else []

    def splits(self):
        done = {(name, run) for name, run, _ in self.finished()}
        for run, name in product(range(self.arguments.runs), self.arguments.tables):
            if (name, run) not in done:
                X, y = load(name, self.arguments.data)
                yield (
                    name,
                    run,
                    *train_test_split(X, y, test_size=0.2, stratify=y, random_state=run),
                )
                with self.path.open("a") as file:
                    print(json.dumps([name, run, self.new]), file=file)
                self.new = {}

    def add(self, method, y, probabilities, seconds):
        error = 100 * np.mean((np.asarray(probabilities) > 0.5) != y)
        self.new[method] = error, roc_auc_score(y, probabilities), seconds

    def show(self, baseline):
        print(f"error (its difference from {baseline} ± standard error) / AUC / CPU seconds")
        found = defaultdict(lambda: defaultdict(list))
        for name, _, scores in self.finished():
            for method, row in scores.items():
                found[method][name].append(row)
        for method, tables in found.items():
            cells = []
            for table, rows in tables.items():
                error, auc, seconds = np.mean(rows, axis=0)
                gaps = np.subtract(rows, found[baseline][table])[:, 0]
                gap = f"{gaps.mean():+.1f} ± {gaps.std(ddof=1) / np.sqrt(len(gaps)):.1f}"
                cells.append(f"{table} {error:.1f} ({gap}) / {auc:.3f} / {seconds:.3g}")
            print(method, *cells, sep=" | ")


def peer(arguments):
    """Both get the same prepared rows, one thread, and a first fit that is not timed."""
    script = Path(__file__).with_name("networks_thefittest.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    scores = Scores(arguments)
    NetworkClassifier(max_evaluations=300).fit(*load("pima", arguments.data))
    with subprocess.Popen([arguments.python, script], **pipes) as other:
        for name, run, X, new, y, truth in scores.splits():
            prepare = schema(name).fit(X)
            X, new = prepare.transform(X), prepare.transform(new)
            task = {"X": X.tolist(), "y": y.tolist(), "new": new.tolist(), "seed": run}
            print(json.dumps(task), file=other.stdin, flush=True)
            scores.add("thefittest", truth, *json.loads(other.stdout.readline()))
            for evaluations in 300, 2000, None:
                start = time.process_time()
                model = NetworkClassifier(max_evaluations=evaluations, random_state=run).fit(X, y)
                seconds = time.process_time() - start
                method = f"evomed, {model.n_evaluations_} networks"
                scores.add(method, truth, model.predict_proba(new)[:, 1], seconds)
    scores.show("thefittest")


def defaults(arguments):
    """Wall time of the whole command on two cores, once compiled code is cached."""
    for name in arguments.tables:
        path = Path(arguments.data) / f"{name}.csv"
        target = path.read_text().splitlines()[0].split(",")[-1]
        for method in "network", "ensemble":
            with TemporaryDirectory() as folder:
                command = [sys.executable, "-m", "evomed_plugins", "fit", path, "--target", target]
                command += ["--method", method, "--jobs", "2", "-o", Path(folder, "model.json")]
                warm = [*command, "--set", "max_evaluations=20000", "--max-time", "0"]
                subprocess.run(warm, check=True, capture_output=True)
                start = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                size = command[-1].stat().st_size / 1000
                print(f"{name}, {method}: {time.perf_counter() - start:.1f} s, {size:.0f} kB")


if __name__ == "__main__":
    experiments = {each.__name__: each for each in (peer, defaults)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--data", required=True, metavar="FOLDER")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--results", metavar="FILE", help="default: EXPERIMENT.jsonl")
    parser.add_argument("--python", help="of an environment that has thefittest")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        experiments[arguments.experiment](arguments)
