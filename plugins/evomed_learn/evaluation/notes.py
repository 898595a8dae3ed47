"""What an evaluation's reader should know about the fits."""

import re
from collections.abc import Mapping

from evomed_learn.evaluation.folds import Fit, Task
from evomed_learn.evaluation.names import title_of

TIMED_OUT = "the time limit ended the search, so the seed will not repeat it exactly"


def fit_notes(fits: Mapping[Task, Fit], said: list[str]) -> list[str]:
    """Each notice once, with how many folds gave it. Those about the whole table are `said`."""
    found: dict[tuple[str, str], dict[Task, str]] = {}
    for task, fit in fits.items():
        for notice in [*fit.notices, TIMED_OUT] if fit.stop_reason == "time" else fit.notices:
            # A fold leaves out more columns than the whole table does, such as a rare finding's.
            if notice not in said and not notice.startswith("not used"):
                found.setdefault((task.method, re.sub(r"[\d,.]+", "", notice)), {})[task] = notice
    notes = []
    for (method, _), notices in found.items():
        total = sum(task.method == method and task.fold is not None for task in fits)
        folds = sum(task.fold is not None for task in notices)
        places = [f"in {folds} of {total} folds"] * bool(folds)
        places += ["on all rows"] * (len(notices) > folds)
        notes.append(f"{title_of(method)}, {' and '.join(places)}: {next(iter(notices.values()))}")
    return notes
