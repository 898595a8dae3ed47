"""A saved model in the forms that `evomed show` offers, without its estimator."""

from typing import Any

import numpy as np

from evomed_learn.ensemble_model import EnsembleModel
from evomed_learn.export import text
from evomed_learn.export.drawing import formula_dot
from evomed_learn.export.ensemble_text import ensemble_text
from evomed_learn.export.latex import latex_text
from evomed_learn.export.network_text import network_text, positive_last
from evomed_learn.export.python_module import python_module
from evomed_learn.export.sql import sql_query
from evomed_learn.formula_model import FormulaModel
from evomed_learn.model_format import SavedModel
from evomed_learn.risk import text as risk_text
from evomed_learn.risk.model import RiskModel
from evomed_learn.tables.labels import positive_class
from evomed_plugins.representations.networks.network import Network

WRITERS: dict[str, Any] = {
    "text": text.describe,
    "latex": latex_text,
    "python": python_module,
    "sql": sql_query,
    "dot": formula_dot,
}


def write_formula(saved: SavedModel[FormulaModel], form: str, **options: Any) -> str:
    model, classes = saved.model, saved.classes or []
    if form == "text" and isinstance(model, RiskModel):
        return risk_text.describe(model, saved.preparation, classes, _positive(saved) is not None)
    return str(WRITERS[form](model, saved.preparation, classes, **options))


def describe_other(saved: SavedModel[Any]) -> str:
    """A network, an ensemble or an SVM in words."""
    model, classes = saved.model, saved.classes or []
    if isinstance(model, Network):
        return network_text(*positive_last(model, classes, _positive(saved)), saved.preparation)
    if isinstance(model, EnsembleModel):
        return ensemble_text(model, saved.preparation, classes)
    # Only an SVM needs numba.
    from evomed_learn.export.svm_text import best_score, svm_text

    score = best_score(saved.logbook) if saved.estimator == "GeneticSVC" else None
    return svm_text(model, saved.preparation, classes, score)


def _positive(saved: SavedModel[Any]) -> int | None:
    if not saved.classes:
        return None
    return positive_class(np.array(saved.classes, object), saved.settings.get("pos_label"))
