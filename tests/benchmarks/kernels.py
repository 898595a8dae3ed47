"""The speed of judging kernels, beside the plain way. On one thread.

python tests/benchmarks/kernels.py speed --data FOLDER
"""

import time

import numpy as np
from deap import gp
from medical_tables import main
from papers.common.tables import load, schema
from papers.evolved_kernels import first_stage
from sklearn.model_selection import (
    cross_val_score,
)
from sklearn.svm import SVC

from evomed_learn import KernelClassifier
from evomed_plugins.fitness.svm.gram import whitening_of
from evomed_plugins.fitness.svm.mercer import MIN_SPREAD, TOLERANCE, KernelRows
from evomed_plugins.fitness.svm.recall import RecallWeightedSVM
from evomed_plugins.representations.kernels.expressions import kernel_tree, to_kernel
from evomed_plugins.representations.kernels.primitives import kernel_primitives, vector_of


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
        if not (np.isfinite(matrix).all() and 0 < MIN_SPREAD * size < size - matrix.mean()):
            return False
        if np.abs(matrix - matrix.T).max() > TOLERANCE * size:
            return False
        if np.linalg.eigvalsh(matrix)[0] < -TOLERANCE * size:
            return False
        svc = SVC(kernel="precomputed", class_weight="balanced", max_iter=20 * len(self.X))
        cross_val_score(svc, matrix / (size - matrix.mean()), self.y, cv=self.cv)
        return True


def speed(arguments):
    X, y = load("diabetes_labs", arguments.data)
    X = schema("diabetes_labs").fit_transform(X)
    bred, rows = first_stage(X, 0), KernelRows(X)
    trees = bred.algorithm.representation
    candidates = np.random.default_rng(0).permutation(bred.population.genes)
    is_valid = [rows.valid_gram(to_kernel(trees, genes)) is not None for genes in candidates]
    valid_ones, random_ones = candidates[is_valid][:20], first_stage(X, 1, 80, 80).population.genes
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


if __name__ == "__main__":
    main(__doc__, speed)
