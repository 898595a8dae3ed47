"""An SVM in words."""

import math
from typing import ClassVar

import numpy as np

from evomed import Array
from evomed_learn.methods.fitted import Fitted
from evomed_learn.methods.svm.row_kernel import RowKernel
from evomed_learn.models.svm import SVMModel
from evomed_learn.preprocessing.counts import MIN_PATIENTS
from evomed_plugins.expressions import Constant, format_number, nodes_of


class FittedSVM(Fitted):
    model_type: ClassVar[type] = SVMModel
    model_: SVMModel

    @property
    def kernel_(self) -> RowKernel:
        """The kernel: printable, and a function from two raw tables to their Gram matrix."""
        return RowKernel(self.model_.kernel, self._needed_schema)

    @property
    def n_support_(self) -> Array:
        """The number of centres, or else of support vectors, of each class."""
        return np.array(self.model_.counts)

    @property
    def n_iter_(self) -> int:
        """The iterations that the solver took for the model, in its slowest pair of classes."""
        return self.model_.iterations

    @property
    def saving_notice(self) -> str | None:
        if not self.model_.holds_rows:
            return None
        return (
            f"the model holds {sum(self.model_.counts):,} patients' rows as support vectors, with "
            "their classes; protect the file as you do the data"
        )

    def describe(self) -> str:
        """The kernel, the features and the size of the SVM."""
        counts = zip(self.model_.counts, self._labels, strict=True)
        basis = f"expanded on centres that each average at least {MIN_PATIENTS} patients"
        if self.model_.holds_rows:
            basis = "whose support vectors are training rows"
        lines = [
            f"k(x, y) = {self.kernel_}",
            "",
            f"x and y are rows, standardised, of: {', '.join(self.used_columns_)}.",
            *self._about_the_search(),
            f"Prediction: an SVM with C = {format_number(self.model_.C)}, {basis}: "
            f"{', '.join(f'{n:,} of {label}' for n, label in counts)}.",
            "Probabilities: a logistic function of its scores, fitted on inner folds.",
            *self._threshold_lines,
        ]
        return "\n".join(lines)

    def _about_the_search(self) -> list[str]:
        return []


class FittedGeneticSVC(FittedSVM):
    @property
    def C_(self) -> float:
        return self.model_.C

    @property
    def gamma_(self) -> float:
        """γ, for standardised features."""
        nodes = nodes_of(self.model_.kernel.formula.expression)
        return -next(node.value for node in nodes if isinstance(node, Constant))

    @property
    def selected_features_(self) -> list[str]:
        """The features that the SVM reads. Each category of a column is one."""
        names = self.schema_.feature_names
        return [names[index] for index in self.model_.inputs]

    @property
    def search_score_(self) -> float:
        """The winner's fitness in the search: its inner score less the price of its features.

        It is the best of many tries on the same rows, so it overstates what new rows would give.
        """
        # A file holds either infinity alike, so neither counts.
        return float(max(filter(math.isfinite, self.logbook_.select("best")), default=-math.inf))

    def _about_the_search(self) -> list[str]:
        return [
            f"The search's own score: {self.search_score_:.3f}. It was the best of many tries on "
            "the training rows, and says too much about new ones."
        ]
