"""Time to an event under proportional hazards, with Efron's handling of tied times."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from evomed import Array, EvomedError, check_number
from evomed_learn.io.cells import cell_key
from evomed_learn.notices import listing, notify
from evomed_learn.outcomes.base import Derivatives, Outcome, as_target
from evomed_learn.outcomes.labels import check_spellings, class_number, positive_class


class Survival(Outcome):
    """The target has two columns: 1 for an event and 0 if censored, and the follow-up time."""

    @classmethod
    def learn(cls, y: Array) -> tuple[Outcome, Array]:
        if not y[:, 0].any():
            raise EvomedError("there are no events: every row is censored")
        return cls(), y

    def strata(self, y: Array) -> Array:
        return np.where(y[:, 0], 0, 1)

    def targets(self, y: Array) -> Array:
        """Each row's rank in time, and its place among the events of that time; −1 if censored."""
        ranks, places = np.unique(y[:, 1], return_inverse=True)[1], np.full(len(y), -1)
        events = np.flatnonzero(y[:, 0])
        events = events[ranks[events].argsort(kind="stable")]
        places[events] = np.arange(len(events)) - np.searchsorted(ranks[events], ranks[events])
        return np.array([ranks, places]).T

    def intercepts(self, targets: Array, weights: Array) -> Array:
        return np.zeros(1)

    def derivatives(self, scores: Array, targets: Array, weights: Array) -> Derivatives:
        """The Hessian is that of Poisson regression, given the baseline hazard."""
        loss, expected, _ = _partial_likelihood(scores[:, 0], targets, weights)
        observed = weights * (targets[:, 1] >= 0)
        return Derivatives(loss, (expected - observed)[:, None], expected[:, None])

    def cumulative_hazard(self, scores: Array, y: Array, weights: Array, times: Array) -> Array:
        """At these times, for a score of 0. Without tied events it is Breslow's estimate."""
        hazard = _partial_likelihood(scores, self.targets(y), weights)[2]
        return np.asarray(np.append(0, hazard)[np.searchsorted(np.unique(y[:, 1]), times, "right")])

    def risks(self, new_scores: Array, scores: Array, y: Array, time: float) -> Array:
        """Of the event by this time, with the baseline hazard that `scores` and `y` give."""
        hazard = self.cumulative_hazard(scores, y, np.ones(len(y)), np.array(time))
        return np.asarray(-np.expm1(-hazard * np.exp(np.minimum(new_scores, 200))))


def _partial_likelihood(
    scores: Array, targets: Array, weights: Array
) -> tuple[float, Array, Array]:
    """Its negative logarithm, each row's expected events, and the cumulative hazard by rank."""
    ranks, places = targets.T
    events, scores = np.flatnonzero(places >= 0), scores.clip(-200, 200)
    hazards, at = weights * np.exp(scores), ranks[events]
    at_risk = np.bincount(ranks, hazards)[::-1].cumsum()[::-1]

    def by_time(values: Array | None) -> Array:
        return np.bincount(at, values, len(at_risk))

    # Of d tied events, the k-th finds k/d of their hazard gone from the risk set.
    tied = by_time(None)[at]
    gone, shares = places[events] / tied, by_time(weights[events])[at] / tied
    totals = at_risk[at] - gone * by_time(hazards[events])[at]
    cumulative = by_time(shares / totals).cumsum()
    exposures = cumulative[ranks]
    exposures[events] -= by_time(gone * shares / totals)[at]
    loss = shares @ np.log(totals) - weights[events] @ scores[events]
    return float(loss), hazards * exposures, cumulative


def follow_up_columns(y: Any) -> tuple[pd.Series, pd.Series]:
    """The status and the time. They come in that order, unless only the second can be a status."""
    table = pd.DataFrame(y) if np.ndim(y) in (1, 2) else pd.DataFrame()
    if table.shape[1] != 2:
        raise EvomedError(
            "y must hold each row's event and then its follow-up time, as two columns or as "
            "scikit-survival's structured array"
        )
    first, second = (column.infer_objects() for _, column in table.items())
    return (second, first) if second.nunique() <= 3 < first.nunique() else (first, second)


