"""The usual classifiers, with scikit-learn's defaults, on the features that evomed prepares."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.calibration import Calibration
from evomed_learn.tables.preparation import Preparation
from evomed_learn.tables.training import Training, number_groups

RIVALS = {
    "logistic": LogisticRegression(max_iter=2000),
    "majority": DummyClassifier(),
    "knn": KNeighborsClassifier(),
    "mlp": MLPClassifier(max_iter=500),
    "svm": SVC(),
    "forest": RandomForestClassifier(),
}
MAX_SVM_ROWS, CALIBRATION_FOLDS = 50_000, 5


class Rival(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One of `RIVALS`. Blanks, categories and scales are learned from its training rows."""

    def __init__(
        self,
        name: str,
        categorical: Any = None,
        missing_values: Any = None,
        random_state: Any = None,
    ) -> None:
        self.name = name
        self.categorical = categorical
        self.missing_values = missing_values
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.classifier_, self.calibration_ = clone(RIVALS[self.name]), None
        if "random_state" in self.classifier_.get_params():
            self.classifier_.set_params(random_state=self.random_state)
        if self.name == "knn":
            self.classifier_.n_neighbors = min(self.classifier_.n_neighbors, len(numbers))
        if self.name != "majority":
            self.preparation_ = Preparation.learn(X, self.categorical, self.missing_values)
            self.scaler_ = StandardScaler()
        features = self._features(X, learn=True)
        self.classifier_.fit(features, numbers)
        if self.name == "svm":
            patients = number_groups(groups, len(X))
            rows = Training(features, numbers, np.ones(len(X)), patients, len(self.classes_))
            self.calibration_ = self._calibrate(rows)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.classifier_.predict(self._features(X))])

    def predict_proba(self, X: Any) -> Array:
        if self.calibration_ is None:
            return np.asarray(self.classifier_.predict_proba(self._features(X)))
        scores = self.classifier_.decision_function(self._features(X))
        return self.calibration_.probabilities(scores.reshape(len(X), -1))

    def _features(self, X: Any, *, learn: bool = False) -> Any:
        if self.name == "majority":
            return np.zeros((len(X), 1))
        features = self.preparation_.transform(X)
        return self.scaler_.fit_transform(features) if learn else self.scaler_.transform(features)

    def _calibrate(self, rows: Training) -> Calibration:
        """On inner folds of whole patients, unless a class is too small for that."""
        folds = rows.folds(CALIBRATION_FOLDS, np.random.default_rng(self.random_state))
        if all(np.ptp(folds[rows.y == c]) for c in range(rows.n_classes)):
            scores = cross_val_predict(
                self.classifier_,
                rows.X,
                rows.y,
                cv=PredefinedSplit(folds),
                method="decision_function",
            )
        else:
            scores = self.classifier_.decision_function(rows.X)
        bounds = float(scores.min()) - 1, float(scores.max()) + 1
        return Calibration.learn(scores.reshape(len(rows.y), -1), rows.y, rows.weights, bounds)


def check_size(name: str, n_rows: int) -> None:
    if name == "svm" and n_rows > MAX_SVM_ROWS:
        raise EvomedError(f"the rival 'svm' takes at most {MAX_SVM_ROWS:,} rows, not {n_rows:,}")
