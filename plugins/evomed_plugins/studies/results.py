"""A study's rows as a summary table and as curves."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evomed import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def study_summary(runs: pd.DataFrame) -> pd.DataFrame:
    """For each problem and variant: its runs, the quartiles of its score, and its rank by median.

    `p_value` compares it with the problem's first in rank, by the two-sided Mann-Whitney test.
    As the data pick that one, Holm's correction covers every pair of variants on every problem.
    """
    from scipy.stats import mannwhitneyu

    groups = dict(list(runs.groupby(["problem", "variant"], sort=False)))
    pairs = [(a, b) for a, b in combinations(groups, 2) if a[0] == b[0]]
    raw = [mannwhitneyu(groups[a]["score"], groups[b]["score"]).pvalue for a, b in pairs]
    corrected = dict(zip(map(frozenset, pairs), holm(np.nan_to_num(raw, nan=1)), strict=True))
    table = pd.DataFrame(
        {
            "runs": len(rows),
            **_quartiles(rows["score"].to_numpy()),
            "feasible": rows["feasible"].mean(),
            "cpu_seconds": rows["cpu_seconds"].median(),
        }
        for rows in groups.values()
    ).set_axis(pd.MultiIndex.from_tuples(groups, names=["problem", "variant"]))
    costs = table["median"] * [-1 if rows["maximise"].iloc[0] else 1 for rows in groups.values()]
    table["rank"] = costs.groupby("problem").rank(method="min").astype(int)
    first = {problem: ranks.idxmin() for problem, ranks in table["rank"].groupby("problem")}
    table["p_value"] = [corrected.get(frozenset([key, first[key[0]]]), np.nan) for key in groups]
    return table


def holm(p_values: Array) -> Array:
    """Holm's (1979) step-down correction."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def study_curves(runs: pd.DataFrame, points: int = 100) -> pd.DataFrame:
    """The quartiles of the score over seeds, at evenly spaced counts of evaluations.

    The score is the best so far, or a generation's hypervolume. It stays once a run has ended.
    """
    curves = []
    for (problem, variant), rows in runs.groupby(["problem", "variant"], sort=False):
        histories = [np.array(history).T for history in rows["history"]]
        first, last = max(h[0, 0] for h in histories), rows["evaluations"].max()
        counts = np.unique(np.linspace(first, last, points).astype(int))
        scores = np.array([h[1, h[0].searchsorted(counts, "right") - 1] for h in histories])
        names = {"problem": problem, "variant": variant, "evaluations": counts}
        curves.append(pd.DataFrame(names | _quartiles(scores)))
    return pd.concat(curves, ignore_index=True)


def plot_study(runs: pd.DataFrame) -> Figure:
    """A panel for each problem, with each variant's median curve and its quartiles as a band."""
    from matplotlib import pyplot

    problems = study_curves(runs).groupby("problem", sort=False)
    size = 7, 1 + 2.5 * len(problems)
    figure, axes = pyplot.subplots(len(problems), squeeze=False, figsize=size, layout="constrained")
    for axis, (problem, curves) in zip(axes[:, 0], problems, strict=True):
        for variant, curve in curves.groupby("variant", sort=False):
            axis.plot(curve["evaluations"], curve["median"], label=variant)
            axis.fill_between(curve["evaluations"], curve["q1"], curve["q3"], alpha=0.2)
        medians = curves["median"][np.isfinite(curves["median"])]
        scale = "log" if 0 < 100 * medians.min() < medians.max() else "linear"
        axis.set(title=problem, xlabel="evaluations", ylabel="score", yscale=scale)
        axis.legend()
    return figure


def _quartiles(scores: Array) -> dict[str, Any]:
    """Along the first axis. Each is the middle of its two neighbours, which may be infinite."""
    lower, higher = (
        np.quantile(scores, [0.25, 0.5, 0.75], axis=0, method=m) for m in ("lower", "higher")
    )
    return dict(zip(("q1", "median", "q3"), lower / 2 + higher / 2, strict=True))
