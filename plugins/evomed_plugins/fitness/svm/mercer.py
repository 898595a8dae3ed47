"""Mercer's condition on given rows. A small probe may reject a kernel, but never accepts one."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dpotrf

from evomed import Algorithm, Batch, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.expressions.expression import Apply, Expression, nodes_of
from evomed_plugins.fitness.svm.gram import gram, whitening_of, wide_work
from evomed_plugins.fitness.svm.pairwise import mirror
from evomed_plugins.representations.kernels.expressions import to_kernel
from evomed_plugins.representations.kernels.primitives import mahalanobis

PROBE_ROWS = (12, 48)
# Asymmetry and negative eigenvalues up to this share of the mean diagonal pass as rounding.
TOLERANCE = 1e-8
# A kernel whose `spread` is a smaller share of its mean diagonal counts as constant.
MIN_SPREAD = 1e-4
# The costs of `MercerTest`: each probe that is not passed adds up to 1.
CONSTANT_COST = len(PROBE_ROWS) + 1.0
SIGNATURE_DECIMALS = 9


def spread(matrix: Array) -> float:
    """The rows' mean squared distance from their centre, in the kernel's feature space."""
    return float(matrix.diagonal().mean() - matrix.mean())


def satisfies_mercer(matrix: Array) -> bool:
    """Whether a Gram matrix is finite, symmetric, positive semidefinite and not constant.

    The matrix may fill the memory, so this works in place. One that passes is as it was.
    """
    diagonal = matrix.diagonal().copy()
    with np.errstate(all="ignore"):
        slack = TOLERANCE * diagonal.mean()
        if not 0 < MIN_SPREAD * diagonal.mean() < spread(matrix) < math.inf:
            return False
    if mirror(matrix) > slack:
        return False
    np.fill_diagonal(matrix, diagonal + slack)
    # Cholesky's method succeeds if no eigenvalue is negative, in a quarter of their time.
    # It overwrites our lower triangle, which is the upper one in LAPACK's order.
    _, failed_at = dpotrf(matrix.T, lower=False, clean=False, overwrite_a=True)
    np.fill_diagonal(matrix, diagonal)
    mirror(matrix)
    return not failed_at


def needs_whitening(kernel: Expression) -> bool:
    return any(isinstance(n, Apply) and n.function is mahalanobis for n in nodes_of(kernel))


@dataclass(frozen=True, eq=False)
class KernelRows:
    """Rows that kernels are tried on. One whose `wide_work` is above `max_work` is not tried."""

    X: Array
    max_work: float | None = None

    def __post_init__(self) -> None:
        if self.max_work is not None:
            check_number("max_work", self.max_work, 0)

    def affords(self, kernel: Expression) -> bool:
        return self.max_work is None or wide_work(kernel, self.X.shape[1]) <= self.max_work

    @cached_property
    def whitening(self) -> Array:
        return whitening_of(self.X)

    @cached_property
    def probes(self) -> list[Array]:
        """Ever larger sets of different rows, from all over the table."""
        distinct = np.unique(self.X, axis=0)
        picks = (np.linspace(0, len(distinct) - 1, count).astype(int) for count in PROBE_ROWS)
        return [distinct[np.unique(rows)] for rows in picks]

    def gram(self, kernel: Expression, rows: Array | None = None) -> Array:
        """The Gram matrix of all the rows, or of others under the same covariance."""
        whitening = self.whitening if needs_whitening(kernel) else None
        return gram(kernel, self.X if rows is None else rows, None, whitening)

    def valid_gram(self, kernel: Expression, rows: Array | None = None) -> Array | None:
        """The same matrix if it satisfies Mercer's condition."""
        verdicts = (satisfies_mercer(self.gram(kernel, probe)) for probe in self.probes)
        if self.affords(kernel) and all(verdicts):
            matrix = self.gram(kernel, rows)
            return matrix if satisfies_mercer(matrix) else None
        return None

    def signature(self, kernel: Expression) -> int:
        """A number that kernels share if they are the same function, up to a positive factor.

        All that are too dear, or that the first probe rejects, share 0.
        """
        if not (self.affords(kernel) and satisfies_mercer(self.gram(kernel, self.probes[0]))):
            return 0
        return _digest(self.gram(kernel, self.probes[-1]))


