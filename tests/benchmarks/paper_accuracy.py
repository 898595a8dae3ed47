"""Test accuracy of offspring selection on the paper's four tables, beside standard GP.

python tests/benchmarks/paper_accuracy.py --data FOLDER [--set NAME=VALUE]...
"""

import argparse
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from evomed_learn import OffspringSelectionClassifier
from evomed_plugins import ElitistReplacement, Tournament, TreeMutation

PAPER = {"wisconsin": 97.53, "heart": 81.22, "pima": 75.53, "thyroid": 98.76}
SETTINGS = {"wisconsin": {"population_size": 500}, "thyroid": {"ordered_classes": [1, 2, 3]}}
STANDARD_GP = [Tournament(3), ElitistReplacement(), TreeMutation(rate=0.08)]


def folds(table, settings, repeats, baseline):
    """Per fold: test and training accuracy, generations, evaluations, standard GP's accuracy."""
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    splits = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
    for seed, (train, test) in enumerate(splits * repeats):
        seen, unseen = (X.iloc[train], y.iloc[train]), (X.iloc[test], y.iloc[test])
        model = OffspringSelectionClassifier(random_state=seed, **settings).fit(*seen)
        standard = clone(model).set_params(
            plugins=STANDARD_GP, max_evaluations=model.n_evaluations_, max_generations=10**6
        )
        yield (
            100 * model.score(*unseen),
            100 * model.score(*seen),
            len(model.logbook_) - 1,
            model.n_evaluations_ / 1e6,
            100 * standard.fit(*seen).score(*unseen) if baseline else np.nan,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path)
    parser.add_argument("--tables", nargs="+", default=PAPER, choices=PAPER)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.tables:
        table = pd.read_csv(arguments.data / f"{name}.csv")
        table = table.dropna() if name == "wisconsin" else table
        settings = SETTINGS.get(name, {}) | tomllib.loads("\n".join(arguments.set))
        found = np.array(list(folds(table, settings, arguments.repeats, not arguments.no_baseline)))
        test, training, generations, millions, standard = found.mean(axis=0)
        errors = found.std(axis=0, ddof=1) / np.sqrt(10)
        print(
            f"{name}: test {test:.2f} ± {errors[0]:.2f} (paper {PAPER[name]}), "
            f"training {training:.2f}, {generations:.0f} generations, {millions:.2f} M "
            f"evaluations; standard GP {standard:.2f} ± {errors[-1]:.2f}",
            flush=True,
        )
