"""The self-configuring paper's two tables, and our runs in their shape."""

from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from .command import mean_and_error
from .formulas import VERDICTS

# Reliability, generations, and the percentage of each of `VERDICTS`.
TABLE_1 = {
    "GP": ("0.43", "33 to 289", "50, 16, 34"),
    "MGP": ("0.53", "27 to 243", "58, 20, 22"),
    "SelfCGP without MGP": ("0.46", "35 to 254", "50, 17, 33"),
    "SelfCGP": ("0.69", "49 to 201", "58, 16, 26"),
}
# For Wisconsin, Pima and heart.
TABLE_2 = {
    ("Logistic regression", ""): "",
    ("`EnsembleClassifier`", "both"): "",
    ("Evolved formula", "networks"): "0 / 17.18 / 15.6",
    ("Evolved formula", "formulas"): "0.34 / 18.21 / 16.8",
    ("Evolved formula", "both"): "0.06 / 17.43 / 16.1",
    ("Bagging", "networks"): "0.67 / 18.22 / 17.1",
    ("Bagging", "formulas"): "0.95 / 19.34 / 17.6",
    ("Weighted mean", "networks"): "1.03 / 19.03 / 17.9",
    ("Weighted mean", "formulas"): "1.22 / 19.86 / 18.6",
    ("Weighted mean", "both"): "1.09 / 19.34 / 17.8",
    ("Simple mean", "networks"): "1.09 / 19.75 / 18.3",
    ("Simple mean", "formulas"): "1.27 / 20.23 / 19.3",
    ("Simple mean", "both"): "1.18 / 19.79 / 18.1",
    ("Best single", "networks"): "1.05 / 19.69 / 18.5",
    ("Best single", "formulas"): "1.23 / 20.01 / 18.8",
}
# Runs stop short of zero, so smaller errors tell nothing apart.
MIN_ERROR = 1e-3


def variant_rows(runs):
    runs = pd.DataFrame([{"generations": np.nan, "recovery": None} | each for each in runs])
    runs["log"] = np.log10(runs["error"].clip(lower=MIN_ERROR))
    paired = runs.pivot(index=["function", "run"], columns="variant", values="log")
    rows = []
    for variant, own in runs.groupby("variant", sort=False):
        paper = [f" ({each})" for each in TABLE_1.get(variant, ())] or [""] * 3
        times = own.groupby("function")["generations"].mean()
        shares = own["recovery"].value_counts(normalize=True).reindex(VERDICTS, fill_value=0)
        lead = mean_and_error(paired[variant] - paired["SelfCGP"], "+.2f")
        rows.append(
            {
                "Variant": variant,
                "Reliability": f"{own['solved'].mean():.3f}{paper[0]}",
                "At 0.01 × variance": f"{own['close'].mean():.3f}",
                "Generations": f"{times.min():.0f} to {times.max():.0f}{paper[1]}",
                "Exact, rounded, approximate (%)": ", ".join(f"{100 * s:.0f}" for s in shares)
                + paper[2],
                "Error": f"{10 ** own['log'].mean():.3f}",
                "log₁₀ of error ÷ SelfCGP's": "" if variant == "SelfCGP" else lead,
            }
        )
    return rows


def function_rows(runs):
    """Only the functions that were ever solved."""
    shares = pd.DataFrame(runs).pivot_table("solved", "function", "variant", sort=False)
    solved = shares[shares.any(axis=1)].map("{:.2f}".format)
    return solved.reset_index(names="Function").to_dict("records")


def operator_rows(runs):
    """The mean probability of each of SelfCGP's crossovers and mutations when a run ends."""
    last = pd.DataFrame(runs).query("variant == 'SelfCGP'").filter(regex="^(crossover|mutation): ")
    means = last.mean().sort_index().items()
    return [
        {"Operator": f"`{name.split(': ')[1]}`", "Probability": f"{p:.2f}"} for name, p in means
    ]


def ensemble_rows(scores):
    found, sizes = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for table, y, way, pool, size, risks in scores:
        sizes[way, pool].append(size)
        found[way, pool][table].append((100 * np.mean((risks > 0.5) != y), roc_auc_score(y, risks)))
    rows, logistic = [], found["Logistic regression", ""]
    for (way, pool), paper in TABLE_2.items() if scores else ():
        row = {"Combination": way, "Pool": pool}
        for table, splits in found[way, pool].items():
            error, auc = np.mean(splits, axis=0)
            gap = mean_and_error(np.subtract(splits, logistic[table])[:, 0], "+.1f")
            row[table] = f"{error:.1f} ({gap}) / {auc:.3f}" if pool else f"{error:.1f} / {auc:.3f}"
        rows.append(row | {"Members": f"{np.mean(sizes[way, pool]):.1f}", "The paper": paper})
    return rows
