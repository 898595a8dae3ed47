"""Columns that hold follow-up time. An event cuts it short, so it gives the outcome away."""

import re
from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd

from evomed import Array
from evomed_learn.io.spellings import Cells
from evomed_learn.outcomes.base import Outcome
from evomed_learn.outcomes.labels import positive_class
from evomed_learn.preprocessing.roles import words_of
from evomed_learn.preprocessing.schema import named_series

_UNIT = "(time|days?|weeks?|months?|years?|yrs?|mos?|duration|length|zeit|dauer|tage|monate|jahre)"
_FOLLOWED = "(follow ?up|fup?|surv(ival)?|os|pfs|dfs|rfs|efs|dss|event|censor(ing)?|überlebens)"
_END = "(event|death|relapse|recurrence|progression|failure|censor(ing)?|last|outcome)"
_EVIDENT = re.compile(
    rf"(.* )?({_FOLLOWED} ?(in )?{_UNIT}|{_UNIT} (of )?({_FOLLOWED}|survived|followed)"
    rf"|{_UNIT} ?(to|2|until) ?{_END})( .*)?|follow ?up|(overall )?survival|tte|person {_UNIT}"
)
# These also name what is known at the start, such as the years of smoking or a clotting time.
_POSSIBLE = re.compile(
    rf"(?!.*(age|pro ?time|thromb|clot|bleed|pack))(t|lenfol|\w*time( .*)?|{_UNIT}( in)?( {_UNIT})?"
    rf"|{_UNIT} (to|until) .*|(obs\w*|study|death|relapse|recurrence) {_UNIT}|{_FOLLOWED})"
)
# For those, the rows of one label must have shorter times: by this AUC, and so many errors.
MIN_AUC, MIN_EVIDENCE = 0.58, 3.0
MIN_DISTINCT = 5


def follow_up_problems(table: pd.DataFrame, labels: Any, kept: Container[str]) -> dict[str, str]:
    """What stops a fit, by column. `labels` are classes or events, or None for a number."""
    return {
        name: f"column {name!r} looks like a follow-up time, which is not known when a prediction "
        "is made; leave it out (--drop), model the time to the event (--time, or FormulaSurvival), "
        "or name it with --keep (keep=) if it is known by then"
        for name in (() if labels is None else follow_up_times(table, labels))
        if name not in kept
    }


def classes_or_events(outcome: Outcome, y: Array) -> Array | None:
    """The labels to check against, from a target as `Outcome.learn` gives it."""
    if len(outcome.classes):
        return np.asarray(outcome.classes[y])
    return y[:, 0].astype(int) if y.ndim > 1 else None


def follow_up_times(table: pd.DataFrame, labels: Any) -> list[str]:
    """The columns whose names, and if need be whose values, are those of a follow-up time."""
    found = []
    for name, series in named_series(table):
        is_evident = _EVIDENT.fullmatch(words := words_of(name))
        if not (is_evident or _POSSIBLE.fullmatch(words)) or series.dtype.kind in "Mm":
            continue
        cells = Cells(series)
        times = cells.numbers[cells.codes]
        known = np.isfinite(times)
        if len(np.unique(times[known])) >= MIN_DISTINCT and (
            is_evident or _is_cut_short(times[known], np.asarray(labels)[known])
        ):
            found.append(name)
    return found


def _is_cut_short(times: Array, labels: Array) -> bool:
    numbers, classes = pd.factorize(labels, sort=True)
    ranks, n = pd.Series(times).rank().to_numpy(), len(times)
    positive = positive_class(classes, None)
    for label in range(len(classes)) if positive is None else [positive]:
        if 0 < (own := np.sum(numbers == label)) < n:
            excess = ((n + 1) / 2 - ranks[numbers == label].mean()) / (n - own)
            if excess > max(MIN_AUC - 0.5, MIN_EVIDENCE * ((n + 1) / 12 / own / (n - own)) ** 0.5):
                return True
    return False
