"""The kernel that fits trees' numbers by the method of Levenberg and Marquardt.

For a loss that is no sum of squares, rows are weighted by its curvature, as Gauss and Newton's
method has it. The slope and intercept of a scaled tree are solved for at every step.
"""

from typing import NamedTuple

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.columns import dots, elementwise
from evomed_plugins.engine.compilation import helper, kernel, signed, unsigned
from evomed_plugins.engine.fast_maths import FastMaths
from evomed_plugins.engine.instructions import clipped_loss
from evomed_plugins.engine.jacobian import (
    ROOT_WEIGHTS,
    TARGETS,
    Tape,
    backward,
    column,
    forward,
    has_idle_wave,
    mark_free,
    needs_protection,
)
from evomed_plugins.engine.lanes import Lanes
from evomed_plugins.expressions.functions import clip, exp, log

CLIPPED, LOGISTIC, SCALED, _SHIFTED = range(4)
# The Jacobian's columns are the intercept's, the slope's, the free numbers' and the residuals.
LINE = 2
# A step that promises less than this share of the loss is not worth taking.
MIN_GAIN = 2e-3
# The damping changes tenfold a step. Less would be lost in the rounding of float32 sums.
FIRST_DAMPING, MIN_DAMPING = 1e-3, 1e-7
# A scaled tree's loss, a share of the variance, cannot get much lower in float32.
MIN_LOSS = 1e-13


class Problem(NamedTuple):
    """What is minimised, for how long, and one thread's scratch for it.

    Attributes
    ----------
    normal, reduced : the normal equations, and a damped copy that is solved in place
    numbers : the best value of each node, and the scale by which each unknown is damped
    """

    loss: int
    low: float
    high: float
    iterations: int
    strict: bool
    jacobian: Array
    normal: Array
    reduced: Array
    numbers: Array
    flags: Array


def _clipped(low: Lanes, high: Lanes, f: Lanes, y: Lanes, root: Lanes) -> list[Lanes]:
    """The weighted residual, the Jacobian's weight, and the loss times the weight's root."""
    m = FastMaths
    excess = f - clip(m, f, low, high)
    beyond = m.abs(excess) > 0.0
    residual = m.where(beyond, m.where(excess > 0.0, -0.5, 0.5), y - f)
    spread = m.sqrt(1.0 + 2.0 * m.abs(excess))
    return [root * residual * spread, root / spread, root * clipped_loss(m, f, y, low, high)]


def _logistic(_: Lanes, __: Lanes, f: Lanes, y: Lanes, root: Lanes) -> list[Lanes]:
    m, against = FastMaths, f * (1.0 - 2.0 * y)
    odds = exp.meaning(m, -m.abs(f))  # type: ignore[misc]
    wrong = m.where(against > 0.0, 1.0, odds) / (1.0 + odds)
    # Halved, as for squares. Far out the curvature vanishes, and would allow any step.
    weight = m.sqrt(0.5 * wrong * (1.0 - wrong) + 1e-4)
    loss = m.where(against > 0.0, against, 0.0) + log.meaning(m, 1.0 + odds)  # type: ignore[misc]
    return [root * wrong * (y - 0.5) / weight, root * weight, root * loss]


def _scaled(slope: Lanes, intercept: Lanes, f: Lanes, y: Lanes, root: Lanes) -> list[Lanes]:
    """Here f and y are weighted already."""
    return [y - slope * f - intercept * root, slope * root]


_residuals = elementwise(
    _clipped, _logistic, _scaled, lambda origin, _, f, y, root: [root * (f - origin)]
)


@helper
def _loss(tape: Tape, problem: Problem, n_free: int) -> float:
    """The loss of the tape's values. Leaves the residuals and the first adjoints in place."""
    count, jacobian, first, second = tape.rows, problem.jacobian, problem.low, problem.high
    f, y, root = column(tape.values, 0), column(tape.data, TARGETS), column(jacobian, 0)
    residuals, shifted = column(jacobian, LINE + n_free), column(jacobian, 1)
    pair = root, shifted
    if problem.loss == SCALED:
        origin = tape.values[0, 0]
        _residuals(_SHIFTED, count, (origin, origin), (f, y, root), (shifted,))
        mean, square, covariance = dots(count, (shifted,), (root, shifted, y))
        variance = np.float64(square) - np.float64(mean) ** 2
        # Outputs that differ only by rounding are a constant.
        first = covariance / variance if variance > 1e-11 * origin * origin + 1e-24 else 0.0
        second, f, pair = -first * mean, shifted, (residuals, residuals)
    numbers = np.float32(first), np.float32(second)
    outputs = residuals, column(tape.adjoints, 0), shifted
    _residuals(problem.loss, count, numbers, (f, y, root), outputs)
    return np.float64(dots(count, pair[:1], pair[1:])[0])


