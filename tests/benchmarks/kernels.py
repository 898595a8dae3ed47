"""Kernel search: its speed, the paper's two claims, and its held-out scores. On one thread.

python tests/benchmarks/kernels.py speed --data FOLDER
python tests/benchmarks/kernels.py valid --data FOLDER
python tests/benchmarks/kernels.py absorbing --data FOLDER --seeds 8
python tests/benchmarks/kernels.py accuracy --data FOLDER --repeats 2
"""

import time
from functools import partial

import numpy as np
from deap import gp
from medical_tables import CODES, load, main, mean_and_error, outer_folds, preparation
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, precision_score, recall_score, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.svm import SVC

import evomed
import evomed_plugins as parts
from evomed_learn import KernelClassifier
from evomed_learn.estimators.kernel import EVALUATIONS, FIRST_MUTATION_RATE, FIRST_STAGE_SHARE
from evomed_plugins.fitness.svm.gram import whitening_of
from evomed_plugins.fitness.svm.mercer import LEAST_SPREAD, TOLERANCE, KernelRows, MercerTest
from evomed_plugins.fitness.svm.recall import RecallWeightedSVM
from evomed_plugins.representations.kernels.expressions import kernel_tree, to_kernel
from evomed_plugins.representations.kernels.primitives import kernel_primitives, vector_of
from evomed_plugins.selection.distinct import DistinctSurvival


def standardised_labs(folder):
    X, y = load("diabetes_labs", folder)
    return preparation("diabetes_labs").fit_transform(X), y


def first_stage(X, seed, **limits):
    """GP-1 from random trees alone, with the estimator's operators."""
    breeding = KernelClassifier()._breeding(X.shape[1], FIRST_MUTATION_RATE)
    recipe = [*breeding, DistinctSurvival(), MercerTest(X, False, KernelClassifier().max_work)]
    usual = {
        "population_size": KernelClassifier().population_size,
        "max_evaluations": int(EVALUATIONS * FIRST_STAGE_SHARE),
    }
    return evomed.evolve(recipe, seed=seed, **usual | limits)


def random_trees(X, seed, count):
    return first_stage(X, seed, population_size=count, max_generations=0)


class PlainWay:
    """DEAP's compile, numpy's broadcasting, eigenvalues and cross_val_score, with early exits."""

    def __init__(self, X, y, cv):
        self.X, self.y, self.cv, whitening = X, y, cv, whitening_of(X)

        def dot(a, b):
            return np.einsum("...k,...k->...", a, b)[..., None]

        def p_norm(a, p):
            return (np.abs(a) ** p).sum(axis=-1, keepdims=True) ** (1 / p)

        def norm(a):
            return np.sqrt(dot(a, a))

        self.primitives = kernel_primitives()
        self.primitives.context.update(
            dot=dot,
            norm2=norm,
            p_norm=p_norm,
            norm2dist=lambda a, b: norm(a - b),
            p_normdist=lambda a, b, p: p_norm(a - b, p),
            mhdist=lambda a, b: norm(a @ whitening - b @ whitening),
            random_vector=lambda seed: vector_of(seed, X.shape[1]),
        )

    def is_valid(self, tree):
        """Judge a tree in full, and tell whether it passed Mercer's test."""
        with np.errstate(all="ignore"):
            values = gp.compile(tree, self.primitives)(self.X[:, None], self.X[None])
        matrix = np.broadcast_to(values, (len(self.X), len(self.X), 1))[..., 0]
        size = matrix.diagonal().mean()
        if not (np.isfinite(matrix).all() and 0 < LEAST_SPREAD * size < size - matrix.mean()):
            return False
        if np.abs(matrix - matrix.T).max() > TOLERANCE * size:
            return False
        if np.linalg.eigvalsh(matrix)[0] < -TOLERANCE * size:
            return False
        svc = SVC(kernel="precomputed", class_weight="balanced", max_iter=20 * len(self.X))
        cross_val_score(svc, matrix / (size - matrix.mean()), self.y, cv=self.cv)
        return True


def speed(arguments):
    X, y = standardised_labs(arguments.data)
    bred, rows = first_stage(X, 0), KernelRows(X)
    trees = bred.algorithm.representation
    candidates = np.random.default_rng(0).permutation(bred.population.genes)
    is_valid = [rows.valid_gram(to_kernel(trees, genes)) is not None for genes in candidates]
    valid_ones, random_ones = candidates[is_valid][:20], random_trees(X, 1, 80).population.genes
    for label, genes, cv in (
        ("valid", valid_ones, 5),
        ("valid", valid_ones, 10),
        ("random", random_ones, 5),
    ):
        plain = PlainWay(X, y, cv)
        listed = [kernel_tree(trees.primitives, to_kernel(trees, each)) for each in genes]
        began = time.perf_counter()
        theirs = [plain.is_valid(tree) for tree in listed]
        between = time.perf_counter()
        # A fitness of its own for each kernel would repeat its set-up, so empty its memory.
        fitness, ours = RecallWeightedSVM(X, y, folds=cv, pos_label=1), []
        for row in range(len(genes)):
            fitness._costs.clear()
            ours.extend(fitness.evomed_evaluate(genes[row : row + 1], bred.algorithm)["feasible"])
        paces = len(genes) / np.diff([began, between, time.perf_counter()])
        print(
            f"{len(genes)} {label} kernels, {cv} folds: plain {paces[0]:.1f} a second, evomed "
            f"{paces[1]:.1f}, {paces[1] / paces[0]:.1f}x; {sum(ours)} valid, "
            f"{np.not_equal(ours, theirs).sum()} verdicts differ",
            flush=True,
        )
    for n_jobs in 1, 2:
        began, model = time.perf_counter(), KernelClassifier(random_state=0, n_jobs=n_jobs)
        model.fit(*load("diabetes_labs", arguments.data))
        print(f"default fit, {n_jobs} jobs: {time.perf_counter() - began:.1f} s; {model.kernel_}")


