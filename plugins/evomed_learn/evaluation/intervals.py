"""Estimates with intervals from resampling patients."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.evaluation.metrics import BY_CLASS, Scorer

TAIL = 0.025
RESAMPLES, FEWER_RESAMPLES, MANY_PATIENTS = 1000, 200, 50_000
WEIGHTS_AT_ONCE = 4_000_000


class Estimate(NamedTuple):
    """A value and its 95% confidence interval. What is undefined is None."""

    value: float | None
    interval: tuple[float, float] | None = None


Estimates = dict[str, Estimate]


class Replicates:
    """A scorer's estimates. Along the last axis, the estimate comes first, then each resample."""

    def __init__(self, values: dict[str, Array], trials: dict[str, Array]) -> None:
        self._values, self._trials = values, trials

    def estimates(self, chosen: Sequence[int], *, by_chance: bool = True) -> Estimates:
        """With the classes at these positions averaged.

        A perfect result is perfect in every resample too. If it may be so `by_chance`, it gets
        the exact binomial interval for its number of patients instead.
        """
        estimates = {name: _estimate(self._mean(name, chosen)) for name in self._values}
        for name, counts in self._trials.items() if by_chance else ():
            counts = counts[list(chosen)] if name in BY_CLASS else counts
            bound = float(np.mean(TAIL ** (1 / np.maximum(counts, 1))))
            if (value := estimates[name].value) in (0, 1):
                estimates[name] = Estimate(value, (bound, 1.0) if value else (0.0, 1 - bound))
        return estimates

    def difference(self, other: "Replicates", chosen: Sequence[int]) -> Estimates:
        """This minus the other, on the same resamples."""
        with np.errstate(invalid="ignore"):
            return {
                n: _estimate(self._mean(n, chosen) - other._mean(n, chosen)) for n in self._values
            }

    def _mean(self, name: str, chosen: Sequence[int]) -> Array:
        values = self._values[name]
        with np.errstate(invalid="ignore"):
            return values[list(chosen)].mean(axis=0) if name in BY_CLASS else values


def count_resamples(n_patients: int) -> int:
    return RESAMPLES if n_patients <= MANY_PATIENTS else FEWER_RESAMPLES


def resample(
    scorers: Sequence[Scorer], n_patients: int, rng: np.random.Generator
) -> list[Replicates]:
    """Every scorer sees the same resamples, so that differences are paired."""
    pieces = [[scorer.estimate()] for scorer in scorers]
    for weights in _weights(n_patients, rng):
        for scorer, own in zip(scorers, pieces, strict=True):
            own.append(scorer(weights))
    return [
        Replicates(
            {n: np.concatenate([p[n] for p in own], axis=-1) for n in own[0]}, scorer.trials()
        )
        for scorer, own in zip(scorers, pieces, strict=True)
    ]


def _weights(n: int, rng: np.random.Generator) -> Iterator[Array]:
    """How often each patient is drawn, by resample."""
    total, at_once = count_resamples(n), max(1, WEIGHTS_AT_ONCE // n)
    for start in range(0, total, at_once):
        count = min(at_once, total - start)
        drawn = [np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(count)]
        yield np.ascontiguousarray(np.transpose(drawn), dtype=np.float64)


def _estimate(values: Array) -> Estimate:
    estimate, draws = values[0], values[1:]
    if not np.isfinite(estimate):
        return Estimate(None)
    defined = np.sort(draws[~np.isnan(draws)])
    if 2 * len(defined) < len(draws):
        return Estimate(float(estimate))
    outside = int(TAIL * len(defined))
    low, high = float(defined[outside]), float(defined[-1 - outside])
    return Estimate(float(estimate), (low, high) if np.isfinite([low, high]).all() else None)
