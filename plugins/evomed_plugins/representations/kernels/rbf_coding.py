"""Kharrat et al.'s chromosomes: C, γ and features of an SVM with the RBF kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evomed import EvomedError, Run, hookimpl
from evomed.batch import Array
from evomed.errors import check_number, suggestion
from evomed_plugins.representations.vectors import BitStrings, RealVectors

CODINGS = ("real", "binary")
# Either coding tells 128 values of a parameter apart: over 25 doublings, steps of 15%. An SVM
# hardly notices less, and a converging population repeats itself, which costs nothing.
BITS = 7
STEPS = 2**BITS - 1


class Candidate(NamedTuple):
    C: float
    gamma: float
    features: Array


@dataclass(frozen=True)
class RBFCoding:
    """A representation whose genes stand for C and γ, on a log scale, and a set of features.

    Parameters
    ----------
    n_features : int
    coding : "real" or "binary"
        Numbers from 0 to 1, or Gray codes. A feature has one gene either way.
    select_features : bool
        Whether the genes choose features. Genes that choose none stand for all. The logbook's
        `mean_size` is the number of features, averaged over the population.
    C_range, gamma_range : (low, high)
    """

    n_features: int
    coding: str = "real"
    select_features: bool = False
    C_range: Sequence[float] = (2.0**-5, 2.0**20)
    gamma_range: Sequence[float] = (2.0**-20, 2.0**3)

    def __post_init__(self) -> None:
        check_number("n_features", self.n_features, 1, whole=True)
        if self.coding not in CODINGS:
            hint = suggestion(str(self.coding), CODINGS)
            raise EvomedError(f"there is no coding {self.coding!r}; {hint}")
        for name, bounds in ("C_range", self.C_range), ("gamma_range", self.gamma_range):
            if np.shape(bounds) != (2,):
                raise EvomedError(f"{name} must be two numbers, low and high, not {bounds!r}")
            check_number(f"the low end of {name}", bounds[0], 1e-15, 1e15)
            check_number(f"the high end of {name}", bounds[1], bounds[0], 1e15)

    @property
    def representation(self) -> RealVectors | BitStrings:
        mask = self.n_features * bool(self.select_features)
        return RealVectors(0, 1, 2 + mask) if self.coding == "real" else BitStrings(2 * BITS + mask)

    @property
    def parts(self) -> tuple[object, ...]:
        return (self.representation,)

    @hookimpl(tryfirst=True)
    def evomed_observe(self, run: Run) -> None:
        counts = [len(self.features_of(genes)) for genes in run.population.genes]
        run.logbook[-1]["mean_size"] = float(np.mean(counts))

    def features_of(self, genes: Array) -> Array:
        mask = genes[2:] >= 0.5 if self.coding == "real" else genes[2 * BITS :]
        return np.flatnonzero(mask) if mask.any() else np.arange(self.n_features)

    def decode(self, genes: Array) -> Candidate:
        if self.coding == "real":
            steps = np.round(genes[:2] * STEPS)
        else:
            bits = np.logical_xor.accumulate(genes[: 2 * BITS].reshape(2, BITS), axis=1)
            steps = bits @ (1 << np.arange(BITS)[::-1])
        C, gamma = (
            float(np.clip(float(f"{low * (high / low) ** (step / STEPS):.3g}"), low, high))
            for (low, high), step in zip((self.C_range, self.gamma_range), steps, strict=True)
        )
        return Candidate(C, gamma, self.features_of(genes))

    def encode(self, C: float, gamma: float) -> Array:
        """The genes nearest to these parameters, with every feature."""
        given = (C, self.C_range), (gamma, self.gamma_range)
        places = np.array([np.interp(math.log(v), np.log(ends), [0, 1]) for v, ends in given])
        if self.coding == "binary":
            steps = np.round(places * STEPS).astype(int)[:, None]
            places = ((steps ^ (steps >> 1)) >> np.arange(BITS)[::-1] & 1).ravel()
        return np.concatenate([places, np.ones(self.n_features * bool(self.select_features))])
