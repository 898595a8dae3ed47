"""Point scores of seven items beside FasterRisk's, on the same five folds.

python tests/benchmarks/points.py RESULTS.json TABLE.csv ...

RESULTS.json is what points_fasterrisk.py wrote for those tables. The label is the last column.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from evomed_learn import PointsClassifier


def ours(X, y, rows):
    train, start = np.delete(np.arange(len(y)), rows), time.process_time()
    model = PointsClassifier(random_state=0).fit(X.iloc[train], y[train])
    seconds = time.process_time() - start
    return {"rows": rows, "risks": model.predict_proba(X.iloc[rows])[:, 1], "seconds": seconds}


def summary(y, folds):
    """The folds' mean AUC and seconds; the log-loss and calibration slope of their pooled rows."""
    rows, risks = (np.concatenate([fold[name] for fold in folds]) for name in ("rows", "risks"))
    line = LogisticRegression(C=1e9).fit(logit(risks.clip(1e-9, 1 - 1e-9))[:, None], y[rows])
    return {
        "AUC": np.mean([roc_auc_score(y[fold["rows"]], fold["risks"]) for fold in folds]),
        "log-loss": log_loss(y[rows], risks),
        "slope": line.coef_.item(),
        "seconds": np.mean([fold["seconds"] for fold in folds]),
    }


def main(results, *tables):
    theirs, found = json.loads(results.read_text()), {}
    for path in tables:
        table, folds = pd.read_csv(path), theirs[path.stem]
        X, y = table.iloc[:, :-1], np.unique(table.iloc[:, -1], return_inverse=True)[1]
        if not found:
            # Loads the compiled code.
            ours(X, y, folds[0]["rows"])
        both = {"evomed": [ours(X, y, fold["rows"]) for fold in folds], "FasterRisk": folds}
        found[path.stem] = pd.DataFrame({k: summary(y, v) for k, v in both.items()}).stack()
    frame = pd.DataFrame(found).T
    gains = frame["AUC", "evomed"] - frame["AUC", "FasterRisk"]
    print(pd.concat([frame, frame.agg(["mean", "median"])]).round(4).to_string())
    print(f"AUC gained: {gains.mean():.4f}, with a standard error of {gains.sem():.4f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(*map(Path, sys.argv[1:]))
