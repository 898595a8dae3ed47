"""How often FormulaClassifier finds planted terms among 50 noise columns, and nothing in noise.

python tests/benchmarks/formula_planted.py
"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from evomed_learn import FormulaClassifier
from evomed_learn.notices import DataNotice

# What a line of the formula must hold, and nothing else by way of columns.
PLANTED = {
    "ratio": ({"urea", "creatinine"}, " / "),
    "threshold": ({"age"}, " if "),
    "interaction": ({"left", "right"}, " * "),
}


def planted(rows, rng):
    X = pd.DataFrame(rng.normal(size=(rows, 50))).add_prefix("noise_")
    X["left"], X["right"] = rng.normal(size=(2, rows))
    X["urea"], X["creatinine"] = rng.lognormal([[4], [0]], 0.5, (2, rows))
    X["age"] = rng.integers(20, 90, rows)
    score = 0.03 * X.urea / X.creatinine + 2 * (X.age > 60) + 1.2 * X.left * X.right - 3
    return X, rng.random(rows) < expit(score)


def recovered(rows, seed):
    X, y = planted(rows, np.random.default_rng(seed))
    model = FormulaClassifier(random_state=0, validation_fraction=0).fit(X, y)
    lines = [(line, {name for name in X if name in line}) for line in model.formula_.splitlines()]
    return {"terms": model.n_terms_} | {
        kind: any(used == columns and sign in line for line, used in lines)
        for kind, (columns, sign) in PLANTED.items()
    }


def finds_nothing(rows, columns, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(rows, columns)), rng.random(rows) < 0.3
    X[:, ::2] = np.exp(X[:, ::2])
    return not FormulaClassifier(random_state=0, validation_fraction=0).fit(X, y).n_terms_


def main():
    warnings.simplefilter("ignore", DataNotice)
    for rows in 600, 2000:
        found = pd.DataFrame(recovered(rows, seed) for seed in range(100, 110))
        print(f"{rows} rows, mean of 10:", found.mean().to_dict(), flush=True)
    for rows, columns in (500, 10), (100, 130), (200, 350), (150, 5000):
        count = sum(finds_nothing(rows, columns, seed) for seed in range(100, 140))
        print(f"noise, {rows} x {columns}: nothing in {count} of 40", flush=True)


if __name__ == "__main__":
    main()
