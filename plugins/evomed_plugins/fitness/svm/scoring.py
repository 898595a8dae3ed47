"""scikit-learn's scorers, applied to decisions that have been made already."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import suggestion
from evomed_plugins.fitness.svm.machine import Decisions
from evomed_plugins.fitness.svm.solver import Fold, Solver, joined

RATES = ("f1", "jaccard", "precision", "recall")
OF_THE_POSITIVE_CLASS = (
    *RATES,
    *("average_precision", "positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
)


class _Decided(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier as a scorer sees it. It knows one fold's rows, and answers for those."""

    def __init__(self, labels: Array, said: Decisions, calibration: Callable[[], Any]) -> None:
        self.labels, self.said, self.calibration = labels, said, calibration
        self.classes_ = np.sort(labels)
        self._is_turned = labels[0] > labels[-1]

    def predict(self, X: Array) -> Array:
        return np.asarray(self.labels[self.said.classes])

    def decision_function(self, X: Array) -> Array:
        return -self.said.values if self._is_turned else self.said.values

    def predict_proba(self, X: Array) -> Array:
        probabilities = self.calibration().predict_proba(self.said.scores)
        return np.asarray(probabilities[:, ::-1] if self._is_turned else probabilities)


class FoldScorer:
    """The mean of a scorer over folds, as `cross_val_score` takes it.

    A scorer that is given by name sees the positive one of two classes as 1. Any other sees
    the labels as they are.
    """

    def __init__(self, scoring: Any, labels: Array, positive: int | None, solver: Solver) -> None:
        self.scoring, self.labels, self.solver = scoring, labels, solver
        if isinstance(scoring, str):
            if scoring not in get_scorer_names():
                hint = suggestion(scoring, get_scorer_names())
                raise EvomedError(f"scikit-learn has no scorer {scoring!r}; {hint}")
            if scoring in OF_THE_POSITIVE_CLASS and len(labels) == 2 and positive is None:
                raise EvomedError(
                    f"the score {scoring!r} needs pos_label, one of {labels.tolist()}"
                )
            turned = len(labels) == 2 and positive == 0
            self.labels = np.arange(len(labels))[:: -1 if turned else 1]
        elif not callable(scoring):
            raise EvomedError(f"scoring must be a scorer or its name, not {scoring!r}")
        self.scorer = get_scorer(scoring)
        name, _, average = str(scoring).partition("_")
        if name in RATES:
            # Poor candidates often call no row positive. That scores 0, and needs no warning.
            rate = getattr(metrics, f"{name}_score")
            self.scorer = make_scorer(rate, average=average or "binary", zero_division=0)

    def __call__(self, X: Array, folds: list[Fold]) -> float:
        y, weights = self.solver.y, self.solver.weights
        if self.scoring == "accuracy":
            # scikit-learn's checks of the labels would take longer than training a small SVM.
            rates = [np.average(said.classes == y[r], weights=weights[r]) for r, _, said in folds]
            return float(np.mean(rates))

        @cache
        def calibration() -> Any:
            return LogisticRegression().fit(joined(folds).scores, y, weights / weights.mean())

        scores = []
        for held, _, said in folds:
            if self.scoring == "roc_auc" and not np.ptp(y[held]):
                continue
            weighted = {"sample_weight": weights[held]} if np.ptp(weights) else {}
            classifier = _Decided(self.labels, said, calibration)
            scores.append(self.scorer(classifier, X[held], self.labels[y[held]], **weighted))
        defined = [score for score in scores if not np.isnan(score)]
        return float(np.mean(defined)) if defined else -np.inf
