"""A fitted kernel as a function of raw rows."""

from dataclasses import dataclass
from typing import Any

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.notices import listing
from evomed_learn.svm_model import Kernel
from evomed_learn.tables.preparation import Preparation, as_table
from evomed_plugins.expressions.expression import Apply, Constant
from evomed_plugins.expressions.functions import mul
from evomed_plugins.representations.kernels.expressions import format_kernel


@dataclass(frozen=True, repr=False)
class RowKernel:
    """Fits `SVC(kernel=...)`. It prepares and standardises rows as its estimator does."""

    kernel: Kernel
    preparation: Preparation

    def __call__(self, A: Any, B: Any = None) -> Array:
        """The Gram matrix, of shape (rows of A, rows of B). By default B is A."""
        return self.kernel.values(self._rows(A), None if B is None or B is A else self._rows(B))

    def __repr__(self) -> str:
        expression, factor = self.kernel.formula.expression, Constant(self.kernel.factor)
        return format_kernel(expression if factor.value == 1 else Apply(mul, (factor, expression)))

    def _rows(self, X: Any) -> Array:
        table, names = as_table(X), self.preparation.names
        is_named = self.preparation.named and all(isinstance(name, str) for name in table.columns)
        if table.shape[1] != len(names) or (is_named and tuple(table.columns) != names):
            raise EvomedError(
                f"the kernel takes the {len(names)} columns {listing(names)}, in that order, "
                f"not the {table.shape[1]} columns {listing(table.columns)}"
            )
        inputs = list(self.kernel.inputs)
        return self.kernel.standardised(self.preparation.transform(table, inputs)[:, inputs])
