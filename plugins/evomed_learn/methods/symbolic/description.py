"""What every estimator whose model is formulas offers: its formula, in several forms."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from msgspec import structs

from evomed import Array, EvomedError
from evomed_learn.export.calculation import Addends
from evomed_learn.export.text import (
    describe,
    formula_text,
    missing_line,
    protection_lines,
    score_names,
)
from evomed_learn.methods.exported import Exported
from evomed_learn.models.formula import EquationModel, FormulaModel
from evomed_learn.models.links import BaselineHazard
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import EXACT, format_formula, scaled, size_of, terms_of


class FittedFormula(Exported):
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
        return "\n".join([describe(*self._parts()), *self.origin_.lines])

    def column_notes(self) -> list[str]:
        """The sentences of `describe` on protected functions, levels, ranges and missing values."""
        model, schema, _ = self._parts()
        return [*protection_lines(model, schema), missing_line(model.inputs, schema)]

    def to_sql(
        self, table: str = "patients", keep: Sequence[str] = (), dialect: str = "sqlite"
    ) -> str:
        """A query that scores the raw rows of `table`, carrying the columns in `keep` along.

        The dialect is "sqlite", "postgresql", "duckdb", "sqlserver" or "mysql".
        """
        from evomed_learn.export.sql import sql_query

        kept = [keep] if isinstance(keep, str) else keep
        return sql_query(self._calculation(), self._about(), table, kept, dialect)

    def to_html(self) -> str:
        """A calculator for one patient: a page that needs nothing else, and sends nothing."""
        from evomed_learn.export.calculator import calculator_page

        given = self._calculation(), self._addends(), self._about(), self.describe()
        return calculator_page(*given, self._positive)

    def to_latex(self) -> str:
        """The whole model as LaTeX, for a document that uses amsmath."""
        from evomed_learn.export.latex import latex_text

        return latex_text(*self._parts(), self.column_notes())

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

    @property
    def _positive(self) -> int | None:
        """Of two classes, the one whose risk is told."""
        return self.positive_class_ if len(self._labels) == 2 else None

    def _addends(self) -> list[Addends]:
        model, schema, classes = self._parts()
        sums = ([scaled(term, sign) for sign, term in terms_of(e)] for e in model.expressions)
        return [
            Addends(name, [(format_formula(term, schema.feature_names), term) for term in terms])
            for name, terms in zip(score_names(model, classes), sums, strict=True)
        ]

    def _about(self) -> list[str]:
        """The outcome, and then which model this is."""
        from evomed_learn.methods.saving import checksum_of

        target, positive = self.origin_.target, self._positive
        title = f"Prediction of {target}" if target else "Prediction"
        if isinstance(link := self.model_.link, BaselineHazard):
            time = link.time_column or "time"
            title = f"Risk of {target or 'the event'} by {time} = {link.horizon:g}"
        if positive is not None:
            title = f"Probability of {f'{target} = ' * bool(target)}{self._labels[positive]}"
        size = sum(len(terms_of(each)) for each in self.model_.printed)
        size = getattr(self.model_, "n_terms", size)
        made = f"A model of {size} term{'s' * (size != 1)}, evolved by evomed."
        with suppress(EvomedError):
            made += f" Its file's checksum: {checksum_of(self)}"
        return [title, made, *self.origin_.lines]


class FittedEquation(FittedFormula):
    model_type: ClassVar[type] = EquationModel

    @property
    def front_(self) -> pd.DataFrame:
        """The best equation of each size, by `n_nodes`, with its R² on the training rows."""
        rows = [
            {
                "n_nodes": nodes,
                "training_r2": np.nan if each.error is None else 1 - each.error,
                "chosen": nodes == self.n_nodes_,
                "formula": formula_text(each, self.schema_, []),
            }
            for nodes, each in self._by_size.items()
        ]
        return pd.DataFrame(rows)

    def pick(self, n_nodes: int) -> Self:
        """A copy of this estimator that predicts with the front's equation of so many nodes."""
        if n_nodes not in (by_size := self._by_size):
            sizes = ", ".join(map(str, by_size))
            raise EvomedError(
                f"the front has no equation of {n_nodes!r} nodes; choose from {sizes}"
            )
        picked = copy.copy(self)
        picked.model_ = structs.replace(by_size[n_nodes], front=self.model_.front)
        picked._checksum = None
        if (error := picked.model_.error) is not None:
            picked.schema_ = self.schema_.extrapolating(error <= EXACT)
        return picked

    @property
    def _by_size(self) -> dict[int, EquationModel]:
        return {size_of(*each.expressions): each for each in self.model_.front or [self.model_]}
