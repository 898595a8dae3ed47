"""Kharrat et al.'s fitness: the cross-validated score of an SVM with the RBF kernel."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evomed import Batch, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.expressions.functions import MAX_EXPONENT
from evomed_plugins.fitness.svm.base import SVMFitness
from evomed_plugins.fitness.svm.gram import gram
from evomed_plugins.fitness.svm.scoring import FoldScorer
from evomed_plugins.representations.kernels.expressions import SQUARED_DISTANCE
from evomed_plugins.representations.kernels.rbf_coding import Candidate, RBFCoding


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
        np.exp(np.maximum(matrix, -MAX_EXPONENT, out=matrix), out=matrix)
        scorer, folds = self.scorer, []
        for fold in self.solver.cross_validate(matrix, candidate.C, self.fold_numbers):
            if not fold.trained.converged:
                return -math.inf
            folds.append(fold)
        return scorer(self.features, folds)
