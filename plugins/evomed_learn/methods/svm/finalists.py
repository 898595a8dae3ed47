"""From the end of a search for kernels to those that the last SVM may take."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import msgspec
import numpy as np

import evomed
from evomed import Array, Batch
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.svm.rows import SVMRows
from evomed_learn.methods.svm.training import Finalist
from evomed_learn.models.svm import Kernel, as_tuples
from evomed_plugins import gram, to_kernel
from evomed_plugins.expressions import Expression
from evomed_plugins.fitness.svm import KernelRows, is_flat, needs_whitening, pruned, spread
from evomed_plugins.representations.kernels import rbf

# How many kernels may be tested on all rows, and how many cells their matrices may have together.
FINALISTS, TESTED_CELLS = 20, 500_000_000


def finalists(
    result: evomed.Result, sample: SVMRows, C: float, n_rows: int, context: FitContext
) -> Iterator[Finalist]:
    """The best kernels, which have yet to pass Mercer's test on the `n_rows`, and last an RBF."""
    searched = KernelRows(sample.standardised)
    kernels = _different(result, searched)
    if len(sample) < n_rows:
        # Margins that are all but 0 can serve on a sample, and are lost in all rows' intercept.
        kernels = (
            each for each in kernels if not is_flat(searched.gram(each, searched.probes[-1]))
        )
    for kernel in islice(kernels, min(FINALISTS, TESTED_CELLS // n_rows**2)):
        shortest = pruned(kernel, searched) if context.budget.seconds_left else kernel
        yield Finalist(C, partial(_tested, shortest, searched))
        if not context.budget.seconds_left:
            break
    notice = "no evolved kernel was both valid and of use, so the kernel is a standard RBF"
    yield Finalist(C, _standard, notice)


def _different(result: evomed.Result, rows: KernelRows) -> Iterator[Expression]:
    """The best kernels that are different functions; of equal costs, the shortest first."""
    trees, everyone = result.algorithm.representation, result.population
    everyone = everyone.take(np.lexsort([trees.sizes(everyone.genes), everyone.cost[:, 0]]))
    is_tie = everyone.cost[:, 0] == result.winner.cost[0, 0]
    ranked, seen = Batch.concat([everyone.take(is_tie), result.winner, everyone]), {0}
    for genes in ranked.genes[np.isfinite(ranked.cost[:, 0])]:
        kernel = to_kernel(trees, genes)
        if (signature := rows.signature(kernel)) not in seen:
            seen.add(signature)
            yield kernel


def _tested(
    expression: Expression, searched: KernelRows, rows: SVMRows
) -> tuple[Kernel, Array] | None:
    if (matrix := searched.valid_gram(expression, rows.standardised)) is None:
        return None
    whitening = as_tuples(searched.whitening) if needs_whitening(expression) else ()
    return _scaled(msgspec.structs.replace(rows.kernel(expression), whitening=whitening), matrix)


def _standard(rows: SVMRows) -> tuple[Kernel, Array]:
    expression = rbf(float(f"{1 / len(rows.means):.3g}"))
    return _scaled(rows.kernel(expression), gram(expression, rows.standardised))


def _scaled(kernel: Kernel, matrix: Array) -> tuple[Kernel, Array]:
    """To a `spread` of 1, as the search judged it."""
    factor = float(f"{1 / (spread(matrix) or 1):.3g}")
    matrix *= factor
    return msgspec.structs.replace(kernel, factor=factor), matrix


STANDARD = Finalist(1.0, _standard)
