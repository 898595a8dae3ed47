"""How often the intervals of `evaluate` hold the truth, and what a target sensitivity gives.

    python tests/benchmarks/interval_coverage.py aic|bic|formula [TABLES [TABLES_WITH_EFFECTS]]

The truth is what the model fitted to all rows gets in the population. `formula` runs `evaluate`
itself. `aic` and `bic` are logistic regressions on the columns whose Wald statistic passes that
criterion; they go through the same splits, intervals and thresholds without DataFrames.
"""

import sys
import time
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from evomed_learn import FormulaClassifier, evaluate
from evomed_learn.evaluation.classes.baselines import Baseline
from evomed_learn.evaluation.classes.metrics import overall
from evomed_learn.evaluation.cohort import Cohort, HeldOut, Predictions
from evomed_learn.evaluation.effects import half_sample_estimate
from evomed_learn.evaluation.names import DEFAULT_FOLDS, DEFAULT_REFITS, DEFAULT_REPEATS
from evomed_learn.methods.thresholds import ThresholdRule, choose_threshold, out_of_fold
from evomed_learn.model_selection.splits import hold_out
from evomed_learn.notices import without_notices
from evomed_learn.outcomes.classes import Classes

NAMES = list("abcdefghij")
SIGNALS = {"noise": [], "weak": [0.4, 0.3, 0.2], "strong": [1.5, 1, 0.7, 0.4]}
TARGET, POPULATION = 0.9, 10_000


def draw(rng, rows, slopes):
    X = rng.normal(size=(rows, len(NAMES)))
    return X, expit(X @ slopes - 1)


def logistic(X, y):
    """The coefficients under a ridge of 1, and their variances."""
    design, ridge = np.c_[np.ones(len(X)), X], np.diag(np.r_[1e-9, np.ones(X.shape[1])])
    fitted = np.zeros(design.shape[1])
    for _ in range(5):
        p = expit(design @ fitted)
        inverse = np.linalg.inv((design.T * p * (1 - p)) @ design + ridge)
        fitted += inverse @ (design.T @ (y - p) - ridge @ fitted)
    return fitted, np.diag(inverse)


def selected(X, y, criterion=None):
    fitted, variances = logistic(X, y)
    if criterion:
        kept = (fitted**2 / variances)[1:] > (2 if criterion == "aic" else np.log(len(y)))
        fitted = np.zeros_like(fitted)
        fitted[np.r_[True, kept]] = logistic(X[:, kept], y)[0]
    return fitted


def risks(fitted, X):
    risk = expit(fitted[0] + X @ fitted[1:])
    return np.c_[1 - risk, risk]


def fast(criterion, X, y, new, rng, with_effects):
    cohort = Cohort(None, y, Classes.of(2), np.arange(len(y)), False)
    splits, found = cohort.split(DEFAULT_FOLDS, DEFAULT_REPEATS, rng), []
    for method in criterion, None:
        repeats = []
        for folds in splits:
            values = np.zeros((len(y), 2))
            for held in (folds == fold for fold in range(DEFAULT_FOLDS)):
                values[held] = risks(selected(X[~held], y[~held], method), X[held])
            repeats.append(Predictions(values, (values[:, 1] >= 0.3) * 1, folds))
        measuring = partial(overall, positive=1)
        found.append(dict(cohort.statistics(HeldOut(repeats, fixed=False), measuring)))
    estimates = {name: each.estimate() for name, each in found[0].items()}
    estimates["difference"] = found[0]["auc"].minus(found[1]["auc"])

    final, effects = selected(X, y, criterion), []
    if with_effects and final[1:].any():
        halves = (~hold_out(cohort.dataset, 0.5, rng) for _ in range(DEFAULT_REFITS))
        slopes = np.array([final, *(selected(X[rows], y[rows], criterion) for rows in halves)])[
            :, 1:
        ]
        used = np.flatnonzero(final[1:])
        effects = [(n, half_sample_estimate(slopes[:, n], len(y)).interval) for n in used]

    def predict(held):
        return risks(selected(X[~held], y[~held], criterion), X[held])

    both = np.array([out_of_fold(cohort.dataset, predict, rng), risks(final, X)])[..., 1]
    cut = choose_threshold(ThresholdRule(sensitivity=TARGET), both, y == 1, np.ones(len(y)))
    ours = risks(final, new)[:, 1]
    return estimates, effects, ours, risks(selected(X, y), new)[:, 1], ours >= cut


