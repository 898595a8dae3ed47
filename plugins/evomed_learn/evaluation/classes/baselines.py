"""The usual classifiers, with scikit-learn's defaults, on the features that evomed prepares."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from evomed import Array, EvomedError
from evomed_learn.evaluation.baselines import OnFeatures
from evomed_learn.evaluation.wrappers import fit_with_groups, layers, set_everywhere
from evomed_learn.methods.thresholds import ThresholdRule, choose_threshold, out_of_fold
from evomed_learn.model_selection.dataset import Dataset, number_groups
from evomed_learn.model_selection.splits import complete_folds
from evomed_learn.models.calibration import Calibration, Cutoff
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.labels import required_positive

CLASSIFIERS = {
    "logistic": LogisticRegression(max_iter=2000),
    "majority": DummyClassifier(),
    "knn": KNeighborsClassifier(),
    "mlp": MLPClassifier(max_iter=500),
    "svm": SVC(),
    "forest": RandomForestClassifier(),
}
MAX_SVM_ROWS, CALIBRATION_FOLDS = 50_000, 5


class Baseline(ClassifierMixin, OnFeatures):  # type: ignore[misc]
    """One of `CLASSIFIERS`, by its name."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.classifier_, self.calibration_ = clone(CLASSIFIERS[self.name]), None
        set_everywhere(self.classifier_, random_state=self.random_state)
        if self.name == "knn":
            self.classifier_.n_neighbors = min(self.classifier_.n_neighbors, len(numbers))
        features = self._learn_features(X, groups)
        self.classifier_.fit(features, numbers)
        if self.name == "svm":
            patients = number_groups(groups, len(X))
            rows = Dataset(features, numbers, np.ones(len(X)), patients, Classes.of(self.classes_))
            self.calibration_ = self._calibrate(rows)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.classifier_.predict(self._features(X))])

    def predict_proba(self, X: Any) -> Array:
        if self.calibration_ is None:
            return np.asarray(self.classifier_.predict_proba(self._features(X)))
        scores = self.classifier_.decision_function(self._features(X))
        return self.calibration_.probabilities(scores.reshape(len(X), -1))

    def _calibrate(self, rows: Dataset) -> Calibration:
        """On inner folds of whole patients, unless a class is too small for that."""
        try:
            folds = complete_folds(
                rows, CALIBRATION_FOLDS, np.random.default_rng(self.random_state)
            )
        except EvomedError:
            scores = self.classifier_.decision_function(rows.X)
        else:
            given = self.classifier_, rows.X, rows.y
            scores = cross_val_predict(
                *given, cv=PredefinedSplit(folds), method="decision_function"
            )
        bounds = float(scores.min()) - 1, float(scores.max()) + 1
        return Calibration.learn(scores.reshape(len(rows.y), -1), rows.y, rows.weights, bounds)


@dataclass(eq=False, repr=False)
class Thresholded(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Any classifier of two classes, under a `ThresholdRule` with these settings."""

    estimator: Any
    rule: dict[str, Any]
    pos_label: Any
    random_state: Any = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        def fit_to(rows: Any) -> Any:
            patients = None if groups is None else groups[rows]
            return fit_with_groups(clone(self.estimator), X.iloc[rows], y[rows], patients)

        self.fitted_ = fit_to(slice(None))
        self.classes_, numbers = np.unique(y, return_inverse=True)
        c = required_positive(self.classes_, self.pos_label, "a threshold")
        rule, risks, weights = ThresholdRule(**self.rule), None, np.ones(len(y))
        rows = Dataset(
            X, numbers, weights, number_groups(groups, len(y)), Classes.of(self.classes_)
        )
        if rule.needs_held_out_rows:
            rng = np.random.default_rng(self.random_state)
            unseen = out_of_fold(rows, lambda held: fit_to(~held).predict_proba(X[held]), rng)
            risks = np.array([unseen[:, c], self.predict_proba(X)[:, c]])
        self.cutoff_ = Cutoff(c, choose_threshold(rule, risks, numbers == c, weights, rows.groups))
        return self

    def predict_proba(self, X: Any) -> Array:
        return np.asarray(self.fitted_.predict_proba(X))

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.cutoff_.decide(self.predict_proba(X))])


def rule_of(estimator: Any) -> ThresholdRule:
    """That of the outermost layer which has one, such as scikit-learn's fixed threshold."""
    for each in layers(estimator):
        if getattr(each, "threshold", None) != "auto" and (rule := ThresholdRule.of(each)).given:
            return rule
    return ThresholdRule()
