"""SVM kernels from two stages of GP, with absorbing evolution (Kim and Choi, 2012).

Without options, a quick run on a bundled table. docs/papers.md has the full mode's figures.
"""

import time
from collections import defaultdict

import numpy as np
from common.command import chosen_tables, mean_and_error, print_table, progress, run
from common.svm_rivals import tuned_svm_scores
from common.tables import CODES, outer_folds, schema
from sklearn import metrics
from sklearn.base import clone

import evomed
import evomed_plugins as ep
from evomed_learn import KernelClassifier

# With `MercerTest` as its fitness.
GP_1 = [
    ep.Trees(ep.kernel_primitives(), max_depth=8, max_length=25),
    ep.Tournament(3),
    ep.TypedCrossover(rate=0.8),
    ep.TreeMutation(rate=0.4),
    ep.DistinctSurvival(),
]
# The estimator runs GP-1 first. GP-2 breeds in the same way, with a quarter of the mutation.
GP_2 = [
    ep.ElitistReplacement(),
    ep.AbsorbingEvolution(islands=4, rate=0.1, elimination=0.05, capacity=25),
    ep.Cached(ep.RecallWeightedSVM(alpha=0.2, beta=0.8, complexity=1, max_work=200)),
]
ONE_POPULATION = evomed.override(GP_2, [ep.Ring(islands=1, interval=1)])
PAPERS_WAY = KernelClassifier(plugins=GP_2, standard_kernels=False, calibrated_threshold=False)
RATES = {
    "Accuracy": metrics.accuracy_score,
    "Recall": metrics.recall_score,
    "Precision": metrics.precision_score,
    "Balanced accuracy": metrics.balanced_accuracy_score,
}
QUICK = {"tables": ["breast_cancer"], "folds": 2, "repeats": 1, "seeds": 2, "evaluations": 600}
FULL = {"tables": ["heart", "pima", "diabetes_labs"], "folds": 5, "repeats": 1, "seeds": 8}
FULL |= {"evaluations": 6000}


def first_stage(X, seed, size=100, evaluations=3600):
    plugins = [*GP_1, ep.MercerTest(X, whole=False, max_work=200)]
    return evomed.evolve(plugins, population_size=size, max_evaluations=evaluations, seed=seed)


def held_out(name, X, y, options):
    """The paper's way, evomed's defaults and tuned standard kernels, on unseen rows."""
    found = defaultdict(list)
    for seed, (*seen, X_test, y_test) in enumerate(
        outer_folds(X, y, options.repeats, options.folds)
    ):
        scores = {}
        for label, model in ("the paper's way", clone(PAPERS_WAY)), ("default", KernelClassifier()):
            model.set_params(max_evaluations=options.evaluations, random_state=seed)
            model.set_params(categorical=CODES.get(name)).fit(*seen)
            scores[f"evolved, {label}"] = model.decision_function(X_test)
            progress(f"{name}, {label}: {model.kernel_}")
        for label, values in (scores | tuned_svm_scores(name, seed, *seen, X_test)).items():
            rates = [rate(y_test, values > 0) for rate in RATES.values()]
            found[label].append([*rates, metrics.roc_auc_score(y_test, values)])
    for label, folds in found.items():
        cells = dict(zip([*RATES, "AUC"], map("{:.3f}".format, np.mean(folds, 0)), strict=True))
        lead = mean_and_error(np.subtract(folds, found["linear"])[:, 1], "+.3f")
        cells["Recall less linear's"] = "" if label == "linear" else lead
        yield {"Table": name, "SVM": label, **cells}


def valid_shares(X, options):
    """How many kernels pass Mercer's test on all rows, before GP-1 and after it."""
    for label, paper, size, work in ("random trees", 0.5, 2000, 2000), ("after GP-1", 5, 100, 3600):
        shares = []
        for seed in range(options.seeds):
            bred = first_stage(X, seed, size, work)
            judged = ep.MercerTest(X).evomed_evaluate(bred.population.genes, bred.algorithm)
            valid = judged["signature"][judged["feasible"]]
            shares.append([100 * len(valid) / size, 100 * len(set(valid)) / size])
        passed, distinct = np.transpose(shares)
        yield {
            "Population": f"{size:,} {label}",
            "Paper": paper,
            "Here": f"{passed.mean():.2f}",
            "Range": f"{passed.min():.2f} to {passed.max():.2f}",
            "Without repeats": f"{distinct.mean():.2f}",
        }


class Clock:
    """A plugin that notes the CPU time and the best cost after each generation of GP-2."""

    @evomed.hookimpl
    def evomed_start(self, run):
        self.began, self.marks = time.process_time(), []

    @evomed.hookimpl
    def evomed_observe(self, run):
        self.marks.append((time.process_time() - self.began, run.best.cost[0, 0]))


def race(name, X, y, options):
    """From the same GP-1, the time to the cost that both reach on the same budget."""
    model = clone(PAPERS_WAY).set_params(max_evaluations=options.evaluations, search_rows=500)
    model.set_params(categorical=CODES.get(name))
    times, costs = [], []
    for seed in range(options.seeds):
        clocks = Clock(), Clock()
        for clock, plugins in zip(clocks, (GP_2, ONE_POPULATION), strict=True):
            model.set_params(plugins=[clock, *plugins], random_state=seed).fit(X, y)
        costs.append([clock.marks[-1][1] for clock in clocks])
        times.append([next(t for t, c in each.marks if c <= max(costs[-1])) for each in clocks])
    for own, label in enumerate(["Absorbing evolution", "One population"]):
        ratios = [each[own] / each[1 - own] for each in times]
        yield {
            "GP-2": label,
            "CPU seconds": mean_and_error([each[own] for each in times], ".2f"),
            "Time ÷ the other's": f"{np.exp(np.log(ratios).mean()):.2f}, "
            f"from {min(ratios):.2f} to {max(ratios):.2f}",
            "Faster in": f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}",
            "Last cost": mean_and_error([each[own] for each in costs], ".2f"),
        }


def main(options):
    tables = chosen_tables(options)
    print_table("Held-out scores", [row for each in tables for row in held_out(*each, options)])
    for name, X, y in tables[-1:]:
        standardised = schema(name).fit_transform(X)
        print_table(f"Percent of valid kernels, on {name}", [*valid_shares(standardised, options)])
        print_table(f"Absorbing evolution, on {name}", [*race(name, X, y, options)])


if __name__ == "__main__":
    run(main, __doc__, QUICK, FULL)
