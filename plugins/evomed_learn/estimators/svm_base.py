"""What the evolved SVMs share: their limits, the rows of their search, and the last training."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

import evomed
from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import check_number
from evomed.roles import expand, roles_of
from evomed_learn.calibration import Calibration
from evomed_learn.estimators.base import EvolvedClassifier
from evomed_learn.estimators.search import Search, fitness_among, on_rows
from evomed_learn.notices import listing, notify
from evomed_learn.svm_model import Kernel, KernelFormula, SVMModel, as_tuples
from evomed_learn.tables.training import Training
from evomed_plugins import StartFrom
from evomed_plugins.fitness.svm.base import class_weights, confined_class
from evomed_plugins.fitness.svm.machine import Decisions
from evomed_plugins.fitness.svm.solver import Solver, joined
from evomed_plugins.representations.formulas.expression import Expression
from evomed_plugins.representations.formulas.printing import format_number

# The Gram matrix of this many rows takes 1.15 GB, and a file of this many cells about 130 MB.
MOST_ROWS, MOST_CELLS = 12_000, 5_000_000
# A subsample keeps this many rows of a rare class, if there is room.
RARE_CLASS_ROWS = 100
CALIBRATION_FOLDS = 5
# The last SVM may take this many times the iterations that a candidate's may.
LAST_PATIENCE = 10
DEALS = 50


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training rows with their standardisation, and those of them that the search sees."""

    training: Training
    means: Array
    scales: Array
    sample: Training
    folds: Array

    def kernel(self, expression: Expression, inputs: Array | None = None) -> Kernel:
        used = np.arange(len(self.means)) if inputs is None else inputs
        parts = (tuple(each.tolist()) for each in (used, self.means[used], self.scales[used]))
        return Kernel(KernelFormula(expression), *parts)  # type: ignore[arg-type]

    def standardised(self) -> Array:
        return np.asarray((self.training.X - self.means) / self.scales)


