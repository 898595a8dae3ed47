"""A logistic model that gains terms, round by round, from runs of evolution."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.grammar import TermSpace
from evomed_learn.methods.additive.regression import Design
from evomed_learn.methods.additive.terms import to_term
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.screening import rank_features
from evomed_plugins.expressions import Expression, Input, values_of

MAX_FEATURES = 300


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """A working model on some rows. Its first terms are the features themselves.

    Attributes
    ----------
    genes : the tree of each evolved term
    ridge : the penalty that suits the size of the coefficients
    """

    dataset: Dataset
    space: TermSpace
    design: Design
    terms: list[Expression]
    coefficients: Array
    ridge: float = 1.0
    genes: tuple[Array, ...] = ()

    @classmethod
    def linear(cls, dataset: Dataset, *grammar: Any) -> Self:
        """`grammar` is the rest of `TermSpace`'s arguments."""
        features, X = np.arange(dataset.X.shape[1]), dataset.X
        if len(features) > MAX_FEATURES:
            X = X[:, features := np.sort(rank_features(dataset)[:MAX_FEATURES])]
        design = Design.empty(dataset).extended(X)
        terms: list[Expression] = [Input(feature) for feature in features.tolist()]
        space = TermSpace(dataset.X, features, *grammar)
        return cls(dataset, space, design, terms, design.base_rates()).refitted(passes=3)

    @property
    def n_linear(self) -> int:
        return len(self.terms) - len(self.genes)

    def refitted(self, passes: int = 1) -> Self:
        """A lasso lets in the terms whose slope exceeds its standard error, and no more."""
        coefficients, ridge = self.coefficients, self.ridge
        for _ in range(passes):
            lasso = np.tile(self.design.noise(coefficients), (len(coefficients), 1))
            lasso[1 + self.n_linear :] /= 4
            coefficients = self.design.fit(coefficients, ridge, lasso)
            slopes = coefficients[1:]
            ridge = max(0.05, (np.count_nonzero(slopes) + 1) / ((slopes**2).sum() + 1))
        return replace(self, coefficients=coefficients, ridge=float(ridge))

    def unshrunk_loss(self) -> float:
        """The loss without the lasso, and a nat for each coefficient, to compare terms by."""
        barred = np.where(self.coefficients != 0, 0, np.inf)
        fitted = self.design.fit(self.coefficients, 0.5, barred)
        penalty = (fitted[1:] ** 2).sum() / 4 + np.count_nonzero(fitted)
        return self.design.loss(fitted) + float(penalty)

    def with_term(self, genes: Array) -> Self:
        term = to_term(self.space, genes)
        return replace(
            self,
            design=self.design.extended(values_of([term], self.dataset.X)),
            terms=[*self.terms, term],
            coefficients=np.vstack([self.coefficients, np.zeros(self.coefficients.shape[1])]),
            genes=(*self.genes, genes),
        ).refitted()

    def without_term(self, number: int) -> Self:
        """`number` counts among the evolved terms."""
        kept = np.arange(len(self.coefficients)) != 1 + self.n_linear + number
        return replace(
            self,
            design=self.design.only(kept),
            terms=[term for term, keep in zip(self.terms, kept[1:], strict=True) if keep],
            coefficients=self.coefficients[kept],
            genes=self.genes[:number] + self.genes[number + 1 :],
        ).refitted()
