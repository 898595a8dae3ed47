"""What every estimator whose model is formulas offers: its formula, in several forms."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from evomed import Array
from evomed_learn.export.python_module import python_module
from evomed_learn.export.text import describe, formula_text, missing_line, protection_lines
from evomed_learn.methods.fitted import Fitted
from evomed_learn.models.formula import FormulaModel
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import size_of


class FittedFormula(Fitted):
    model_type: ClassVar[type] = FormulaModel

    @property
    def formula_(self) -> str:
        """The formula in the user's column names and units; with several, a line a class."""
        return formula_text(*self._parts())

    @property
    def n_nodes_(self) -> int:
        """The size of all formulas together. A weighted variable is one node."""
        return size_of(*self.model_.printed)

    @property
    def threshold_(self) -> float | None:
        """The probability from which the positive class is predicted; None without one."""
        model, positive = self.model_, self.positive_class_ if self._labels else None
        if len(model.order) != 2:
            return None
        (at_threshold,) = model.calibration.probabilities(np.array([model.thresholds]))
        return float(at_threshold[model.order[1] if positive is None else positive])

    def formula_values(self, X: Any) -> Array:
        """The formulas' values before thresholds and calibration, of shape (rows, formulas)."""
        return np.asarray(self.model_.scores(self._features(X)))

    def describe(self) -> str:
        """The whole model: formula, decision, probabilities and what stands for a missing value."""
        return describe(*self._parts())

    def column_notes(self) -> list[str]:
        """The sentences of `describe` on protected functions, levels, ranges and missing values."""
        return [*protection_lines(self.model_), missing_line(self.model_.inputs, self.schema_)]

    def to_python(self) -> str:
        """The source of a module that predicts like this model, with the standard library alone."""
        return python_module(*self._parts())

    def to_sql(self, table: str = "patients", keep: Sequence[str] = ()) -> str:
        """A query that scores the raw rows of `table`, carrying the columns in `keep` along."""
        from evomed_learn.export.sql import sql_query

        return sql_query(*self._parts(), table, [keep] if isinstance(keep, str) else keep)

    def to_latex(self) -> str:
        """The whole model as LaTeX, for a document that uses amsmath."""
        from evomed_learn.export.latex import latex_text

        return latex_text(*self._parts())

    def to_dot(self) -> str:
        """The model as a Graphviz drawing."""
        from evomed_learn.export.drawing import formula_dot

        return formula_dot(*self._parts())

    def to_sympy(self, *, guarded: bool = True) -> Any:
        """The formula as a SymPy expression, or a dict of them by class if there are several.

        It is for a patient with no missing value.
        Protected functions, such as division, stay functions of their own that evaluate as
        the model does. With `guarded=False` they become the ordinary ones, for algebra.
        """
        from evomed_learn.export.symbolic import to_sympy

        model, schema, classes = self._parts()
        made = [to_sympy(each, schema.feature_names, guarded) for each in model.printed]
        return dict(zip(classes, made, strict=True)) if len(made) > 1 else made[0]

    def _parts(self) -> tuple[Any, Schema, list[Any]]:
        return self.model_, self.schema_, self._labels
