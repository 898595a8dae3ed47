"""Representations of a fixed length: reals, integers, bit strings and permutations."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Any, ClassVar

import numpy as np

from evomed import Array, Deme, EvomedError, check_number, hookimpl

# Operators compute in float64, which tells whole numbers apart up to here.
MAX_WHOLE = 2**53 - 1


class Vectors(ABC):
    """Genes are one row of numbers an individual. DEAP's operators see them as a list."""

    length: Any
    dtype: ClassVar[type]
    rule: ClassVar[str]

    def __post_init__(self) -> None:
        check_number(f"{type(self).__name__}' length", self.length, 1, whole=True)

    @abstractmethod
    def valid(self, genes: Array) -> Array:
        """Which rows of numbers follow the rule."""

    def clip(self, genes: Array) -> Array:
        """The genes within their bounds, if they have any."""
        return genes

    def decode(self, genes: Array) -> list[Any]:
        """One row of genes as a list."""
        return self.decode_all(genes[None])[0]

    def decode_all(self, genes: Array) -> list[list[Any]]:
        return list((genes.view(np.uint8) if genes.dtype == bool else genes).tolist())

    def encode(self, individuals: Iterable[Sequence[float]], clip: bool = False) -> Array:
        """Genes for sequences of numbers. Refuses one that breaks the rule, after any `clip`."""
        listed = list(individuals)
        wanted = f"each individual must be {self.length} {self.rule}"
        try:
            numbers = self._pack(listed).reshape(len(listed), self.length)
        except (TypeError, struct.error) as error:
            raise EvomedError(f"{wanted}, not {listed!r:.80}") from error
        numbers = self.clip(numbers) if clip else numbers
        if not (valid := self.valid(numbers)).all():
            raise EvomedError(f"{wanted}, not {listed[valid.argmin()]!r:.80}")
        return numbers.astype(self.dtype)

    def _pack(self, listed: list[Any]) -> Array:
        # Several times faster than numpy's conversion of lists.
        return np.frombuffer(b"".join(starmap(struct.Struct(f"{self.length}d").pack, listed)))


@dataclass(frozen=True, eq=False)
class Bounded(Vectors):
    """Numbers within bounds, to which operators' results are clipped."""

    low: float | Sequence[float]
    high: float | Sequence[float]
    length: int | None = None
    initial: Sequence[float | Sequence[float]] | None = None

    def __post_init__(self) -> None:
        name = type(self).__name__
        if self.initial is not None and not (np.iterable(self.initial) and len(self.initial) == 2):
            raise EvomedError(f"initial must be (low, high), not {self.initial!r}")
        if self.length is None:
            ends = self.low, self.high, *(() if self.initial is None else self.initial)
            listed = (end for end in ends if isinstance(end, Sequence | np.ndarray))
            object.__setattr__(self, "length", next(map(len, listed), None))
        super().__post_init__()
        if not np.isfinite(self.start).all() or not (self.bounds[0] <= self.bounds[1]).all():
            raise EvomedError(
                f"{name} needs finite bounds or a finite initial range, with low at most high"
            )
        if not (self.start[0] <= self.start[1]).all() or not self.valid(self.start).all():
            raise EvomedError(f"{name} must start from a range of {self.rule}")

    @cached_property
    def bounds(self) -> Array:
        """The lows and the highs, of shape (2, length)."""
        return self._range(self.low, self.high)

    @cached_property
    def start(self) -> Array:
        """The same for the first population."""
        return self.bounds if self.initial is None else self._range(*self.initial)

    @cached_property
    def spans(self) -> Array:
        """The scale of each gene: the width of its bounds or, if it has none, of its start."""
        widths = self.bounds[1] - self.bounds[0]
        return np.asarray(np.where(np.isfinite(widths), widths, self.start[1] - self.start[0]))

    def _range(self, low: Any, high: Any) -> Array:
        ends = np.empty((2, self.length or 0))
        try:
            ends[0], ends[1] = low, high
        except (TypeError, ValueError, OverflowError) as error:
            raise EvomedError(f"low and high must each be 1 or {self.length} numbers") from error
        return ends

    def valid(self, genes: Array) -> Array:
        return np.asarray((self.clip(genes) == genes).all(axis=1))

    def clip(self, genes: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(genes, self.bounds[0]), self.bounds[1]))

    def move(self, old: Array, steps: Array, columns: Array, rng: np.random.Generator) -> Array:
        """Single genes, from these columns, after a mutation's steps."""
        return np.asarray(np.clip(old + steps, *self.bounds[:, columns]))