def valid(arguments):
    """The share that satisfies Mercer's condition on all rows."""
    X, _ = standardised_labs(arguments.data)
    rows = KernelRows(X)
    for label, breed in ("random", partial(random_trees, count=2000)), ("GP-1", first_stage):
        shares = []
        for seed in range(arguments.seeds):
            result = breed(X, seed)
            kernels = [
                to_kernel(result.algorithm.representation, g) for g in result.population.genes
            ]
            passed = [kernel for kernel in kernels if rows.valid_gram(kernel) is not None]
            distinct = len({rows.signature(kernel) for kernel in passed})
            shares.append(100 * np.array([len(passed), distinct]) / len(kernels))
        print(label, "% valid by seed", np.transpose(shares)[0].round(2), end=" ")
        print("mean, and mean without repeats", np.mean(shares, axis=0).round(2), flush=True)


class Clock:
    """Notes the CPU time and the best cost after each generation of GP-2."""

    def __init__(self):
        self.marks = []

    @evomed.hookimpl
    def evomed_start(self, run):
        self.began = time.process_time()

    @evomed.hookimpl
    def evomed_observe(self, run):
        self.marks.append((time.process_time() - self.began, run.best.cost[0, 0]))


def absorbing(arguments):
    """From the same GP-1, the time to the fitness that both reach on the same budget."""
    X, y = load("diabetes_labs", arguments.data)
    settings = {"standard_kernels": False, "search_rows": 500}
    times, costs = [], []
    for seed in range(arguments.seeds):
        clocks = Clock(), Clock()
        for clock, topology in zip(clocks, ([], [parts.Ring(1, interval=1)]), strict=True):
            KernelClassifier(plugins=[clock, *topology], random_state=seed, **settings).fit(X, y)
        costs.append([clock.marks[-1][1] for clock in clocks])
        times.append([next(t for t, c in each.marks if c <= max(costs[-1])) for each in clocks])
        print(seed, "with, without: seconds", np.round(times[-1], 2), end=" ")
        print("last costs", np.round(costs[-1], 5), flush=True)
    ratios = np.divide(*np.transpose(times))
    print(
        f"time with ÷ without: geometric mean {np.exp(np.log(ratios).mean()):.2f}, from "
        f"{ratios.min():.2f} to {ratios.max():.2f}; faster in {(ratios < 1).sum()} of {len(ratios)}"
        f"\nmean seconds {np.mean(times, axis=0).round(2)}, last costs {np.mean(costs, 0).round(5)}"
    )


def rates(y, scores):
    """Recall, precision, balanced accuracy and AUC."""
    by_class = recall_score, precision_score, balanced_accuracy_score
    return [*(rate(y, scores > 0) for rate in by_class), roc_auc_score(y, scores)]


def peer_scores(name, grid, seed, X, y, X_test):
    """A tuned SVM's scores, and the same under evomed's calibrated threshold."""
    cv, svc = StratifiedKFold(5, shuffle=True, random_state=seed), SVC(class_weight="balanced")
    prepare = preparation(name).fit(X)
    X, X_test = prepare.transform(X), prepare.transform(X_test)
    best = GridSearchCV(svc, grid, cv=cv, scoring="balanced_accuracy").fit(X, y).best_estimator_
    inner = cross_val_predict(best, X, y, cv=cv, method="decision_function")
    scores = best.decision_function(X_test)
    log_odds = LogisticRegression().fit(inner[:, None], y).decision_function(scores[:, None])
    return scores, log_odds - logit(y.mean())


def accuracy(arguments):
    grids = {
        "linear": {"kernel": ["linear"], "C": [0.01, 0.1, 1]},
        "RBF": {"C": [0.25, 1, 4, 16, 64], "gamma": 4.0 ** np.arange(-5, 0)},
    }
    for name in arguments.tables:
        found = {}
        folds = outer_folds(*load(name, arguments.data), arguments.repeats)
        for seed, (X, y, X_test, y_test) in enumerate(folds):
            model = KernelClassifier(categorical=CODES.get(name), random_state=seed).fit(X, y)
            uncut = SVC(kernel=model.kernel_, class_weight="balanced").fit(X, y)
            scores = {
                "evolved": model.decision_function(X_test),
                "evolved, own boundary": uncut.decision_function(X_test),
            }
            for label, grid in grids.items():
                both = peer_scores(name, grid, seed, X, y, X_test)
                scores[label], scores[f"{label}, calibrated threshold"] = both
            for label, values in scores.items():
                found.setdefault(label, []).append(rates(y_test, values))
            print(f"  {name} {seed}: {model.kernel_}", flush=True)
        print(name, "recall, precision, balanced accuracy, AUC; then evolved less this")
        for label, rows in found.items():
            gaps = ", ".join(map(mean_and_error, np.subtract(found["evolved"], rows).T))
            print(f"{label:30}", np.mean(rows, axis=0).round(3), gaps, flush=True)


if __name__ == "__main__":
    main(__doc__, speed, valid, absorbing, accuracy)
