"""The search distribution of CMA-ES and its update, after Hansen's tutorial (2016)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evomed import Array

MAX_CONDITION = 1e14
# A distribution has converged when its steps or its gains are this small.
TOLERANCE = 1e-12
MAX_STEP = 1e12


class Rates(NamedTuple):
    """The tutorial's default parameters. The worse half of the children has negative weights."""

    weights: Array
    mu_eff: float
    c_1: float
    c_mu: float
    c_c: float
    c_sigma: float
    damping: float
    decay: float


@lru_cache(maxsize=64)
def rates(n: int, offspring: int) -> Rates:
    raw = math.log((offspring + 1) / 2) - np.log(np.arange(1, offspring + 1))
    good, bad = raw[: offspring // 2], raw[offspring // 2 :]
    mu_eff, mu_eff_bad = (float(each.sum() ** 2 / (each @ each)) for each in (good, bad))
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, 2 * (mu_eff + 1 / mu_eff - 1.75) / ((n + 2) ** 2 + mu_eff))
    negative = min(1 + c_1 / c_mu, 1 + 2 * mu_eff_bad / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    weights = np.concatenate([good / good.sum(), negative * bad / -bad.sum()])
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    c_sigma = (mu_eff + 2) / (n + mu_eff + 3)
    damping = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    return Rates(
        weights, mu_eff, c_1, c_mu, c_c, c_sigma, damping, c_1 + c_mu * float(weights.sum())
    )


@dataclass
class Distribution:
    """A normal distribution. Its covariance has the eigenvectors `axes`, of deviations `scales`."""

    mean: Array
    sigma: float
    offspring: int
    covariance: Array
    axes: Array
    scales: Array
    path_c: Array
    path_sigma: Array
    history: list[float]
    age: int = 0

    @classmethod
    def around(cls, mean: Array, sigma: float, offspring: int) -> "Distribution":
        n = len(mean)
        eye, zeros = np.eye(n), np.zeros(n)
        return cls(mean, sigma, offspring, eye, eye, np.ones(n), zeros, zeros, [])

    def points(self, normals: Array) -> Array:
        """The point for each row of standard normal numbers."""
        return np.asarray(self.mean + (normals * (self.sigma * self.scales)).dot(self.axes.T))

    def normals_towards(self, point: Array) -> Array:
        """The inverse, but no longer than a usual draw (Hansen 2011)."""
        n, normals = len(point), (point - self.mean) @ self.axes / (self.sigma * self.scales)
        limit = math.sqrt(n) + 2 * n / (n + 2)
        return np.asarray(normals * limit / max(limit, math.sqrt(normals @ normals)))

    def update(self, normals: Array) -> None:
        """Learn from a generation's normal numbers, the best child's first."""
        n, mu = len(self.mean), self.offspring // 2
        weights, mu_eff, c_1, c_mu, c_c, c_sigma, damping, decay = rates(n, self.offspring)
        # On arrays this small, `dot` takes half the time of `@`.
        steps, good = (normals * self.scales).dot(self.axes.T), weights[:mu]
        step, whitened = good.dot(steps[:mu]), self.axes.dot(good.dot(normals[:mu]))
        self.mean, self.age = self.mean + self.sigma * step, self.age + 1

        gain = math.sqrt(c_sigma * (2 - c_sigma) * mu_eff)
        self.path_sigma = (1 - c_sigma) * self.path_sigma + gain * whitened
        expected = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
        length = math.sqrt(self.path_sigma.dot(self.path_sigma)) / expected
        self.sigma *= math.exp(min(1, c_sigma / damping * (length - 1)))
        steady = length / math.sqrt(1 - (1 - c_sigma) ** (2 * self.age)) < 1.4 + 2 / (n + 1)
        self.path_c = (1 - c_c) * self.path_c + steady * math.sqrt(c_c * (2 - c_c) * mu_eff) * step

        active = c_mu * weights
        active[mu:] *= n / (np.square(normals[mu:]).sum(axis=1) + TOLERANCE)
        kept = 1 - decay + (not steady) * c_1 * c_c * (2 - c_c)
        rank_one = (c_1 * self.path_c)[:, None] * self.path_c
        self.covariance = kept * self.covariance + rank_one + (steps.T * active).dot(steps)
        # The covariance changes slowly, and decomposing it takes cubic time.
        if self.age % math.ceil(1 / (n * (c_1 + c_mu))) == 0:
            variances, self.axes = np.linalg.eigh(self.covariance)
            if variances[0] < 0:
                # The active update can overshoot between two decompositions.
                self.covariance = (self.axes * np.abs(variances)) @ self.axes.T
                variances, self.axes = np.linalg.eigh(self.covariance)
            self.scales = np.sqrt(np.maximum(variances, variances[-1] / MAX_CONDITION / 2))

    def has_converged(self, best: float) -> bool:
        """Note a generation's best cost, and tell whether to start again."""
        n, history = len(self.mean), self.history
        history.append(best)
        span = 10 + math.ceil(30 * n / self.offspring)
        del history[: -12 * span]
        recent, least, most = history[-span:], self.scales.item(0), self.scales.item(-1)
        margin = TOLERANCE * min(1, abs(best))
        flat = len(recent) == span and all(abs(each - best) <= margin for each in recent)
        stagnant = (
            self.age % span == 0
            and len(history) == 12 * span
            and np.median(history[-3 * span :]) >= np.median(history[: 3 * span])
        )
        degenerate = (most / least) ** 2 > MAX_CONDITION
        return bool(flat or stagnant or degenerate or not TOLERANCE < self.sigma * most < MAX_STEP)
