"""FormulaClassifier with its defaults beside logistic regression, on ten folds of seven tables.

python tests/benchmarks/formula_accuracy.py --data FOLDER [--seeds 3] [TABLE ...]

Inner folds are left out, as they do not change the formula.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from evomed_learn import FormulaClassifier
from evomed_learn.notices import DataNotice
from evomed_learn.preprocessing.schema import Schema

TABLES = ["wisconsin", "heart", "pima", "thyroid", "dermatology", "mammography", "diabetes_labs"]


def auc(y, probabilities):
    if probabilities.shape[1] == 2:
        return roc_auc_score(y, probabilities[:, 1])
    return roc_auc_score(y, probabilities, multi_class="ovr")


def one_fold(X, y, train, test, seed):
    """The fold's figures, and its rows' labels, predictions and risks."""
    began = time.process_time()
    model = FormulaClassifier(random_state=seed, validation_fraction=0).fit(X.iloc[train], y[train])
    seconds = time.process_time() - began
    schema = Schema.learn(X.iloc[train])
    seen, unseen = (schema.transform(X.iloc[rows]) for rows in (train, test))
    baseline = make_pipeline(StandardScaler(), LogisticRegression()).fit(seen, y[train])
    predicted, probabilities = model.predict(X.iloc[test]), model.predict_proba(X.iloc[test])
    figures = {
        "auc": auc(y[test], probabilities),
        "logistic auc": auc(y[test], baseline.predict_proba(unseen)),
        "accuracy": np.mean(predicted == y[test]),
        "terms": model.n_terms_,
        "cpu seconds": seconds,
    }
    rows = pd.DataFrame({"label": y[test], "predicted": predicted})
    for positive in model.model_.order[1:]:
        rows = rows == model.classes_[positive]
        rows["risk"] = probabilities[:, positive]
    return figures, rows


def one_table(path, seeds):
    table = pd.read_csv(path)
    if path.stem == "wisconsin":
        table = table.dropna()
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    splits = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
    fits = (one_fold(X, y, *split, seed) for seed in range(seeds) for split in splits)
    folds, rows = zip(*fits, strict=True)
    folds, rows = pd.DataFrame(folds), pd.concat(rows)
    figures = folds.mean()
    figures["terms"] = folds["terms"].median()
    if "risk" in rows:
        log_odds = logit(rows[["risk"]].clip(1e-12, 1 - 1e-12))
        figures["slope"] = LogisticRegression(C=1e9).fit(log_odds, rows["label"]).coef_.item()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("tables", nargs="*", default=TABLES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataNotice)
    results = {}
    with threadpool_limits(1):
        for name in arguments.tables:
            results[name] = one_table(arguments.data / f"{name}.csv", arguments.seeds)
            print(name, results[name].round(4).to_dict(), flush=True)
    print(pd.DataFrame(results).T.agg(["mean", "median"]).round(4).to_string())


if __name__ == "__main__":
    main()
