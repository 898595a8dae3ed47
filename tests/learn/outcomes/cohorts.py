"""Made-up cohorts whose truth is known."""

import numpy as np
import pandas as pd

STAGES = ["mild", "moderate", "severe", "critical"]


def cohort(rows=600, seed=0):
    """Columns, and the score that they give. `noise` plays no part in it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "marker": rng.lognormal(0, 1, rows).round(3),
            "age": rng.integers(30, 90, rows),
            "smoker": rng.choice(["no", "yes"], rows),
            "noise": rng.normal(size=rows).round(2),
        }
    )
    score = 0.8 * np.log(X["marker"]) + 0.03 * (X["age"] - 60) + 0.7 * (X["smoker"] == "yes")
    return X, score.to_numpy()


def follow_up(score, seed=0, step=0):
    """The hazard is exp(score) ÷ 1000. With a `step`, times are rounded up to its multiples."""
    rng = np.random.default_rng([seed, 1])
    event, end = rng.exponential(1000 * np.exp(-score)), rng.uniform(0, 2500, len(score))
    days = np.minimum(event, end)
    return pd.DataFrame(
        {"died": event < end, "days": np.ceil(days / step) * step if step else days}
    )


def stages(score, seed=0):
    latent = score + np.random.default_rng([seed, 2]).logistic(size=len(score))
    return np.take(STAGES, np.digitize(latent, [-1, 0.5, 2]))
