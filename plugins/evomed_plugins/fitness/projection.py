"""What one Newton step needs to know of many candidate terms, beside a model's own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.products import SIDE, as_probes, products
from evomed_plugins.engine.threads import in_threads

OUTPUTS_AT_ONCE = 1 << 17
SECONDS_PER_OUTPUT = 2e-9
# A term that the model's own explain to this share is rounding error in float32.
MIN_NEW_SHARE = 1e-3


class Sums(NamedTuple):
    """For each candidate and score. Those of a candidate that is not finite are NaN.

    Attributes
    ----------
    gradient, information : of the log-likelihood in its coefficient, if the others are refitted
    known : its coordinates in an orthonormal basis of the model's terms
    variance : of its values
    """

    gradient: Array
    information: Array
    known: Array
    variance: Array


class Projection:
    """Residuals and Hessians have the shape (rows, scores).

    For each score, `bases` has the values of its terms, the intercept's among them, and `priors`
    has their ridges and coefficients.
    """

    def __init__(
        self,
        residuals: Array,
        hessians: Array,
        weights: Array,
        bases: Sequence[Array],
        priors: Sequence[tuple[Array, Array]] | None = None,
    ) -> None:
        shares, self.widths = weights / weights.sum(), [basis.shape[1] for basis in bases]
        self.inverse_roots = np.zeros((len(bases), max(self.widths), max(self.widths)))
        of_values, of_squares = [shares[:, None]], [shares]
        for score, (basis, width) in enumerate(zip(bases, self.widths, strict=True)):
            ridges, coefficients = priors[score] if priors else np.zeros((2, width))
            gradient = weights * residuals[:, score]
            # The two halves agree on average. The second keeps a few rows that the model gets
            # badly wrong, and which so have no Hessian, from promising any gain at all.
            hessian = weights * (hessians[:, score] + residuals[:, score] ** 2) / 2
            weighted = basis * hessian[:, None]
            gram = basis.T @ weighted
            gram += np.diag(1e-6 * gram.diagonal() + 1e-9 + ridges)
            root = self.inverse_roots[score, :width, :width]
            root[:] = np.linalg.inv(np.linalg.cholesky(gram)).T
            axes, pull = (
                weighted @ root,
                gradient @ basis - ridges * coefficients * (np.arange(width) > 0),
            )
            of_values += [(gradient - axes @ (pull @ root))[:, None], axes]
            of_squares.append(hessian)
        self.of_values, self.of_squares = as_probes(of_values), as_probes(of_squares)

    def of(self, outputs: Callable[[slice], Array], count: int, n_jobs: int = 1) -> Sums:
        """`outputs` gives the float32 values of some of the `count` candidates."""
        n_rows = self.of_values.shape[1]
        sums, squares = (np.empty((count, len(p))) for p in (self.of_values, self.of_squares))
        step = SIDE * max(1, OUTPUTS_AT_ONCE // (SIDE * n_rows))

        def work(share: slice) -> None:
            for start in range(share.start, share.stop, step):
                some = slice(start, min(start + step, share.stop))
                with np.errstate(all="ignore"):
                    found = outputs(some)
                    # A large offset would drown the variance in rounding.
                    values = np.subtract(found, found[:, :1], order="C")
                    sums[some] = products(values, self.of_values)
                    squares[some] = products(np.square(values, out=values), self.of_squares)

        in_threads(work, count, n_jobs, n_rows * SECONDS_PER_OUTPUT)
        broken = ~np.isfinite(squares).all(axis=1)
        sums[broken] = squares[broken] = np.nan
        starts = np.cumsum([1, *(1 + width for width in self.widths)])[:-1]
        known = np.zeros((count, *self.inverse_roots.shape[:2]))
        for score, (start, width) in enumerate(zip(starts, self.widths, strict=True)):
            known[:, score, :width] = sums[:, start + 1 : start + 1 + width]
        new = np.maximum(squares[:, 1:] - (known**2).sum(axis=2), MIN_NEW_SHARE * squares[:, 1:])
        return Sums(sums[:, starts], new, known, np.maximum(squares[:, :1] - sums[:, :1] ** 2, 0))