def _digest(matrix: Array) -> int:
    with np.errstate(all="ignore"):
        # Adding 0 turns −0 into 0.
        rounded = np.round(matrix / np.abs(matrix).max(), SIGNATURE_DECIMALS) + 0.0
    return int.from_bytes(hashlib.blake2b(rounded.tobytes(), digest_size=8).digest())


def _violation(matrix: Array) -> float:
    """How far a matrix that fails is from passing: from 0 to 1, unless it is of no use at all."""
    if not np.isfinite(largest := np.abs(matrix).max()):
        return math.inf
    if is_flat(matrix):
        return CONSTANT_COST
    matrix = matrix / largest
    asymmetry = np.abs(matrix - matrix.T).sum() / (2 * np.abs(matrix - matrix.mean()).sum())
    values = np.linalg.eigvalsh(matrix + matrix.T)
    negative = -values[values < 0].sum() / (np.abs(values).sum() or 1.0)
    return float(max((asymmetry + negative) / 2, TOLERANCE))


def is_flat(matrix: Array) -> bool:
    """Whether all pairs of different rows are equally alike, so that nothing can be learnt."""
    pairs = matrix[~np.eye(len(matrix), dtype=bool)] if len(matrix) > 2 else matrix
    return bool(np.ptp(pairs) <= MIN_SPREAD * np.abs(matrix).max())


@dataclass(frozen=True, eq=False)
class MercerTest:
    """A fitness for kernels: how far they are from symmetric and positive semidefinite.

    The cost is 0 for a kernel that passes, and highest for constants. The column `signature`
    is equal for kernels that are the same function, as `DistinctSurvival` needs.

    Parameters
    ----------
    X : array of shape (rows, features)
    whole : bool
        Whether kernels that pass the probes are tested on all rows. Only then is there a column
        `feasible`. Without it, a cost of 0 only means "not rejected".
    max_work : float, optional
        A kernel whose `wide_work` is higher gets the worst cost.
    """

    X: ArrayLike | None = field(default=None, repr=False)
    whole: bool = True
    max_work: float | None = None
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    @property
    def dear(self) -> bool:
        return self.whole

    def on(self, X: ArrayLike, *_: object) -> Self:
        """The same test on other rows."""
        return replace(self, X=X)

    @cached_property
    def rows(self) -> KernelRows:
        X = np.asarray([] if self.X is None else self.X, dtype=np.float64)
        if X.ndim != 2 or len(X) < 2 or not X.size or not np.isfinite(X).all():
            raise EvomedError("MercerTest needs X, a table of finite numbers with 2 rows or more")
        return KernelRows(X, self.max_work)

    @hookimpl
    def evomed_evaluate(self, genes: Array, algorithm: Algorithm) -> Batch:
        cost, signatures = np.empty(len(genes)), np.empty(len(genes), np.uint64)
        for row, tree in enumerate(genes):
            cost[row], signatures[row] = self._judge(to_kernel(algorithm.representation, tree))
        found = Batch(cost=cost, signature=signatures)
        return found.replace(feasible=cost == 0) if self.whole else found

    def _judge(self, kernel: Expression) -> tuple[float, int]:
        if not self.rows.affords(kernel):
            return math.inf, 0
        for passed, probe in enumerate(self.rows.probes):
            matrix = self.rows.gram(kernel, probe)
            if not satisfies_mercer(matrix.copy()) or is_flat(matrix):
                to_come = len(PROBE_ROWS) - passed - 1
                return to_come + _violation(matrix), _digest(matrix)
        rejected = self.whole and not satisfies_mercer(self.rows.gram(kernel))
        return TOLERANCE * rejected, _digest(matrix)
