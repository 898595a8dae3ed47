"""FasterRisk's side of points.py, for an environment of its own.

python points_fasterrisk.py RESULTS.json TABLE.csv ...
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits


def conditions(X, train):
    """Each number's deciles, each level, and each column's missing values, as 0 or 1."""
    found = []
    for _, column in X.items():
        known = column.iloc[train].dropna()
        if column.dtype == object:
            found += [column == level for level in known.unique()]
        else:
            cuts = np.unique(np.quantile(known, np.arange(1, 10) / 10, method="lower"))
            cuts = cuts if known.nunique() > 2 else [known.min()]
            found += [column.fillna(known.median()) <= cut for cut in cuts]
        found.append(column.isna())
    found = np.array(found, float).T
    return found[:, found[train].std(axis=0) > 0]


def folds(path):
    table = pd.read_csv(path)
    X, y = table.iloc[:, :-1], np.unique(table.iloc[:, -1], return_inverse=True)[1]
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        binary, start = conditions(X, train), time.process_time()
        search = RiskScoreOptimizer(binary[train], 2.0 * y[train] - 1, k=7)
        search.optimize()
        seconds = time.process_time() - start
        score = RiskScoreClassifier(*(each[0] for each in search.get_models()))
        risks = score.predict_prob(binary[test])
        yield {"rows": test.tolist(), "risks": risks.tolist(), "seconds": seconds}


if __name__ == "__main__":
    threadpool_limits(1)
    output, *tables = map(Path, sys.argv[1:])
    results = json.loads(output.read_text()) if output.exists() else {}
    for path in tables:
        results[path.stem] = list(folds(path))
        output.write_text(json.dumps(results))
        print(path.stem, sum(fold["seconds"] for fold in results[path.stem]), flush=True)
