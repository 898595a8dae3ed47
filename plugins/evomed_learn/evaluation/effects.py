"""What each column does to the prediction, and how that varies when the whole fit is repeated.

The fit is repeated on random halves of the patients. A half differs from the whole table as much
as the whole does from the population (the delete-half jackknife). Unlike a bootstrap sample it
holds no patient twice, which would make chance patterns look real to the search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from evomed import Array, EvomedError, map_plugin
from evomed_learn.evaluation.folds import Fitting
from evomed_learn.evaluation.intervals import Estimate, with_interval
from evomed_learn.evaluation.table import people
from evomed_learn.evaluation.wrappers import set_everywhere
from evomed_learn.model_selection.splits import hold_out
from evomed_learn.notices import without_notices
from evomed_learn.preprocessing.columns import Column
from evomed_learn.preprocessing.counts import MIN_PATIENTS
from evomed_learn.preprocessing.ranges import round_step
from evomed_learn.preprocessing.remarks import from_training_table
from evomed_learn.preprocessing.summaries import MIN_DESCRIBED, common_levels
from evomed_plugins.expressions import inputs_of

POINTS, TAIL = 25, 0.025
# Effects are means over a few real rows, which matters only where columns interact.
MAX_BASE_ROWS, MAX_CHANGED_CELLS = 20, 500_000
MAX_RISK_ROWS = 2000
MISSING = "missing"


class Grid(NamedTuple):
    """The values that one column is set to.

    Attributes
    ----------
    points : numbers in rising order, or the names of levels; last may come `MISSING`
    cells : the same as the table would hold them
    shares : of the rows, those at or nearest to each point
    typical : the position of the median, or of the commonest level
    steps : the positions from and to which an effect is stated
    """

    column: Column
    points: list[Any]
    cells: Any
    shares: Array
    typical: int
    steps: list[tuple[int, int]]

    def label(self, position: int) -> str:
        point = self.points[position]
        return point if isinstance(point, str) else people(point, 9)


class Refit(NamedTuple):
    """One model. `curves` has by linear predictor its mean at each point of each grid."""

    curves: dict[str, list[Array]]
    risks: Array | None
    columns: list[str] | None
    shapes: dict[str, str]


@dataclass(frozen=True, eq=False)
class Effects:
    grids: list[Grid]
    model: Refit
    refits: list[Refit]
    n_patients: int
    as_ratio: bool

    def is_flat(self, grid: int) -> bool:
        """Whether the model does nothing with a column's numbers, but only with their absence."""
        numbers = [not isinstance(point, str) for point in self.grids[grid].points]
        curves = (each[grid][numbers] for each in self.model.curves.values())
        return any(numbers) and not any(np.ptp(each) for each in curves)

    def between(self, name: str, grid: int, start: int, end: int) -> Estimate:
        """The effect on a linear predictor of going from one point of a grid to another."""
        curves = np.array([each.curves[name][grid] for each in (self.model, *self.refits)])
        found = half_sample_estimate(curves[:, end] - curves[:, start], self.n_patients)
        if not self.as_ratio:
            return found
        value, *ends = np.exp(np.clip([found.value, *(found.interval or ())], -700, 700)).tolist()
        return Estimate(value, (ends[0], ends[1]) if ends else None)


def half_sample_estimate(values: Array, n_patients: int) -> Estimate:
    """From the model's value and then the halves'. A half that drops the column counts fully."""
    if not len(deviations := values[1:] - values[0]):
        return Estimate(float(values[0]))
    df = min(len(deviations), n_patients - 1)
    return with_interval(float(values[0]), float(np.mean(deviations**2)), df)


def find_effects(
    fitting: Fitting, model: Any, columns: Sequence[Column], n_refits: int, seed: int
) -> Effects:
    cohort, rng = fitting.cohort, np.random.default_rng([seed, *b"effects"])
    informative = _with_terms_for_missing(model)
    laid_out = (
        _grid(c, cohort.table.iloc[:, c.position], cohort.patients, c.name in informative)
        for c in columns
    )
    grids = [grid for grid in laid_out if grid and grid.steps]
    sample = cohort.table.iloc[rng.permutation(len(cohort.y))[:MAX_RISK_ROWS]]
    probe = _Probe(fitting, grids, sample)
    refits: list[Refit | None] = []
    if n_refits:
        halves = [np.flatnonzero(~hold_out(cohort.dataset, 0.5, rng)) for _ in range(n_refits)]
        pool = map_plugin(fitting.n_jobs)
        refits = list(pool.map(_refit, (probe, _for_refits(model), pool.workers > 1), halves))
    fitted = [each for each in refits if each]
    # If most halves are too small to fit, the others are no fair sample.
    fitted = fitted if 2 * len(fitted) > len(refits) else []
    return Effects(
        grids, probe(model), fitted, cohort.n_patients, fitting.assessment.effect_is_ratio
    )


