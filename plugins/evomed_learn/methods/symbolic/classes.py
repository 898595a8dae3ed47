"""From classes to the targets of formulas, and from the formulas' values to probabilities."""

import numpy as np

from evomed import Array
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formulas

# With fewer validation rows of a class than this, all rows calibrate.
CALIBRATION_ROWS = 10


def natural_order(n_classes: int, positive: int | None) -> list[int]:
    """Two class numbers from low scores to high. More classes have none, but a formula each."""
    if n_classes > 2:
        return []
    return [1, 0] if positive == 0 else [0, 1]


def class_targets(dataset: Dataset, order: list[int], top: float) -> dict[str, Array]:
    """By stage, the value from 0 to `top` that a formula should have on each row."""
    if order:
        return {"formula": np.linspace(0, top, len(order))[np.argsort(order)][dataset.y]}
    return {f"class {k + 1}": top * (dataset.y == k) for k in range(dataset.n_classes)}


def calibrate(
    model: Formulas, dataset: Dataset, held: Array, bounds: tuple[float, float]
) -> Calibration:
    """Calibrate on the `held` rows, which the search did not fit, if there are enough."""
    enough = np.bincount(dataset.y[held], minlength=dataset.n_classes).min() >= CALIBRATION_ROWS
    part = dataset.take(held) if enough else dataset
    return Calibration.learn(model.scores(part.X), part.y, part.weights, bounds)
