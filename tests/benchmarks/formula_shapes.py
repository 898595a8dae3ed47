"""How near FormulaClassifier comes to the true risk, beside a penalised spline logistic regression.

python tests/benchmarks/formula_shapes.py [--tables 20] [--first 1000] [--no-spline] [ROWS ...]

Inner folds are left out unless --folds is given, as they do not change the formula.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from threadpoolctl import threadpool_limits

from evomed_learn import FormulaClassifier

MONOTONE = ["crp", "nodes", "lactate", "age", "dose"]
TURN = 0.03


def cohort(rows, table, rng):
    """`table` draws the effects' sizes and places, so that no two tables have the same."""
    X = pd.DataFrame(
        {
            "crp": rng.lognormal(2, 1.1, rows).round(1) + 0.1,
            "nodes": rng.negative_binomial(0.9, 0.15, rows),
            "lactate": rng.lognormal(0.5, 0.55, rows).round(1),
            "age": rng.normal(62, 13, rows).round(),
            "dose": rng.gamma(2, 20, rows).round(),
            "sodium": rng.normal(139, 4.5, rows).round(),
            "smoker": (rng.random(rows) < 0.3).astype(int),
        }
    )
    for number in range(8):
        X[f"noise_{number}"] = rng.lognormal(1, 0.9, rows) if number % 2 else rng.normal(size=rows)
    draw = np.random.default_rng(table).uniform
    effects = {
        "crp": np.log(X.crp) / 1.1,
        "nodes": 3.6 * X.nodes / (X.nodes + draw(2, 6)),
        "lactate": 2.2 * expit((X.lactate - draw(1.8, 2.8)) * np.exp(draw(1, 5))),
        "age": X.age / 13,
        "dose": 3.8 * (1 - np.exp(-X.dose / draw(15, 40))),
        "sodium": 0.9 * np.abs((X.sodium - draw(137, 141)) / 4.5) ** draw(1.3, 2),
        "smoker": 1.5 * X.smoker,
    }
    middles = [1.8, 1.6, 0.6, 4.8, 2.6, 0.9, 0.45]
    parts = (draw(0.4, 0.9) * (each - m) for each, m in zip(effects.values(), middles, strict=True))
    return X, expit(draw(-1.5, -0.3) + sum(parts))


def reversal(model, X, column):
    """How far the mean risk goes back along a column, at the most."""
    places = np.unique(np.quantile(X[column], [*np.linspace(0, 0.95, 20), 0.98, 0.99, 0.997, 1]))
    rows = pd.concat([X[:40].assign(**{column: place}) for place in places])
    risk = model.predict_proba(rows)[:, 1].reshape(len(places), -1).mean(axis=1)
    return min((np.maximum.accumulate(each) - each).max() for each in (risk, -risk))


def spline():
    steps = SplineTransformer(n_knots=5, knots="quantile"), LogisticRegression(max_iter=500)
    grid = {"logisticregression__C": [0.1, 0.3, 1, 3, 10]}
    return GridSearchCV(make_pipeline(*steps), grid, scoring="neg_log_loss")


def one_table(rows, table, model):
    rng = np.random.default_rng([table, rows])
    (X, risk), (new, truth) = cohort(rows, table, rng), cohort(4000, table, rng)
    began = time.process_time()
    model.fit(X, rng.random(rows) < risk)
    return {
        "cpu seconds": time.process_time() - began,
        "distance": np.abs(model.predict_proba(new)[:, 1] - truth).mean(),
        "false turn": any(reversal(model, X, column) > TURN for column in MONOTONE),
        "U found": reversal(model, X, "sodium") > TURN,
        "noise kept": sum("noise" in name for name in getattr(model, "used_columns_", X)),
        "terms": getattr(model, "n_terms_", np.nan),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[300, 1500, 8000])
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--first", type=int, default=1000, help="the first table's seed")
    parser.add_argument("--no-spline", action="store_true")
    parser.add_argument("--folds", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    formula = FormulaClassifier(random_state=0, validation_fraction=0.2 * arguments.folds)
    models = {"formula": formula, "spline": spline()}
    for rows in arguments.rows:
        for name, model in list(models.items())[: 1 if arguments.no_spline else 2]:
            tables = range(arguments.first, arguments.first + arguments.tables)
            with threadpool_limits(1):
                found = pd.DataFrame(one_table(rows, table, model) for table in tables)
            print(rows, name, found.mean().round(4).to_dict(), flush=True)


if __name__ == "__main__":
    main()
