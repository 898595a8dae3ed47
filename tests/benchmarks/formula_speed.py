"""The time of one fit with defaults, beside interpret's ExplainableBoostingClassifier.

python tests/benchmarks/formula_speed.py --data FOLDER [--alone] TABLE ...

A table is a file's name without .csv, or a number of synthetic rows with 30 columns.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from evomed_learn import FormulaClassifier


def synthetic(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 30))
    X[:, :2] = np.exp(X[:, :2] / 2)
    score = X[:, 0] / X[:, 1] + 2 * (X[:, 2] > 0.5) + X[:, 3] * X[:, 4] + np.abs(X[:, 5]) - 3
    return X, rng.random(rows) < expit(score + X[:, 6:12].sum(axis=1) / 3)


def seconds(model, X, y):
    began = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--alone", action="store_true", help="leave the peer out")
    parser.add_argument("tables", nargs="+")
    arguments = parser.parse_args()
    peer = None
    if not arguments.alone:
        from interpret.glassbox import ExplainableBoostingClassifier as peer

        peer(max_rounds=2).fit(*synthetic(200))
    FormulaClassifier(random_state=0).fit(*synthetic(200))
    for name in arguments.tables:
        if name.isdigit():
            X, y = synthetic(int(name))
        else:
            table = pd.read_csv(arguments.data / f"{name}.csv")
            X, y = table.iloc[:, :-1], table.iloc[:, -1]
        ours = seconds(model := FormulaClassifier(random_state=0), X, y)
        print(f"{name}: {ours:.2f} s for {model.n_terms_} terms", flush=True)
        if peer:
            theirs = seconds(peer(), X, y)
            print(f"  explainable boosting: {theirs:.2f} s, {theirs / ours:.1f}x", flush=True)


if __name__ == "__main__":
    main()
