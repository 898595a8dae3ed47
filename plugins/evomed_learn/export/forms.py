"""A saved formula model in each form that `evomed show` offers, without its estimator."""

from typing import Any

import numpy as np

from evomed_learn.export import text
from evomed_learn.export.drawing import formula_dot
from evomed_learn.export.latex import latex_text
from evomed_learn.export.python_module import python_module
from evomed_learn.export.sql import sql_query
from evomed_learn.formula_model import FormulaModel
from evomed_learn.model_format import SavedModel
from evomed_learn.risk import text as risk_text
from evomed_learn.risk.model import RiskModel
from evomed_learn.tables.labels import positive_class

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
        positive = positive_class(np.array(classes, object), saved.settings.get("pos_label"))
        return risk_text.describe(model, saved.preparation, classes, positive is not None)
    return str(WRITERS[form](model, saved.preparation, classes, **options))
