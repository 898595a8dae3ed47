"""An SVM without patients' rows: its decision function, expanded on averages of patients.

This is a reduced set method whose centres come from microaggregation.
"""

import hashlib
from itertools import combinations, cycle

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
    kernel, y, n_classes = model.kernel, dataset.y, len(model.counts)
    rows = kernel.standardised(dataset.X[:, model.inputs])
    # The file tells the fit's seed, so what hides patients must not follow from that.
    rng = np.random.default_rng([*hashlib.sha256((rows.round(6) + 0.0).tobytes()).digest()])
    spread = groups_needed(len(np.unique(dataset.groups)))
    by_class = [
        _centres(rows[y == k], dataset.groups[y == k], spread, rng) for k in range(n_classes)
    ]
    counts, centres = tuple(map(len, by_class)), np.vstack(by_class)
    owners = np.repeat(range(n_classes), counts)
    values, margins = kernel.values(rows, centres), _own_margins(model, rows, y)
    coefficients, intercepts = np.zeros((n_classes - 1, len(centres))), []
    for first, second in combinations(range(n_classes), 2):
        pair, used = np.isin(y, (first, second)), np.flatnonzero(np.isin(owners, (first, second)))
        wanted = np.where(y == first, margins[:, second], -margins[:, first])[pair]
        slopes, intercept = _least_squares(values[np.ix_(pair, used)], wanted)
        coefficients[np.where(owners[used] == first, second - 1, first), used] = slopes
        intercepts.append(intercept)
    return msgspec.structs.replace(
        model,
        support_vectors=as_tuples(centres * kernel.scales + kernel.means),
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


def _centres(rows: Array, groups: Array, spread: int, rng: np.random.Generator) -> Array:
    """Those of one class's standardised rows. Simulated patients make up a class that is small."""
    if clusters := _clusters(rows, groups, spread):
        return np.array([rows[each].mean(axis=0) for each in clusters])
    count = len(np.unique(groups))
    simulated = rng.normal(size=(MIN_PATIENTS - count, rows.shape[1]))
    return np.array([(count * rows.mean(axis=0) + simulated.sum(axis=0)) / MIN_PATIENTS])


def _clusters(rows: Array, groups: Array, spread: int) -> list[list[np.intp]]:
    """A partition into sets of near rows, each at least `MIN_PATIENTS` of `spread` groups."""
    clusters = []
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
            break
        left[members] = False
        clusters.append(members)
    # The columns' means less the centres would give away a row that is in none. The sets were
    # made from the outside in, so the last are the nearest to those that are left.
    for cluster, row in zip(cycle(reversed(clusters)), np.flatnonzero(left)):
        cluster.append(row)
    return clusters


def _least_squares(values: Array, wanted: Array) -> tuple[Array, float]:
    means = values.mean(axis=0)
    values -= means
    normal = values.T @ values
    normal[np.diag_indices_from(normal)] += RIDGE * normal.trace() / len(normal) or 1
    slopes = np.linalg.solve(normal, values.T @ wanted)
    return slopes, float(wanted.mean() - means @ slopes)
