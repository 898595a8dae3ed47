"""Simulated tables of every shape, for timing."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

# How many values each column of text has, in turn.
LEVELS = (2, 4, 12, 40)


@dataclass(frozen=True)
class Case:
    rows: int = 5000
    columns: int = 50
    classes: int = 2
    text: bool = False
    population: int | None = None

    def table(self, rows=None, seed=0):
        """Features, noisy labels, and a noisy measurement for the regressors."""
        rows, rng = rows or self.rows, np.random.default_rng([2027, seed])
        hidden = rng.normal(size=(rows, self.columns))
        a, b, c, d, e = hidden[:, :5].T
        effects = np.column_stack([a, b * c, np.maximum(d, 0), e > 0.5, np.abs(b)])
        effects = (effects - [0, 0, 0.4, 0.31, 0.8]) / [1, 1, 0.58, 0.46, 0.6]
        weights = np.random.default_rng(self.classes).normal(size=(5, self.classes))
        scores = effects @ weights + rng.gumbel(size=(rows, self.classes))
        X = pd.DataFrame({f"c{n}": self._column(n, hidden[:, n], rng) for n in range(self.columns)})
        names = ["negative", "positive"] if self.classes == 2 else [f"{n} kind" for n in range(100)]
        return X, np.take(names, scores.argmax(axis=1)), scores[:, 0]

    def _column(self, number, hidden, rng):
        """Skewed or not, in its own unit, with 2% blanks; with `text`, four in five are words."""
        blank = rng.random(len(hidden)) < 0.02
        if self.text and number % 5:
            count = LEVELS[number % 5 - 1]
            levels = np.searchsorted(np.linspace(-2, 2, count + 1)[1:-1], hidden)
            return pd.Series(np.take([f"grade {n}" for n in range(count)], levels)).mask(blank)
        values = np.exp(hidden / 2) if number % 2 else hidden + 4
        return pd.Series((values * 10.0 ** (number % 3)).round(2)).mask(blank)


BASE = Case()
CASES = {
    "base": BASE,
    "100 rows": replace(BASE, rows=100),
    "50,000 rows": replace(BASE, rows=50_000),
    "5 columns": replace(BASE, columns=5),
    "500 columns": replace(BASE, columns=500),
    "8 classes": replace(BASE, classes=8),
    "text": replace(BASE, text=True),
    "population 30": replace(BASE, population=30),
    "population 10,000": replace(BASE, population=10_000),
}
# The hardest tables on which a default fit must end within five minutes.
CORNERS = {
    "5 columns": Case(10_000, 5),
    "500 columns, 8 classes": Case(10_000, 500, 8),
    "text, 8 classes": Case(10_000, 50, 8, text=True),
    "100 classes": Case(10_000, 50, 100),
}
