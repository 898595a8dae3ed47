"""Standard problems, since a recipe cannot define a fitness of its own."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from deap import benchmarks
from numpy.typing import ArrayLike

from evomed import Array, EvomedError, check_name, hookimpl
from evomed_plugins.deap_adapters.fitness import DeapFitness


@dataclass(frozen=True)
class OneMax:
    """The number of ones in a bit string, maximised."""

    accepts: ClassVar[tuple[str, ...]] = ("bits",)
    maximise: ClassVar[bool] = True

    @hookimpl
    def evomed_evaluate(self, genes: Array) -> Array:
        return np.asarray(-genes.sum(axis=1))


@dataclass(frozen=True, eq=False)
class TourLength:
    """The length of a round trip through points, along straight lines.

    Parameters
    ----------
    X : array of shape (points, coordinates)
    """

    X: ArrayLike = field(repr=False)
    accepts: ClassVar[tuple[str, ...]] = ("permutation",)

    @cached_property
    def _axes(self) -> Array:
        points = np.asarray(self.X)
        if points.ndim != 2 or points.dtype.kind not in "iuf" or not np.isfinite(points).all():
            raise EvomedError("TourLength needs X with a row of finite coordinates for each point")
        return np.ascontiguousarray(points.T, dtype=np.float64)

    @hookimpl
    def evomed_evaluate(self, genes: Array) -> Array:
        if genes.shape[1] != (points := self._axes.shape[1]):
            raise EvomedError(f"there are {points} points, but tours of length {genes.shape[1]}")
        closed = np.concatenate([genes, genes[:, :1]], axis=1, dtype=np.intp)
        squares = sum(np.diff(axis[closed]) ** 2 for axis in self._axes)
        return np.asarray(np.sqrt(squares).sum(axis=1))


def deap_benchmark(function: str, weights: Sequence[float] = (-1.0,)) -> DeapFitness:
    """One of DEAP's test functions of real vectors, such as "rastrigin" or "zdt1".

    Parameters
    ----------
    weights : one number for each objective
        A positive one maximises and a negative one minimises.
    """
    known = {
        name: each
        for name, each in inspect.getmembers(benchmarks, inspect.isfunction)
        if len(inspect.signature(each).parameters) == 1
    }
    check_name("DEAP benchmark", function, known)
    return DeapFitness(known[function], weights=weights)
