"""From classes to the targets of formulas, and from the formulas' values to probabilities."""

import numpy as np

from evomed.batch import Array
from evomed_learn.calibration import Calibration
from evomed_learn.tables.training import Training

# With fewer validation rows of a class than this, all rows calibrate.
CALIBRATION_ROWS = 10


def natural_order(n_classes: int, positive: int | None) -> list[int]:
    """Two class numbers from low scores to high. More classes have none, but a formula each."""
    if n_classes > 2:
        return []
    return [1, 0] if positive == 0 else [0, 1]


def class_targets(training: Training, order: list[int], top: float) -> dict[str, Array]:
    """By stage, the value from 0 to `top` that a formula should have on each row."""
    if order:
        return {"formula": np.linspace(0, top, len(order))[np.argsort(order)][training.y]}
    return {f"class {k + 1}": top * (training.y == k) for k in range(training.n_classes)}


def calibrate(
    scores: Array, training: Training, held: Array, bounds: tuple[float, float]
) -> Calibration:
    """Calibrate on the `held` rows, which the search did not fit, if there are enough."""
    enough = np.bincount(training.y[held], minlength=training.n_classes).min() >= CALIBRATION_ROWS
    rows = held if enough else slice(None)
    return Calibration.learn(scores[rows], training.y[rows], training.weights[rows], bounds)
