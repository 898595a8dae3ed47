"""After an SVM's search: training and calibrating the model, on as many rows as time allows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from evomed import Array
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.svm.centres import on_centres
from evomed_learn.methods.svm.rows import SVMRows
from evomed_learn.model_selection.sampling import RARE_CLASS_ROWS
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.svm import Kernel, SVMModel, as_tuples
from evomed_learn.notices import notify
from evomed_plugins.fitness.svm import Fold, Solver, joined

# An SVM's time grows with about the square of its rows, and Mercer's test with their cube.
GROWTH_EXPONENT = 2.5
# The last SVM may take this many times the iterations that a candidate's may.
LAST_PATIENCE = 10
# More held-out rows than this would hardly change the few numbers of a calibration.
CALIBRATION_ROWS = 2000
# The share of predictions that centres may change without a notice.
MAX_CHANGED = 0.1


class Finalist(NamedTuple):
    """Settings that a search proposes.

    Attributes
    ----------
    kernel_on : gives the kernel and its Gram matrix of some rows, or None if it fails on them
    notice : what the user is told if these settings become the model's
    """

    C: float
    kernel_on: Callable[[SVMRows], tuple[Kernel, Array] | None]
    notice: str = ""


class _Fitted(NamedTuple):
    model: SVMModel
    n_rows: int
    notices: list[str]


@dataclass(frozen=True, eq=False)
class FinalTraining:
    """`rows` are all that there are, and their folds are those of the calibration."""

    rows: SVMRows
    class_weights: Array | None
    max_iter: int | None
    context: FitContext
    keeps_rows: bool

    def model(self, finalists: Iterable[Finalist], min_rows: int) -> SVMModel:
        """That of the first finalist that does not fail. The last one must never fail."""
        fitted: list[_Fitted] = []

        def attempt(finalist: Finalist, size: int) -> _Fitted | None:
            if found := self.fit(finalist, size):
                fitted.append(found)
            return found

        for each in finalists:
            sizes = min_rows, len(self.rows), GROWTH_EXPONENT
            if self.context.budget.scale_up(partial(attempt, each), *sizes).result:
                break
        # A finalist that failed on more rows may have left its successor less time than it had.
        model, n_rows, notices = max(reversed(fitted), key=lambda each: each.n_rows)
        for notice in filter(None, notices):
            notify(notice)
        if n_rows < len(self.rows):
            self.context.note_short_time(
                f"the SVM is trained on {n_rows:,} of {len(self.rows):,} rows"
            )
        return model

    def fit(self, finalist: Finalist, size: int) -> _Fitted | None:
        rows = self.rows.subsample(size, self.context.rng("last rows"))
        # The solver reads one pair of classes at a time, and is faster if their rows lie together.
        rows = rows.take(rows.dataset.y.argsort(kind="stable"))
        if (found := finalist.kernel_on(rows)) is None:
            return None
        (kernel, matrix), dataset = found, rows.dataset
        solver = Solver(dataset.y, dataset.weights, self.class_weights, self.max_iter)
        solver = replace(solver, max_iter=min(LAST_PATIENCE * solver.iterations, 2**31 - 1))
        machine, support, converged, iterations = solver.train(matrix, finalist.C)
        notices = [finalist.notice]
        if not converged:
            notices.append(
                f"the solver stopped after {solver.iterations:,} iterations, short of the best SVM "
                "for these settings; raise max_iter"
            )
        model = SVMModel(
            kernel,
            float(finalist.C),
            as_tuples(dataset.X[np.ix_(support, np.array(kernel.inputs))]),
            tuple(machine.counts.tolist()),
            as_tuples(machine.coefficients),
            tuple(machine.intercepts.tolist()),
            _calibrate(solver.cross_validate(matrix, finalist.C, rows.folds), solver),
            iterations,
        )
        if self.keeps_rows:
            return _Fitted(model, len(rows), notices)
        del found, matrix
        reduced, some = on_centres(model, dataset), dataset.X[:: 1 + len(rows) // 500]
        if (changed := np.mean(reduced.decide(some) != model.decide(some))) > MAX_CHANGED:
            notices.append(
                f"centres in place of patients' rows change {changed:.0%} of the SVM's predictions "
                "on its training rows; keep_support_vectors=True keeps the SVM, and those rows"
            )
        return _Fitted(reduced, len(rows), notices)


def _calibrate(folds: Iterable[Fold], solver: Solver) -> Calibration:
    """On as many folds as hold enough rows, in all and of each class. Each costs a training."""
    wanted = np.minimum(np.bincount(solver.y), RARE_CLASS_ROWS)
    used, held = [], np.zeros(len(solver.y), dtype=bool)
    for fold in folds:
        used.append(fold)
        held[fold.rows] = True
        if held.sum() >= CALIBRATION_ROWS and (np.bincount(solver.y, held) >= wanted).all():
            break
    scores, y, weights = joined(used).scores, solver.y[held], solver.weights[held]
    low, high = np.quantile(scores, [0.01, 0.99])
    bounds = float(low), float(high if high > low else low + 1)
    calibration = Calibration.learn(scores, y, weights, bounds)
    if len(wanted) == 2 and calibration.slopes[1][0] < 0:
        # Scores that point the wrong way on held-out rows are noise, not news.
        calibration = Calibration.learn(np.zeros_like(scores), y, weights, (-1.0, 1.0))
    # Clipped scores would tie the rows that the SVM is surest of.
    return msgspec.structs.replace(calibration, bounds=None)