def read_follow_up(y: Any, n_rows: int, pos_label: object = None, censored: Any = None) -> Array:
    """The checked target of `Survival`. The settings are those of `FormulaSurvival`."""
    status, time = follow_up_columns(y)
    times = check_times(time)
    if isinstance(y, np.ndarray) and y.dtype.names and status.dtype == bool:
        return np.column_stack([as_target(status, n_rows), times])
    numbers, labels = pd.factorize(as_target(status, n_rows), sort=True)
    check_spellings(labels)
    if censored is not None and (pos_label is None or len(labels) > 2):
        events = _all_but(labels, censored, pos_label)
    else:
        events = [_event(labels, str(status.name), pos_label)]
    return np.column_stack([np.isin(numbers, events), times])


def check_times(time: pd.Series) -> Array:
    if time.dtype.kind not in "iuf":
        raise EvomedError(f"the follow-up time {time.name!r} must be numbers, such as days")
    times: Array = time.to_numpy(float, na_value=np.nan)
    faults = {"missing": np.isnan(times), "negative": times < 0, "infinite": np.isinf(times)}
    for fault, wrong in faults.items():
        if wrong.any():
            raise EvomedError(f"the follow-up time is {fault} in data row {wrong.argmax() + 1}")
    return times


def _event(labels: Array, name: str, pos_label: object) -> int:
    """Where the event stands among the labels; −1 if it is none of them."""
    if len(labels) > 2:
        raise EvomedError(
            f"the status {name!r} has the values {listing(labels, 20)}, and competing events are "
            "not modelled; recode it as two values, or list those that count as censored with "
            "--censored (censored=), and all others are the event. Censoring a competing event, "
            "such as death from another cause, overstates absolute risk"
        )
    if pos_label is None:
        keys = [cell_key(label) for label in labels.tolist()]
        if len(keys) == 1 and keys[0] in ("0", "1", "false", "true", "no", "yes"):
            return 0 if keys[0] in ("1", "true", "yes") else -1
        # In a column such as "censored", 1 stands for the event as often as for its absence.
        if "cens" in name.lower() or (found := positive_class(labels, None)) is None:
            raise EvomedError(
                f"the status {name!r} has the values {listing(labels, 20)}; name the one that is "
                "the event with --positive (pos_label=)"
            )
        return found
    return class_number(pos_label, labels, "the positive label")


def _all_but(labels: Array, censored: Any, pos_label: object) -> list[int]:
    """Where the events stand among the labels."""
    named = {class_number(each, labels, "censored") for each in np.array(censored, object).flat}
    events = [number for number in range(len(labels)) if number not in named]
    if pos_label is not None and events != [class_number(pos_label, labels, "the positive label")]:
        raise EvomedError(
            f"the event is to be {pos_label!r}, but what is not censored is "
            f"{listing(labels[events], 20) or 'nothing'}; for a composite event, leave out "
            "--positive (pos_label=)"
        )
    if len(named) > 1:
        notify(
            f"the statuses {listing(np.delete(labels, events), 20)} count as censored; if one is "
            "a competing event, such as death from another cause, this overstates absolute risk"
        )
    if len(events) > 1:
        notify(f"the event is any of {listing(labels[events], 20)}")
    return events


def checked_horizon(horizon: float | None, y: Array) -> float:
    """By default a round time near the median follow-up, or else near the median event."""
    times, event_times = y[:, 1], y[y[:, 0] == 1, 1]
    if horizon is None:
        middle = max(np.median(times), np.median(event_times))
        tried = [*(rounded_time(middle, digits, math.floor) for digits in (1, 2, 3)), times.max()]
        horizon = next((t for t in tried if t > 0 and t >= event_times.min()), 0.0)
        if not horizon:
            raise EvomedError("every follow-up time is 0")
    check_number("horizon", horizon, 0)
    if horizon > times.max():
        raise EvomedError(
            f"the horizon {horizon:g} is past the longest follow-up, {times.max():g}; give it in "
            "the unit of the follow-up time"
        )
    if horizon < event_times.min():
        raise EvomedError(
            f"there are no events by the horizon {horizon:g}; give it in the unit of the "
            "follow-up time"
        )
    return float(horizon)


def rounded_time(time: float, digits: int, rounding: Callable[[float], int]) -> float:
    step = 10.0 ** (math.floor(math.log10(time or 1)) - digits + 1)
    return float(f"{rounding(round(time / step, 9)) * step:.{digits}g}")
