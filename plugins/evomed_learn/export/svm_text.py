"""An SVM in words."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from evomed_learn.row_kernel import RowKernel
from evomed_learn.svm_model import SVMModel
from evomed_learn.tables.preparation import Preparation
from evomed_plugins.expressions.printing import format_number


def best_score(logbook: Iterable[Mapping[str, Any]]) -> float:
    """Of a search that maximises. A file holds either infinity as None, so neither counts."""
    scores = (row["best"] for row in logbook if row["best"] is not None)
    return float(max(filter(math.isfinite, scores), default=-math.inf))


def svm_text(
    model: SVMModel, preparation: Preparation, classes: list[Any], score: float | None = None
) -> str:
    """The kernel, the features and the size of the SVM, and the search's `score` if given."""
    counts = zip(model.counts, classes, strict=True)
    lines = [
        f"k(x, y) = {RowKernel(model.kernel, preparation)}",
        "",
        f"x and y are rows, standardised, of: {', '.join(preparation.names_of(model.inputs))}.",
    ]
    if score is not None:
        lines.append(
            f"The search's own score: {score:.3f}. It was the best of many tries on the training "
            "rows, and says too much about new ones."
        )
    lines += [
        f"Prediction: an SVM with C = {format_number(model.C)}, whose support vectors are "
        f"training rows: {', '.join(f'{n:,} of {label}' for n, label in counts)}.",
        "Probabilities: a logistic function of its scores, fitted on inner folds.",
    ]
    return "\n".join(lines)
