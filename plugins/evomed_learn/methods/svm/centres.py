"""An SVM without patients' rows: its decision function, expanded on averages of patients.

This is a reduced set method whose centres come from microaggregation.
"""

from collections.abc import Iterator
from itertools import combinations

import msgspec
import numpy as np

from evomed import Array
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.svm import SVMModel, as_tuples
from evomed_learn.preprocessing.counts import MIN_PATIENTS, groups_needed

# Relative to the mean variance of the kernel's values. It only keeps the solution stable.
RIDGE = 1e-8
ROWS_AT_ONCE = 500


def on_centres(model: SVMModel, dataset: Dataset) -> SVMModel:
    """The model on centres, whose margins are nearest to the SVM's on its training rows."""
    kernel, X, y = model.kernel, dataset.X[:, model.inputs], dataset.y
    rows, n_classes = kernel.standardised(X), len(model.counts)
    spread = groups_needed(len(np.unique(dataset.groups)))
    clusters = [
        [own[each] for each in _clusters(rows[own], dataset.groups[own], spread)]
        for own in (np.flatnonzero(y == number) for number in range(n_classes))
    ]
    if not any(clusters):
        clusters[0] = [np.arange(len(y))]
    counts = tuple(map(len, clusters))
    centres = np.array([X[each].mean(axis=0) for own in clusters for each in own])
    owners, values = np.repeat(range(n_classes), counts), kernel.standardised(centres)
    values, margins = kernel.values(rows, values), _own_margins(model, rows, y)
    coefficients, intercepts = np.zeros((n_classes - 1, len(centres))), []
    for first, second in combinations(range(n_classes), 2):
        pair, used = np.isin(y, (first, second)), np.flatnonzero(np.isin(owners, (first, second)))
        wanted = np.where(y == first, margins[:, second], -margins[:, first])[pair]
        slopes, intercept = _least_squares(values[np.ix_(pair, used)], wanted)
        coefficients[np.where(owners[used] == first, second - 1, first), used] = slopes
        intercepts.append(intercept)
    return msgspec.structs.replace(
        model,
        support_vectors=as_tuples(centres),
        counts=counts,
        coefficients=as_tuples(coefficients),
        intercepts=tuple(intercepts),
        holds_rows=False,
    )


def _own_margins(model: SVMModel, rows: Array, y: Array) -> Array:
    """By row and class, the margin of the row's own class over that one."""
    (support, machine), pieces = model.arrays, []
    for start in range(0, len(y), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        margins = machine.margins(model.kernel.values(rows[some], support))
        pieces.append(margins[np.arange(len(margins)), y[some]])
    return np.concatenate(pieces)


def _clusters(rows: Array, groups: Array, spread: int) -> Iterator[Array]:
    """Disjoint sets of near rows, each `MIN_PATIENTS` of `spread` groups; the outermost first."""
    squares, left = (rows**2).sum(axis=1), np.ones(len(rows), bool)
    for start in np.argsort(2 * (rows @ rows.mean(axis=0)) - squares, kind="stable"):
        if not left[start]:
            continue
        distances = np.where(left, squares - 2 * (rows @ rows[start]), np.inf)
        members: list[np.intp] = []
        while len(members) < MIN_PATIENTS and distances[nearest := distances.argmin()] < np.inf:
            members.append(nearest)
            distances[groups == groups[nearest] if len(members) < spread else nearest] = np.inf
        if len(members) < MIN_PATIENTS:
            return
        left[members] = False
        yield np.array(members)


def _least_squares(values: Array, wanted: Array) -> tuple[Array, float]:
    means = values.mean(axis=0)
    values -= means
    normal = values.T @ values
    normal[np.diag_indices_from(normal)] += RIDGE * normal.trace() / max(1, len(normal)) or 1
    slopes = np.linalg.solve(normal, values.T @ wanted)
    return slopes, float(wanted.mean() - means @ slopes)
