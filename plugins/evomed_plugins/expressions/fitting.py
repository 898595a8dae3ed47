"""A formula's numbers in float64: fitted by least squares, and rounded as far as the fit allows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evomed.batch import Array
from evomed_plugins.expressions.expression import (
    Apply,
    Constant,
    Expression,
    Input,
    Leaf,
    nodes_of,
    with_leaves,
)
from evomed_plugins.expressions.functions import TINY, sqrt

MAX_STEPS, MIN_GAIN = 30, 1e-5
# Errors below these shares of the target's variance are an exact fit, and not worth another digit.
EXACT, NEGLIGIBLE = 1e-13, 1e-14
# A row with more leverage than this has numbers of its own, and counts as not predicted.
MAX_LEVERAGE = 0.9
# A number may move by so many standard errors to lose digits, and by more to a number so round
# that it would lie this near by chance only one time in ten.
TO_ROUND, TO_SNAP, RARELY = 0.5, 2.0, 0.1


class Rounded(NamedTuple):
    """A formula with the best short numbers, and its mean squared errors.

    Attributes
    ----------
    left_out : that of each row under numbers fitted to the others, by the usual approximation
    """

    expression: Expression
    error: float
    left_out: float


class _Fit(NamedTuple):
    numbers: Array
    values: list[Any]
    residuals: Array
    loss: float


class NumberFitter:
    """The numbers of one formula on some rows. A factor of exactly 1 or −1 is not among them.

    Parameters
    ----------
    count : float
        How many independent rows the data are worth, for the numbers' standard errors.
    strict : bool
        Whether numbers that make a divisor zero have an infinite loss.
    """

    def __init__(
        self, expression: Expression, X: Array, y: Array, weights: Array, count: float, strict: bool
    ) -> None:
        self.expression, self.y, self.count, self.strict = expression, y, count, strict
        self.roots = np.sqrt(weights / weights.sum())
        self.centred = self.roots * (y - np.average(y, weights=weights))
        self.variance = float(self.centred @ self.centred)
        self.floor = NEGLIGIBLE * self.variance
        self.nodes = list(nodes_of(expression))
        self.columns = {
            at: X[:, node.index] - node.offset if isinstance(node, Input) else np.ones(len(y))
            for at, node in enumerate(self.nodes)
            if not isinstance(node, Apply)
        }
        self.given = {at: _number(self.nodes[at]) for at in self.columns}  # type: ignore[arg-type]
        self.free = [at for at, n in self.given.items() if abs(n) != 1 and type(n) is not bool]
        self.children: list[list[int]] = [[] for _ in self.nodes]
        pending: list[int] = []
        for at, node in reversed(list(enumerate(self.nodes))):
            self.children[at] = [pending.pop() for _ in getattr(node, "arguments", ())]
            pending.append(at)

    def rounded(self) -> Rounded:
        with np.errstate(all="ignore"):
            fit = self._evaluate(np.array([self.given[at] for at in self.free], float))
            left_out = fit.loss
            if self.free and np.isfinite(fit.loss):
                jacobian, lengths = self._jacobian(fit := self._minimise(fit))
                fit = self._round(fit, jacobian, lengths)
                left_out = self._left_out(fit, jacobian)
        found = self.given | dict(zip(self.free, fit.numbers.tolist(), strict=True))
        numbers = iter(found.values())

        def leaf(node: Leaf) -> Leaf:
            number = next(numbers)
            return replace(node, weight=number) if isinstance(node, Input) else Constant(number)

        return Rounded(with_leaves(self.expression, leaf), fit.loss, left_out)

    def _left_out(self, fit: _Fit, jacobian: Array) -> float:
        # Far fewer numbers than rows cannot fit them exactly by chance.
        if fit.loss <= EXACT * self.variance and self.count > 2 * len(self.free):
            return fit.loss
        basis, sizes, _ = np.linalg.svd(jacobian, full_matrices=False)
        leverage = np.square(basis[:, sizes > 1e-10]).sum(axis=1)
        errors = np.where(leverage > MAX_LEVERAGE, self.centred, fit.residuals / (1 - leverage))
        return float(errors @ errors)

    def _evaluate(self, numbers: Array) -> _Fit:
        factors, allowed = self.given | dict(zip(self.free, numbers, strict=True)), True
        values: list[Any] = [None] * len(self.nodes)
        for at in reversed(range(len(self.nodes))):
            if not isinstance(node := self.nodes[at], Apply):
                values[at] = (factors[at] * self.columns[at]).astype(type(factors[at]), copy=False)
                continue
            function, given = node.function, [values[child] for child in self.children[at]]
            values[at] = function.meaning(np, *given) if function.meaning else function(*given)
            if self.strict and function.protects is not None and function is not sqrt:
                allowed &= np.abs(given[function.protects]).min() >= TINY
        residuals = self.roots * (self.y - values[0])
        loss = float(np.fmin(residuals @ residuals, np.inf)) if allowed else np.inf
        return _Fit(numbers, values, residuals, loss)

    def _jacobian(self, fit: _Fit) -> tuple[Array, Array]:
        """With columns of length 1, and the lengths that they had."""
        adjoints = {0: self.roots}
        for at, node in enumerate(self.nodes):
            if isinstance(node, Apply):
                given = adjoints[at], fit.values[at], *(fit.values[k] for k in self.children[at])
                found = (node.function.gradient or node.function.differences)(np, *given)
                adjoints.update(zip(self.children[at], found, strict=True))
        slopes = np.array([adjoints[at] * self.columns[at] for at in self.free])
        slopes[~np.isfinite(np.square(slopes).sum(axis=1))] = 0
        lengths = np.fmax(np.linalg.norm(slopes, axis=1), 1e-300)
        return (slopes / lengths[:, None]).T, lengths

    def _minimise(self, fit: _Fit) -> _Fit:
        """Levenberg and Marquardt's method."""
        damping, improved = 1e-8, True
        for _ in range(MAX_STEPS):
            if improved:
                jacobian, lengths = self._jacobian(fit)
                normal, gradient = jacobian.T @ jacobian, fit.residuals @ jacobian
            step = np.linalg.solve(normal + damping * np.eye(len(normal)), gradient)
            if step @ gradient <= MIN_GAIN * max(fit.loss, self.floor):
                break
            trial = self._evaluate(fit.numbers + step / lengths)
            improved = trial.loss < fit.loss
            fit, damping = (trial, max(damping / 10, 1e-14)) if improved else (fit, damping * 30)
        return fit

    def _round(self, fit: _Fit, jacobian: Array, lengths: Array) -> _Fit:
        """Fix the numbers one by one, the least certain first. The others make up for each."""
        normal = jacobian.T @ jacobian + 1e-13 * np.eye(len(lengths))
        noise = max(fit.loss / max(self.count - len(lengths), 1), self.floor)
        loose = list(range(len(lengths)))
        while loose:
            inverse = np.linalg.inv(normal[np.ix_(loose, loose)])
            errors = np.sqrt(noise * np.abs(inverse.diagonal())) / lengths[loose]
            at = int(np.nan_to_num(np.abs(fit.numbers[loose]) / errors).argmin())
            fixed, others = loose[at], [each for each in loose if each != loose[at]]
            shares = inverse[at] / inverse[at, at] * lengths[fixed] / lengths[loose]
            for value, allowed in _shorter(fit.numbers[fixed], errors[at], self.count):
                numbers = fit.numbers.copy()
                numbers[loose] += (value - numbers[fixed]) * shares
                numbers[fixed] = value
                limit, trial = fit.loss + allowed**2 * noise, self._evaluate(numbers)
                if limit < trial.loss < np.inf and others:
                    # The others' share was found on a straight line; this is one step back.
                    gradient = trial.residuals @ jacobian[:, others]
                    step = np.linalg.solve(normal[np.ix_(others, others)], gradient)
                    numbers[others] += step / lengths[others]
                    trial = self._evaluate(numbers)
                if trial.loss <= limit:
                    fit = trial
                    break
            loose = others
        return fit


def _number(leaf: Leaf) -> Any:
    number = leaf.weight if isinstance(leaf, Input) else leaf.value
    return number if isinstance(number, bool) else float(number)


def _shorter(number: float, error: float, count: float) -> Iterator[tuple[float, float]]:
    """Ever longer forms of a number, each with how many standard errors it may cost."""
    # A zero takes two nodes with it, which is worth this much by the BIC.
    forms = {0.0: np.sqrt(2 * np.log(count))}
    for digits in range(1, 13):
        spacing = 10.0 ** (np.floor(np.log10(abs(number))) + 1 - digits)
        allowed = TO_SNAP if 2 * TO_SNAP * error < RARELY * spacing else TO_ROUND
        forms.setdefault(float(f"{number:.{digits}g}"), allowed)
    return (each for each in forms.items() if not abs(each[0] - number) > each[1] * error)