def formula(X, y, new, rng, with_effects):
    """Inner folds change only the threshold, so just the fit for the sensitivity has them."""
    X, new = (pd.DataFrame(each, columns=NAMES) for each in (X, new))
    seed = int(rng.integers(2**31))
    method = FormulaClassifier(validation_fraction=0, threshold=0.3)
    found = evaluate(method, X, y, random_state=seed)
    scores, effects = found.scores["model"], []
    estimates = scores.estimates | {"difference": scores.difference["auc"]}
    if with_effects and found.model.used_columns_:
        for name, row in found.effects().iterrows():
            ends = np.log([row["odds_ratio_low"], row["odds_ratio_high"]])
            effects.append((NAMES.index(name), ends / (row["to"] - row["from"])))
    flagged = FormulaClassifier(sensitivity=TARGET, random_state=seed).fit(X, y).predict(new)
    ours, theirs = (
        m.predict_proba(new)[:, 1] for m in (found.model, Baseline("logistic").fit(X, y))
    )
    return estimates, effects, ours, theirs, flagged


def true_auc(predicted, risk):
    _, rank = np.unique(predicted, return_inverse=True)
    cases, others = np.bincount(rank, risk), np.bincount(rank, 1 - risk)
    return cases @ (others.cumsum() - others / 2) / cases.sum() / others.sum()


def truths(ours, theirs, risk):
    z, area = logit(ours), true_auc(ours, risk)
    found = {
        "auc": area,
        "difference": area - true_auc(theirs, risk),
        "brier": np.mean((ours - risk) ** 2 + risk * (1 - risk)),
        "observed_expected": risk.sum() / ours.sum(),
    }
    # A constant has no slope, and a sensitivity of exactly 0 or 1.
    if np.ptp(z):
        found["sensitivity"] = np.average(ours >= 0.3, weights=risk)
        # Scaled, so that the ridge does nothing.
        found["calibration_slope"] = 1e3 * logistic(1e3 * z[:, None], risk)[0][1]
    return found


def main(learner="aic", n_tables=200, n_with_effects=None):
    run = formula if learner == "formula" else partial(fast, learner)
    results, started = {}, time.process_time()
    for number, (signal, given) in enumerate(SIGNALS.items()):
        slopes = np.pad(np.array(given, float), (0, len(NAMES) - len(given)))
        for rows in 100, 300, 2000:
            hits = defaultdict(list)
            for table in range(int(n_tables)):
                rng = np.random.default_rng([number, rows, table])
                (X, risk), (new, new_risk) = (draw(rng, n, slopes) for n in (rows, POPULATION))
                y, with_effects = (
                    (rng.random(rows) < risk) * 1,
                    table < int(n_with_effects or n_tables),
                )
                with without_notices():
                    estimates, effects, ours, theirs, flagged = run(X, y, new, rng, with_effects)
                for name, truth in truths(ours, theirs, new_risk).items():
                    if ends := estimates[name].interval:
                        hits[name].append(ends[0] - 1e-9 <= truth <= ends[1] + 1e-9)
                hits["effects"] += [low <= slopes[n] <= high for n, (low, high) in effects]
                hits["reached"].append(np.average(flagged, weights=new_risk))
            found = {name: 100 * np.mean(each or np.nan) for name, each in hits.items()}
            results[signal, rows] = found | {"n_effects": len(hits["effects"])}
            print(
                signal,
                rows,
                f"{time.process_time() - started:.0f} CPU s",
                results[signal, rows],
                file=sys.stderr,
            )
    print(pd.DataFrame(results).T.sort_index(axis=1).round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
