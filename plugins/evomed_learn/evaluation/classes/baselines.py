"""The usual classifiers, with scikit-learn's defaults, on the features that evomed prepares."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from evomed import Array, EvomedError
from evomed_learn.evaluation.baselines import OnFeatures
from evomed_learn.evaluation.wrappers import fit_with_groups, layers, set_everywhere
from evomed_learn.methods.thresholds import ThresholdRule, choose_threshold, out_of_fold
from evomed_learn.model_selection.dataset import Dataset, number_groups
from evomed_learn.model_selection.splits import complete_folds
from evomed_learn.models.calibration import Cutoff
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
        features = self._learn_features(X, groups)
        classifier = set_everywhere(clone(CLASSIFIERS[self.name]), random_state=self.random_state)
        if self.name == "knn":
            classifier.n_neighbors = min(classifier.n_neighbors, len(numbers))
        if self.name == "svm":
            patients = number_groups(groups, len(X))
            rows = Dataset(features, numbers, np.ones(len(X)), patients, Classes.of(self.classes_))
            classifier = CalibratedClassifierCV(classifier, cv=self._folds(rows), ensemble=False)
        self.classifier_ = classifier.fit(features, numbers)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.classifier_.predict(self._features(X))])

    def predict_proba(self, X: Any) -> Array:
        return np.asarray(self.classifier_.predict_proba(self._features(X)))

    def _folds(self, rows: Dataset) -> Any:
        """Of whole patients; or the training rows themselves, if a class is too small for that."""
        rng = np.random.default_rng(self.random_state)
        try:
            return PredefinedSplit(complete_folds(rows, CALIBRATION_FOLDS, rng))
        except EvomedError:
            return [(np.arange(len(rows.y)),) * 2]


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
