"""Evolved networks against thefittest's, and the ensembles of the self-configuring paper.

python tests/benchmarks/networks.py peer --data FOLDER --python ENVIRONMENT/bin/python
python tests/benchmarks/networks.py table --data FOLDER
python tests/benchmarks/networks.py defaults --data FOLDER
"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from medical_tables import CODES, load, preparation
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from evomed_learn import EnsembleClassifier, NetworkClassifier
from evomed_learn.estimators.ensemble import FORMULA_SHARE

TABLES = "wisconsin", "pima", "heart"
POOLS = {"networks": "N", "formulas": "F", "both": "NF"}
# A member network's evaluations in the table: an eighth of the default.
EVALUATIONS = 500
BAGGING = {"bagging": True, "combine": "mean", "n_networks": 10, "n_formulas": 10}


class Scores:
    """Test error in percent, AUC and one further figure, by method and table.

    Each finished split is a line of the results file, from which a later call goes on.
    """

    def __init__(self, arguments, further):
        self.arguments, self.further, self.new = arguments, further, {}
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

    def add(self, method, y, probabilities, further):
        error = 100 * np.mean((np.asarray(probabilities) > 0.5) != y)
        self.new[method] = error, roc_auc_score(y, probabilities), further

    def show(self, baseline):
        print(f"error (its difference from {baseline} ± standard error) / AUC / {self.further}")
        found = defaultdict(lambda: defaultdict(list))
        for name, _, scores in self.finished():
            for method, row in scores.items():
                found[method][name].append(row)
        for method, tables in found.items():
            cells = []
            for table, rows in tables.items():
                error, auc, further = np.mean(rows, axis=0)
                gaps = np.subtract(rows, found[baseline][table])[:, 0]
                gap = f"{gaps.mean():+.1f} ± {gaps.std(ddof=1) / np.sqrt(len(gaps)):.1f}"
                cells.append(f"{table} {error:.1f} ({gap}) / {auc:.3f} / {further:.3g}")
            print(method, *cells, sep=" | ")


def peer(arguments):
    """Both get the same prepared rows, one thread, and a first fit that is not timed."""
    script = Path(__file__).with_name("networks_thefittest.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    scores = Scores(arguments, "CPU seconds")
    NetworkClassifier(max_evaluations=300).fit(*load("pima", arguments.data))
    with subprocess.Popen([arguments.python, script], **pipes) as other:
        for name, run, X, new, y, truth in scores.splits():
            prepare = preparation(name).fit(X)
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


class EveryVariant(EnsembleClassifier):
    """Combines one pool in every way."""

    def _search(self, training, search):
        workshop, pool = self._build_pool(training, search)
        ways = ["mean"] if self.bagging else ["formula", "unguided", "weighted", "mean", "best"]
        self.variants_, consensus = {}, self.consensus
        for label, letters in POOLS.items():
            kept = [n for n, member in enumerate(pool.members) if member.name[0] in letters]
            part = replace(pool, members=[pool.members[n] for n in kept], errors=pool.errors[kept])
            for way in ways:
                self.combine = "formula" if way == "unguided" else way
                self.consensus = 0 if way == "unguided" else consensus
                own = replace(search, n_evaluations=0, max_evaluations=FORMULA_SHARE * EVALUATIONS)
                model = self._combine(workshop, part, own)
                self.variants_[f"{'bagging' if self.bagging else way}, {label}"] = model
        return model


def table(arguments):
    scores = Scores(arguments, "members kept")
    for name, run, X, new, y, truth in scores.splits():
        logistic = make_pipeline(preparation(name), LogisticRegression()).fit(X, y)
        scores.add("logistic", truth, logistic.predict_proba(new)[:, 1], 1)
        for settings in {}, BAGGING:
            shares = 10 + FORMULA_SHARE * 10 if settings else 20 + FORMULA_SHARE * 21
            common = {"max_evaluations": shares * EVALUATIONS, "categorical": CODES.get(name)}
            ensemble = EveryVariant(random_state=run, **common, **settings).fit(X, y)
            for method, model in ensemble.variants_.items():
                ensemble.model_ = model
                probabilities = ensemble.predict_proba(new)[:, 1]
                scores.add(method, truth, probabilities, len(model.members))
    scores.show("logistic")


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
    experiments = {each.__name__: each for each in (peer, table, defaults)}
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