class EvolvedSVM(EvolvedClassifier):
    """A subclass takes the settings below too, and implements `_evolve`."""

    Model: ClassVar[type] = SVMModel
    model_: SVMModel

    cv: int
    search_rows: int
    class_weight: Any
    max_iter: int | None

    def decision_function(self, X: Any) -> Array:
        """The SVM's scores, laid out as by `SVC.decision_function`. They govern `predict`."""
        features = self._features(X)
        return self.model_.decisions(features).values

    @property
    def n_support_(self) -> Array:
        """The number of support vectors of each class."""
        check_is_fitted(self)
        return np.array(self.model_.counts)

    @property
    def n_iter_(self) -> int:
        """The iterations that the solver took for the model, in its slowest pair of classes."""
        check_is_fitted(self)
        return self.model_.iterations

    @property
    def saving_notice(self) -> str:
        check_is_fitted(self)
        return (
            f"the model holds {sum(self.model_.counts):,} patients' rows as support vectors, with "
            "their classes; protect the file as you do the data"
        )

    @abstractmethod
    def _evolve(self, rows: Prepared, search: Search) -> tuple[Kernel, float, Array]:
        """A kernel, C, and the kernel's Gram matrix of all training rows."""

    def _learn_target(self, y: Array) -> tuple[Array, int]:
        self._check_size(len(y), self.n_features_in_)
        return super()._learn_target(y)

    def _check_size(self, rows: int, features: int) -> None:
        if rows > MOST_ROWS or rows * features > MOST_CELLS:
            raise EvomedError(
                f"the table has {rows:,} rows of {features:,} features; an SVM's limits are "
                f"{MOST_ROWS:,} rows and {MOST_CELLS:,} cells. Fit a sample, or a formula"
            )

    def _search(self, training: Training, search: Search) -> SVMModel:
        self._check_size(*training.X.shape)
        check_number("cv", self.cv, 2, whole=True)
        check_number("search_rows", self.search_rows, 20, MOST_ROWS, whole=True)
        # Weights multiply C, so on another scale they would mean another SVM.
        training = replace(training, weights=training.weights / training.weights.mean())
        # BLAS's threads gain nothing on matrices of this size, and would ignore `n_jobs`.
        with threadpool_limits(1):
            kernel, C, matrix = self._evolve(self._prepare(training, search), search)
            return self._train(training, kernel, C, matrix, search.rng("calibration"))

    def _prepare(self, training: Training, search: Search) -> Prepared:
        # In units of the largest value, so that squares neither overflow nor vanish.
        units = np.abs(training.X).max(axis=0)
        units[units == 0] = 1
        means, scales = (units * f(training.X / units, axis=0) for f in (np.mean, np.std))
        scales[scales == 0] = 1
        folds = self._folds(training, self.cv, search.rng("folds"))
        sample = training
        if len(training.y) > self.search_rows:
            picked = _subsample(training.y, folds, self.search_rows, search.rng("subsample"))
            sample, folds = training.take(picked), folds[picked]
            # Each class gets back its share of the weight.
            shares = np.bincount(training.y, training.weights) / np.bincount(
                sample.y, sample.weights
            )
            factors = shares * len(picked) / len(training.y)
            sample = replace(sample, weights=sample.weights * factors[sample.y])
            notify(
                f"the search sees {len(picked):,} of the {len(training.y):,} rows (search_rows); "
                "the SVM is then trained on all"
            )
        return Prepared(
            training, means, scales, replace(sample, X=(sample.X - means) / scales), folds
        )

    def _folds(self, training: Training, count: int, rng: np.random.Generator) -> Array:
        """Folds that keep patients whole, and leave every class in each training set."""
        for _ in range(DEALS):
            folds = training.folds(count, rng)
            if (small := confined_class(training.y, folds)) is None:
                return folds
        rows = training.y == small
        raise EvomedError(
            f"the class {listing([self.classes_[small]])} is too small: cross-validation needs it "
            f"in two folds, and it has {rows.sum()} row(s) of "
            f"{len(np.unique(training.groups[rows]))} patient(s)"
        )

    def _recipe_for(
        self, rows: Prepared, defaults: Sequence[object], starts: Sequence[Any]
    ) -> list[object]:
        """The defaults and the user's plugins, with the fitness bound to the search's rows."""
        recipe = evomed.override(defaults, self.plugins or ())
        positive = None if self.positive_class_ is None else self.classes_[self.positive_class_]
        sample, unbound = rows.sample, fitness_among(recipe)
        data = sample.X, self.classes_[sample.y], sample.weights, rows.folds, positive
        recipe = [on_rows(each, *data) if each is unbound else each for each in recipe]
        # A run has one StartFrom, in which the user's individuals come first.
        theirs = next((each for each in recipe if isinstance(each, StartFrom)), StartFrom([]))
        first = theirs.individuals
        if isinstance(first, evomed.Batch):
            representation: Any = next(p for p in expand(recipe) if "populate" in roles_of(p))
            first = [representation.decode(genes) for genes in first.genes]
        room = max(0, self.population_size - len(first))
        merged = replace(theirs, individuals=[*first, *starts[:room]])
        return [*(each for each in recipe if each is not theirs), merged]

    def _train(
        self, training: Training, kernel: Kernel, C: float, matrix: Array, rng: np.random.Generator
    ) -> SVMModel:
        by_class = class_weights(self.class_weight, self.classes_)
        solver = Solver(training.y, training.weights, by_class, self.max_iter)
        solver = replace(solver, max_iter=min(LAST_PATIENCE * solver.iterations, 2**31 - 1))
        machine, support, converged, iterations = solver.train(matrix, C)
        if not converged:
            notify(
                f"the solver stopped after {solver.iterations:,} iterations, short of the best SVM "
                "for these settings; raise max_iter"
            )
        folds = self._folds(training, CALIBRATION_FOLDS, rng)
        return SVMModel(
            kernel,
            float(C),
            as_tuples(training.X[support][:, list(kernel.inputs)]),
            tuple(machine.counts.tolist()),
            as_tuples(machine.coefficients),
            tuple(machine.intercepts.tolist()),
            _calibrate(joined(list(solver.cross_validate(matrix, C, folds))), training),
            iterations,
        )

    def _describe(self, kernel: str, *notes: str) -> str:
        counts = zip(self.model_.counts, self.classes_, strict=True)
        lines = [
            f"k(x, y) = {kernel}",
            "",
            f"x and y are rows, standardised, of: {', '.join(self.used_columns_)}.",
            *notes,
            f"Prediction: an SVM with C = {format_number(self.model_.C)}, whose support vectors "
            f"are training rows: {', '.join(f'{n:,} of {label}' for n, label in counts)}.",
            "Probabilities: a logistic function of its scores, fitted on inner folds.",
        ]
        return "\n".join(lines)


def _subsample(y: Array, folds: Array, size: int, rng: np.random.Generator) -> Array:
    """About `size` rows: the same share of each fold, and of each class that is not rare."""
    counts = np.bincount(y)
    least = np.minimum(counts, min(RARE_CLASS_ROWS, size // (2 * len(counts))))
    rest = counts - least
    shares = (least + rest * (size - least.sum()) / rest.sum()) / counts
    cells = y * (folds.max() + 1) + folds
    picked = []
    for cell in np.unique(cells):
        rows = np.flatnonzero(cells == cell)
        picked.append(rng.permutation(rows)[: max(1, round(shares[y[rows[0]]] * len(rows)))])
    return np.sort(np.concatenate(picked))


def _calibrate(held_out: Decisions, training: Training) -> Calibration:
    scores, weights = held_out.scores, training.weights
    low, high = np.quantile(scores, [0.01, 0.99])
    bounds = float(low), float(high if high > low else low + 1)
    calibration = Calibration.learn(scores, training.y, weights, bounds)
    if training.n_classes == 2 and calibration.slopes[1][0] < 0:
        # Scores that point the wrong way on held-out rows are noise, not news.
        calibration = Calibration.learn(np.zeros_like(scores), training.y, weights, (-1.0, 1.0))
    # Clipped scores would tie the rows that the SVM is surest of.
    return msgspec.structs.replace(calibration, bounds=None)
