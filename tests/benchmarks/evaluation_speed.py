"""What an evaluation costs besides its fits, and how fast the SQL export scores.

The intervals are set beside the usual bootstrap, which calls scikit-learn 1,000 times.
"""

import sqlite3
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from evomed_learn import FormulaClassifier, evaluate

LOOPED, RESAMPLES = 10, 1000


def table(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    return X, (rng.random(rows) < expit(X @ [2, -1, 1, 0.5, 0] - 1)).astype(int).to_numpy()


def seconds(work, *given, **settings):
    start = time.process_time()
    result = work(*given, **settings)
    return time.process_time() - start, result


def usual_loop(y, risk):
    rng = np.random.default_rng(0)
    for _ in range(LOOPED):
        rows = rng.integers(len(y), size=len(y))
        metrics.roc_auc_score(y[rows], risk[rows])
        metrics.confusion_matrix(y[rows], risk[rows] > 0.5)
        metrics.brier_score_loss(y[rows], risk[rows])
        LogisticRegression(C=1e12).fit(logit(risk[rows])[:, None], y[rows])


def intervals(found):
    found.cohort.estimates(found.scores["model"].held_out, found.assessment.measure)


def main():
    model = FormulaClassifier(max_rounds=1, random_state=0).fit(*table(500))
    print("rows, then CPU seconds: intervals, usual loop, evaluate, report, SQL")
    for rows in 500, 10_000, 100_000:
        X, y = table(rows)
        whole, found = seconds(evaluate, model, X, y, external=True)
        ours, _ = seconds(intervals, found)
        loop, _ = seconds(usual_loop, y, found.predictions()["probability_1"].to_numpy())
        with tempfile.TemporaryDirectory() as folder:
            report, _ = seconds(found.write_report, Path(folder, "report.html"))
        database = sqlite3.connect(":memory:")
        X.to_sql("patients", database)
        sql, _ = seconds(lambda d: d.execute(model.to_sql()).fetchall(), database)
        times = ours, loop * RESAMPLES / LOOPED, whole, report, sql
        print(rows, *(f"{each:.2f}" for each in times), flush=True)


if __name__ == "__main__":
    main()
