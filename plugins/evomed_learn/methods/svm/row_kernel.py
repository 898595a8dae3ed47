"""A fitted kernel as a function of raw rows."""

from dataclasses import dataclass
from typing import Any

from evomed import Array, EvomedError
from evomed_learn.models.svm import Kernel
from evomed_learn.notices import listing
from evomed_learn.preprocessing.schema import Schema, as_table
from evomed_plugins import format_kernel
from evomed_plugins.expressions import Apply, Constant, mul


@dataclass(frozen=True, repr=False)
class RowKernel:
    """Fits `SVC(kernel=...)`. It prepares and standardises rows as its estimator does."""

    kernel: Kernel
    schema: Schema

    def __call__(self, A: Any, B: Any = None) -> Array:
        """The Gram matrix, of shape (rows of A, rows of B). By default B is A."""
        return self.kernel.values(self._rows(A), None if B is None or B is A else self._rows(B))

    def __repr__(self) -> str:
        expression, factor = self.kernel.formula.expression, Constant(self.kernel.factor)
        return format_kernel(expression if factor.value == 1 else Apply(mul, (factor, expression)))

    def _rows(self, X: Any) -> Array:
        table, names = as_table(X), self.schema.names
        is_named = self.schema.named and all(isinstance(name, str) for name in table.columns)
        if table.shape[1] != len(names) or (is_named and tuple(table.columns) != names):
            raise EvomedError(
                f"the kernel takes the {len(names)} columns {listing(names)}, in that order, "
                f"not the {table.shape[1]} columns {listing(table.columns)}"
            )
        inputs = list(self.kernel.inputs)
        return self.kernel.standardised(self.schema.transform(table, inputs)[:, inputs])