@dataclass(frozen=True, eq=False)
class RealVectors(Bounded):
    """Real numbers within bounds. Operators' results are clipped to them.

    Parameters
    ----------
    low, high : float, or one for each gene
    length : int, optional
        Needed only if all bounds are single numbers.
    initial : (low, high), optional
        The range of the first population. With it, the bounds may be infinite.
    """

    encoding: ClassVar[str] = "real"
    dtype: ClassVar[type] = np.float64
    rule: ClassVar[str] = "numbers within the bounds"

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        low, high = self.start
        return deme.rng.uniform(low, high, size=(count, len(low)))


@dataclass(frozen=True, eq=False)
class Integers(Bounded):
    """Whole numbers from `low` to `high`, both included. The settings are `RealVectors`'.

    Operators' results are rounded, and a mutation moves a gene by at least 1. Genes stay within
    ±(2⁵³ − 1), with infinite bounds too.
    """

    encoding: ClassVar[str] = "integer"
    dtype: ClassVar[type] = np.int64
    rule: ClassVar[str] = "whole numbers within the bounds"

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        low, high = self.start.astype(np.int64)
        return deme.rng.integers(low, high, (count, len(low)), endpoint=True)

    def _range(self, low: Any, high: Any) -> Array:
        ends = super()._range(low, high)
        finite = ends[np.isfinite(ends)]
        if (np.abs(finite) > MAX_WHOLE).any() or (finite % 1).any():
            raise EvomedError(
                f"Integers needs a range of whole numbers within ±{MAX_WHOLE:,}, not "
                f"{low!r:.40} to {high!r:.40}; for a longer number use several genes"
            )
        return ends

    @cached_property
    def _limits(self) -> Array:
        return np.asarray(np.clip(self.bounds, -MAX_WHOLE, MAX_WHOLE))

    def clip(self, genes: Array) -> Array:
        low, high = self._limits
        return np.asarray(np.rint(np.minimum(np.maximum(genes, low), high)), np.int64)

    def move(self, old: Array, steps: Array, columns: Array, rng: np.random.Generator) -> Array:
        return whole_move(old, steps, *self._limits[:, columns])


def whole_move(old: Array, steps: Array, low: Array, high: Array) -> Array:
    """Whole numbers after steps of at least 1. One that lies on a bound steps away from it."""
    signs = np.where(old <= low, 1, np.where(old >= high, -1, np.copysign(1, steps)))
    return np.asarray(np.clip(old + signs * np.maximum(np.rint(np.abs(steps)), 1), low, high))


@dataclass(frozen=True)
class BitStrings(Vectors):
    """Strings of bits. The genes are Boolean, so that a row can serve as a mask."""

    length: int
    encoding: ClassVar[str] = "bits"
    dtype: ClassVar[type] = np.bool_
    rule: ClassVar[str] = "zeros and ones"

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        return deme.rng.integers(2, size=(count, self.length), dtype=bool)

    def valid(self, genes: Array) -> Array:
        return np.asarray(((genes == 0) | (genes == 1)).all(axis=1))

    def _pack(self, listed: list[Any]) -> Array:
        # Faster again for lists of whole numbers, which is what DEAP's operators return.
        with suppress(TypeError, ValueError):
            if all(type(bits) is list and len(bits) == self.length for bits in listed):
                return np.frombuffer(b"".join(map(bytearray, listed)), np.uint8)
        return super()._pack(listed)


@dataclass(frozen=True)
class Permutations(Vectors):
    """Orders of the numbers from 0 to `length` − 1."""

    length: int
    encoding: ClassVar[str] = "permutation"
    dtype: ClassVar[type] = np.int32
    rule: ClassVar[str] = "different whole numbers, counted from 0"

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        ordered = np.tile(np.arange(self.length, dtype=np.int32), (count, 1))
        return deme.rng.permuted(ordered, axis=1)

    def valid(self, genes: Array) -> Array:
        return np.asarray((np.sort(genes, axis=1) == np.arange(self.length)).all(axis=1))