def _with_terms_for_missing(model: Any) -> set[str]:
    """Of other columns, a missing value has a stand-in, and no effect to estimate."""
    sums = getattr(getattr(model, "model_", None), "sums", ())
    inputs = inputs_of(*(term.formula.expression for each in sums for term in each.terms))
    features = (model.schema_.features[index] for index in inputs)
    return {each.column.name for each in features if each.kind == "missing"}


def _for_refits(model: Any) -> Any:
    """Without what only serves the threshold, which moves no effect and takes inner folds."""
    unset = dict.fromkeys(["checkpoint", "sensitivity", "specificity"])
    estimator = set_everywhere(clone(model), **unset)
    return estimator.set_params(validation_fraction=0) if hasattr(model, "shapes_") else estimator


def _refit(shared: tuple["_Probe", Any, bool], rows: Array) -> Refit | None:
    probe, estimator, in_parallel = shared
    try:
        with without_notices():
            return probe(probe.fitting.fit(estimator, rows, in_parallel=in_parallel))
    except EvomedError:
        return None


class _Probe:
    """Asks any model about the same rows: a sample, and a few of them with one column changed."""

    def __init__(self, fitting: Fitting, grids: list[Grid], sample: pd.DataFrame) -> None:
        self.fitting, self.sizes = fitting, [len(grid.points) for grid in grids]
        most = MAX_CHANGED_CELLS // max(1, sum(self.sizes) * sample.shape[1])
        self.n_base, self.n_sample = min(max(most, 1), MAX_BASE_ROWS, len(sample)), len(sample)
        pieces = [sample]
        for grid in grids:
            changed = sample.iloc[np.tile(np.arange(self.n_base), len(grid.points))].copy()
            changed.isetitem(grid.column.position, grid.cells.repeat(self.n_base))
            pieces.append(changed)
        self.table = pd.concat(pieces, ignore_index=True)

    def __call__(self, model: Any) -> Refit:
        assessment = self.fitting.assessment
        with without_notices(), from_training_table():
            values = assessment.values(model, self.table)
        curves = {
            name: np.split(each.reshape(-1, self.n_base).mean(axis=1), np.cumsum(self.sizes))[:-1]
            for name, each in assessment.linear_predictors(values[self.n_sample :]).items()
        }
        risks = None if (c := assessment.positive) is None else values[: self.n_sample, c]
        used = getattr(model, "used_columns_", None)
        return Refit(curves, risks, used, getattr(model, "shapes_", {}))


def _grid(column: Column, series: pd.Series, patients: Array, missing_counts: bool) -> Grid | None:
    values, unknown = column.read(series)
    known, absent = values[~np.isnan(values)], np.isnan(values) & ~unknown
    if len(np.unique(patients[~np.isnan(values)])) < MIN_DESCRIBED:
        return None
    has_missing = missing_counts and len(np.unique(patients[absent])) >= MIN_DESCRIBED
    points: list[Any]
    if (levels := common_levels(column, values, patients)) is None:
        points, typical, steps = _number_points(known)
        edges = np.convolve(points, [0.5, 0.5], "valid")
        counts = np.bincount(np.searchsorted(edges, known), minlength=len(points)).tolist()
        cells = np.array(points + [np.nan] * has_missing)
    else:
        masks = [values == each for each in levels.values()]
        points, counts = list(levels), [int(rows.sum()) for rows in masks]
        cells = series.array[[rows.argmax() for rows in masks + [absent] * has_missing]]
        typical = int(np.argmax(counts or [0]))
        steps = [(typical, n) for n in range(len(points)) if n != typical]
        steps = [(0, 1)] if len(points) == 2 else steps
    if has_missing and points:
        steps.append((typical, len(points)))
        points, counts = [*points, MISSING], [*counts, int(absent.sum())]
    return Grid(column, points, cells, np.divide(counts, len(values)), typical, steps)


def _number_points(values: Array) -> tuple[list[float], int, list[tuple[int, int]]]:
    """Round points over the middle 95%, and a round step about the median that fits in its IQR."""
    tail = min(max(TAIL, MIN_PATIENTS / len(values)), 0.25)
    low, first, middle, third, high = np.quantile(values, [tail, 0.25, 0.5, 0.75, 1 - tail])
    if low == high:
        return [float(middle)], 0, []
    least = 1 if (values % 1 == 0).all() else 0
    step = max(round_step(third - first or (high - low) / 2), least)
    fine = max(round_step(min((high - low) / 4 / POINTS, step / 10)), least)
    half = step if step / 2 % fine > 1e-9 * fine and least else step / 2
    start = np.round(np.clip(middle - step / 2, low, max(low, high - step)) / half) * half
    spread = np.round(np.r_[np.linspace(low, high, POINTS), middle] / fine) * fine
    # A round start may lie outside the data, where a model says little.
    start = start if values.min() <= start <= values.max() - step else spread[0]
    *evenly, middle, start, end = (float(f"{each:.12g}") for each in (*spread, start, start + step))
    points = sorted({*evenly, middle, start, end})
    return points, points.index(middle), [(points.index(start), points.index(end))]
