"""What all baselines share, and those for a number and for a time to an event."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeCV

from evomed import Array
from evomed_learn.evaluation.survival.cox import fit_cox
from evomed_learn.outcomes.survival import Survival, read_follow_up
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.scaling import moments

WITHOUT_COLUMNS = ("majority", "mean", "kaplan_meier")
RIDGES = np.geomspace(0.01, 1e5, 29)


@dataclass(eq=False, repr=False)
class OnFeatures(BaseEstimator):  # type: ignore[misc]
    """Reads evomed's features, standardised. Its schema and scales come from its training rows."""

    name: str
    categorical: Any = None
    missing_values: Any = None
    random_state: Any = None

    def _learn_features(self, X: Any, groups: Any) -> Array:
        if self.name in WITHOUT_COLUMNS:
            return self._features(X)
        self.schema_ = Schema.learn(X, self.categorical, self.missing_values, groups)
        self.means_, self.deviations_ = moments(features := self.schema_.transform(X))
        return self._scaled(features)

    def _features(self, X: Any) -> Array:
        if self.name in WITHOUT_COLUMNS:
            return np.zeros((len(X), 1))
        return self._scaled(self.schema_.transform(X))

    def _scaled(self, features: Array) -> Array:
        centred = features - self.means_
        return np.asarray(centred / np.where(self.deviations_ > 0, self.deviations_, 1))


class Ridge(OnFeatures):
    """The penalty is chosen by leaving one row out."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.ridge_ = RidgeCV(RIDGES).fit(self._learn_features(X, groups), y)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.ridge_.predict(self._features(X)))


class Cox(OnFeatures):
    """With a ridge penalty of 1."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        features, self.y_ = self._learn_features(X, groups), read_follow_up(y, len(X))
        self.coefficients_ = fit_cox(features, self.y_, ridge=1.0)
        self.scores_ = features @ self.coefficients_
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self._features(X) @ self.coefficients_)

    def predict_risk(self, X: Any, time: float) -> Array:
        return Survival().risks(self.predict(X), self.scores_, self.y_, time)
