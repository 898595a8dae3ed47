"""Patients in a few groups by their prediction, with what was predicted and seen in each."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from evomed import Array
from evomed_learn.evaluation.cohort import Predictions
from evomed_learn.evaluation.intervals import Estimate, Measure
from evomed_learn.evaluation.table import Table, cell, count
from evomed_learn.evaluation.tables import source

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

# A group has at least about so many patients, or events where there are such.
MAX_GROUPS, MIN_SIZE = 5, 20


def group_numbers(evaluation: "Evaluation", said: Predictions) -> Array:
    """From 0, the lowest predictions. Equal predictions stay together, so a group may be empty."""
    cohort = evaluation.cohort
    events = evaluation.assessment.events(cohort.y)
    size = cohort.n_patients if events is None else cohort.count_patients(events)
    shares = np.linspace(0, 1, np.clip(size // MIN_SIZE, 1, MAX_GROUPS) + 1)[1:-1]
    return np.searchsorted(np.quantile(said.values[:, 0], shares), said.values[:, 0])


def group_table(
    evaluation: "Evaluation",
    key: str,
    title: str,
    caption: str,
    measuring: Callable[[Predictions, Array], dict[str, Measure]],
    more: dict[str, str],
) -> Table:
    """Each group's size and mean prediction, the measure "observed", and those titled in `more`."""
    cohort, held_out = evaluation.cohort, evaluation.scores["model"].held_out
    numbers = np.array([group_numbers(evaluation, said) for said in held_out.repeats])
    sizes = np.array([np.bincount(each, minlength=MAX_GROUPS) for each in numbers])
    kept = np.flatnonzero(sizes.min(axis=0) >= MIN_SIZE // 2).tolist()

    def by_group(said: Predictions, y: Array) -> Iterator[tuple[tuple[int, str], Measure]]:
        own = group_numbers(evaluation, said)
        for group in kept:
            for name, found in measuring(said.take(rows := own == group), y[rows]).items():
                influence, among = np.zeros((2, len(y)))
                influence[rows], among[rows] = found.influence, found.among
                yield (group, name), found._replace(influence=influence, among=among)

    estimates = dict(cohort.statistics(held_out, by_group))
    predicted = held_out.output(0)
    rows = [
        (
            f"Group {place}",
            {"rows": count(float(sizes[:, group].mean()))}
            | {"predicted": cell(Estimate(float(predicted[numbers == group].mean())))}
            | {name: cell(each.estimate()) for (n, name), each in estimates.items() if n == group},
        )
        for place, group in enumerate(kept, 1)
    ]
    header = {"rows": "Rows", "predicted": "Predicted", "observed": "Observed"} | more
    return Table(key, title, f"{caption} {source(evaluation)}", header, rows)
