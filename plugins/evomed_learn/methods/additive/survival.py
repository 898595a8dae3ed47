"""A short formula for the time to an event."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.base import AdditiveEstimator
from evomed_learn.methods.additive.front import Entry
from evomed_learn.methods.context import FitContext
from evomed_learn.model_selection.dataset import Dataset, check_weights
from evomed_learn.models.additive import AdditiveModel, Sum, Validation
from evomed_learn.models.links import BaselineHazard
from evomed_learn.notices import without_notices
from evomed_learn.outcomes.concordance import harrell_c
from evomed_learn.outcomes.survival import (
    Survival,
    checked_horizon,
    follow_up_columns,
    read_follow_up,
)
from evomed_plugins.expressions import Input, values_of


@dataclass(kw_only=True, eq=False, repr=False)
class FormulaSurvival(AdditiveEstimator):
    """A log hazard ratio as a short sum, by the search of `FormulaClassifier`, with its settings.

    `y` holds each row's status and then its follow-up time, as scikit-survival's structured
    array or as a frame of two columns.

    Parameters
    ----------
    horizon : float, optional
        The time, in the unit of the follow-up, by which the printed model and the exports give
        the risk. By default a round time near the median follow-up.
    pos_label : label, optional
        The status that is the event, unless that is 1, True or yes.
        In scikit-survival's array the event is always True.
    censored : label or list of labels, optional
        The statuses that count as censored; all others are the event. A status of more than two
        values needs it. Censoring a competing event overstates absolute risk.
    """

    outcome_type = Survival
    horizon: float | None = None
    pos_label: Any = None
    censored: Any = None

    @property
    def horizon_(self) -> float:
        return self._baseline.horizon

    def predict(self, X: Any) -> Array:
        """Each row's log hazard ratio to the average patient of training. Higher is worse."""
        features = self._features(X)
        return self.model_.estimate(features)

    def predict_risk(self, X: Any, times: Any = None) -> Array:
        """The probability of the event by the horizon or by a time; for several, a column each."""
        scores = self.predict(X)[:, None]
        times = np.asarray(self.horizon_ if times is None else times, float)
        risks = values_of([self._baseline.risk(Input(0), t) for t in times.ravel()], scores)
        return risks.reshape(len(scores), *times.shape)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C."""
        scores = self.predict(X)
        with without_notices():
            target = read_follow_up(y, len(scores), self.pos_label, self.censored)
        return harrell_c(scores, target, check_weights(sample_weight, len(scores)))

    def evolve_model(self, dataset: Dataset, context: FitContext) -> AdditiveModel:
        self._horizon = checked_horizon(self.horizon, dataset.y)
        return self.search(dataset, context)

    def _finish(self, sums: tuple[Sum, ...], entry: Entry, unseen: Dataset | None) -> AdditiveModel:
        rows, validation = entry.model.dataset, None
        scores = entry.fitted[:, 0]
        link = BaselineHazard.learn(scores, rows.y, rows.weights, self._horizon, self._time_column)
        if entry.scores is not None and unseen is not None:
            scores = entry.scores if entry.model.members else 0 * entry.scores
            validation = validation_of_follow_up(scores, unseen)
        return AdditiveModel(sums, validation=validation, link=link)

    @property
    def _baseline(self) -> BaselineHazard:
        assert isinstance(self.model_.link, BaselineHazard)
        return self.model_.link

    def _target_name(self, y: Any) -> str:
        return super()._target_name(follow_up_columns(y)[0])

    def _target(self, y: Any, n_rows: int) -> Array:
        name = follow_up_columns(y)[1].name
        self._time_column = name if isinstance(name, str) else ""
        return read_follow_up(y, n_rows, self.pos_label, self.censored)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def validation_of_follow_up(scores: Array, unseen: Dataset) -> Validation:
    loss = unseen.outcome.derivatives(scores, unseen.targets, unseen.weights).loss
    index = harrell_c(scores[:, 0], unseen.y, unseen.weights)
    metrics = {} if np.isnan(index) else {"Harrell's C": index}
    return Validation(len(scores), loss / float(unseen.weights.sum()), metrics=metrics)