@helper
def _form_normal_equations(count: int, jacobian: Array, first: int, end: int, out: Array) -> None:
    """The upper triangle of the columns' products, three by three."""
    for i in range(first, end - 1, 3):
        lefts = column(jacobian, i), column(jacobian, i + 1), column(jacobian, i + 2)
        for j in range(i, end, 3):
            rights = column(jacobian, j), column(jacobian, j + 1), column(jacobian, j + 2)
            sums = dots(count, lefts, rights)
            for k in range(3):
                row = out[unsigned(i + k)]
                row[unsigned(j)], row[unsigned(j + 1)] = sums[3 * k], sums[3 * k + 1]
                row[unsigned(j + 2)] = sums[3 * k + 2]


@helper
def _eliminate(matrix: Array, first: int, last: int, end: int) -> None:
    """Gaussian elimination of the unknowns from `first` up to `last`, on an upper triangle."""
    for pivot in range(first, last):
        source = matrix[unsigned(pivot)]
        inverse = 1.0 / source[unsigned(pivot)] if source[unsigned(pivot)] > 0 else 0.0
        source[unsigned(pivot)] = inverse
        for i in range(pivot + 1, end - 1):
            factor, row = source[unsigned(i)] * inverse, matrix[unsigned(i)]
            for j in range(i, end):
                row[unsigned(j)] -= factor * source[unsigned(j)]


@helper
def _solve(problem: Problem, end: int, damping: float) -> float:
    """Leave the damped step in the last column of `reduced`, and return the gain it promises."""
    normal, reduced, scales, last = problem.normal, problem.reduced, problem.numbers[1], end - 1
    for i in range(LINE, last):
        for j in range(i, end):
            reduced[unsigned(i), unsigned(j)] = normal[unsigned(i), unsigned(j)]
        reduced[unsigned(i), unsigned(i)] += damping * scales[unsigned(i)]
    _eliminate(reduced, LINE, last, end)
    gain = 0.0
    for i in range(last - 1, LINE - 1, -1):
        row = reduced[unsigned(i)]
        step = row[unsigned(last)]
        for j in range(i + 1, last):
            step -= row[unsigned(j)] * reduced[unsigned(j), unsigned(last)]
        row[unsigned(last)] = step = step * row[unsigned(i)]
        gain += step * (normal[unsigned(i), unsigned(last)] + damping * scales[unsigned(i)] * step)
    return gain


@helper
def _linearise(tree: Array, tape: Tape, problem: Problem, end: int, loss: float) -> None:
    """Set up the normal equations at the tree's numbers, with the line's unknowns eliminated."""
    scaled, normal, index = problem.loss == SCALED, problem.normal, LINE
    backward(tree, tape, problem.jacobian[LINE:], scaled)
    _form_normal_equations(tape.rows, problem.jacobian, LINE * (1 - scaled), end, normal)
    for node in range(signed(tree[0].size)):
        if tape.free[unsigned(node)]:
            # A number that hardly matters here should not move by far more than itself.
            least = loss / (tree[unsigned(node)].value ** 2 + 0.1)
            problem.numbers[1, index] = max(normal[index, index], least)
            index += 1
    _eliminate(normal, 0, LINE * scaled, end)


@helper
def _fit(tree: Array, tape: Tape, problem: Problem) -> float:
    if problem.strict and has_idle_wave(tree, tape):
        return np.inf
    scaled, size, best = problem.loss == SCALED, signed(tree[0].size), problem.numbers[0]
    n_free = mark_free(tree, tape, scaled, problem.flags)
    end, least, damping = LINE + n_free + 1, np.inf, 10 * FIRST_DAMPING
    for iteration in range(problem.iterations + 1):
        forward(tree, tape)
        loss = _loss(tape, problem, n_free)
        if improved := loss < least and not (problem.strict and needs_protection(tree, tape)):
            least = loss
            for node in range(size):
                best[unsigned(node)] = tree[unsigned(node)].value
        elif least == np.inf:
            return np.inf
        if iteration == problem.iterations or not n_free or least < MIN_LOSS * scaled:
            break
        if improved:
            _linearise(tree, tape, problem, end, least)
        damping = max(damping / 10, MIN_DAMPING) if improved else damping * 10
        if not _solve(problem, end, damping) > MIN_GAIN * least:
            break
        index = LINE
        for node in range(size):
            if tape.free[unsigned(node)]:
                tree[unsigned(node)].value = best[unsigned(node)] + problem.reduced[index, end - 1]
                index += 1
    for node in range(size):
        tree[unsigned(node)].value = best[unsigned(node)]
    return least


@kernel
def fit_trees(genes: Array, tape: Tape, problem: Problem, losses: Array) -> None:
    """Fit each tree's numbers in place, and give its loss."""
    for row in range(tape.rows):
        problem.jacobian[0, row] = tape.data[ROOT_WEIGHTS, row]
    for row in range(len(genes)):
        losses[row] = _fit(genes[row], tape, problem)
