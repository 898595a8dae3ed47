"""Kharrat et al.'s chromosomes and fitness: C, γ and features of an SVM with the RBF kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evomed import Batch, EvomedError, Run, hookimpl
from evomed.batch import Array
from evomed.errors import check_number, suggestion
from evomed_plugins.fitness.svm.base import SVMFitness
from evomed_plugins.fitness.svm.gram import gram
from evomed_plugins.fitness.svm.scoring import FoldScorer
from evomed_plugins.representations.formulas.functions import LARGEST_EXPONENT
from evomed_plugins.representations.kernels.expressions import SQUARED_DISTANCE
from evomed_plugins.representations.vectors import BitStrings, RealVectors

CODINGS = ("real", "binary")
# Either coding tells 128 values of a parameter apart: over 25 doublings, steps of 15%. An SVM
# hardly notices less, and a converging population repeats itself, which costs nothing.
BITS = 7
STEPS = 2**BITS - 1


class Candidate(NamedTuple):
    C: float
    gamma: float
    features: Array


@dataclass(frozen=True)
class RBFCoding:
    """A representation whose genes stand for C and γ, on a log scale, and a set of features.

    Parameters
    ----------
    n_features : int
    coding : "real" or "binary"
        Numbers from 0 to 1, or Gray codes. A feature has one gene either way.
    select_features : bool
        Whether the genes choose features. Genes that choose none stand for all. The logbook's
        `mean_size` is the number of features, averaged over the population.
    C_range, gamma_range : (low, high)
    """

    n_features: int
    coding: str = "real"
    select_features: bool = False
    C_range: Sequence[float] = (2.0**-5, 2.0**20)
    gamma_range: Sequence[float] = (2.0**-20, 2.0**3)

    def __post_init__(self) -> None:
        check_number("n_features", self.n_features, 1, whole=True)
        if self.coding not in CODINGS:
            hint = suggestion(str(self.coding), CODINGS)
            raise EvomedError(f"there is no coding {self.coding!r}; {hint}")
        for name, bounds in ("C_range", self.C_range), ("gamma_range", self.gamma_range):
            if np.shape(bounds) != (2,):
                raise EvomedError(f"{name} must be two numbers, low and high, not {bounds!r}")
            check_number(f"the low end of {name}", bounds[0], 1e-15, 1e15)
            check_number(f"the high end of {name}", bounds[1], bounds[0], 1e15)

    @property
    def representation(self) -> RealVectors | BitStrings:
        mask = self.n_features * bool(self.select_features)
        return RealVectors(0, 1, 2 + mask) if self.coding == "real" else BitStrings(2 * BITS + mask)

    @property
    def parts(self) -> tuple[object, ...]:
        return (self.representation,)

    @hookimpl(tryfirst=True)
    def evomed_observe(self, run: Run) -> None:
        counts = [len(self.features_of(genes)) for genes in run.population.genes]
        run.logbook[-1]["mean_size"] = float(np.mean(counts))

    def features_of(self, genes: Array) -> Array:
        mask = genes[2:] >= 0.5 if self.coding == "real" else genes[2 * BITS :]
        return np.flatnonzero(mask) if mask.any() else np.arange(self.n_features)

    def decode(self, genes: Array) -> Candidate:
        if self.coding == "real":
            steps = np.round(genes[:2] * STEPS)
        else:
            bits = np.logical_xor.accumulate(genes[: 2 * BITS].reshape(2, BITS), axis=1)
            steps = bits @ (1 << np.arange(BITS)[::-1])
        C, gamma = (
            float(np.clip(float(f"{low * (high / low) ** (step / STEPS):.3g}"), low, high))
            for (low, high), step in zip((self.C_range, self.gamma_range), steps, strict=True)
        )
        return Candidate(C, gamma, self.features_of(genes))

    def encode(self, C: float, gamma: float) -> Array:
        """The genes nearest to these parameters, with every feature."""
        places = np.array(
            [
                np.interp(math.log(value), np.log(bounds), [0, 1])
                for value, bounds in ((C, self.C_range), (gamma, self.gamma_range))
            ]
        )
        if self.coding == "binary":
            steps = np.round(places * STEPS).astype(int)[:, None]
            places = ((steps ^ (steps >> 1)) >> np.arange(BITS)[::-1] & 1).ravel()
        return np.concatenate([places, np.ones(self.n_features * bool(self.select_features))])


@dataclass(frozen=True, eq=False)
class RBFCrossValidation(SVMFitness):
    """Maximise an RBF SVM's mean score over the folds, less a price for its features.

    The column `score` is that mean alone. The best of many such scores flatters its candidate.

    Parameters
    ----------
    coding : RBFCoding
        The one that is among the run's plugins.
    scoring : str or callable
        A scorer of scikit-learn.
    feature_penalty : float
        What using all features costs, in units of the score, if the genes choose them.
    X, y, sample_weight, folds, pos_label, class_weight, max_iter
        See `SVMFitness`.
    """

    coding: RBFCoding = field(kw_only=True)
    scoring: Any = "accuracy"
    feature_penalty: float = 0.01
    maximise = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("feature_penalty", self.feature_penalty, 0, 1e6)

    @property
    def accepts(self) -> tuple[str, ...]:
        return (self.coding.representation.encoding,)

    @cached_property
    def scorer(self) -> FoldScorer:
        return FoldScorer(self.scoring, self.labels, self.positive, self.solver)

    def cache_keys(self, genes: Array, algorithm: object) -> list[Array]:
        """For `Cached`: genes are told apart by what they stand for."""
        return [np.hstack(self.coding.decode(row)) for row in genes]

    @hookimpl
    def evomed_evaluate(self, genes: Array) -> Batch:
        candidates = [self.coding.decode(row) for row in genes]
        scores = np.array([self.score(candidate) for candidate in candidates])
        shares = np.array([len(each.features) for each in candidates]) / self.coding.n_features
        price = self.feature_penalty * shares * bool(self.coding.select_features)
        return Batch(cost=price - scores, score=scores)

    @cached_property
    def _distances(self) -> Array:
        return gram(SQUARED_DISTANCE, self.features)

    def score(self, candidate: Candidate) -> float:
        if len(candidate.features) == self.features.shape[1]:
            matrix = self._distances * -candidate.gamma
        else:
            matrix = gram(SQUARED_DISTANCE, self.features[:, candidate.features])
            matrix *= -candidate.gamma
        # The bound is that of a kernel's exp, and avoids slow subnormal numbers.
        np.exp(np.maximum(matrix, -LARGEST_EXPONENT, out=matrix), out=matrix)
        scorer, folds = self.scorer, []
        for fold in self.solver.cross_validate(matrix, candidate.C, self.fold_numbers):
            if not fold.trained.converged:
                return -math.inf
            folds.append(fold)
        return scorer(self.features, folds)
