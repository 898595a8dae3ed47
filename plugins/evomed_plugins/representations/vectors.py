"""Representations of a fixed length: real vectors, bit strings and permutations."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Any, ClassVar

import numpy as np

from evomed import Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number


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
class RealVectors(Vectors):
    """Real numbers within bounds. Operators' results are clipped to them.

    Parameters
    ----------
    low, high : float, or one for each gene
    length : int, optional
        Needed only if both bounds are single numbers.
    """

    low: float | Sequence[float]
    high: float | Sequence[float]
    length: int | None = None
    encoding: ClassVar[str] = "real"
    dtype: ClassVar[type] = np.float64
    rule: ClassVar[str] = "numbers within the bounds"

    def __post_init__(self) -> None:
        if self.length is None:
            listed = (b for b in (self.low, self.high) if isinstance(b, Sequence | np.ndarray))
            object.__setattr__(self, "length", next(map(len, listed), None))
        super().__post_init__()
        low, high = self.bounds
        if not (np.isfinite(self.bounds).all() and (low <= high).all()):
            raise EvomedError("RealVectors needs finite bounds, with low at most high")

    @cached_property
    def bounds(self) -> Array:
        """The lows and the highs, of shape (2, length)."""
        bounds = np.empty((2, self.length or 0))
        try:
            bounds[0], bounds[1] = self.low, self.high
        except (TypeError, ValueError) as error:
            raise EvomedError(f"low and high must each be 1 or {self.length} numbers") from error
        return bounds

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        low, high = self.bounds
        return deme.rng.uniform(low, high, size=(count, len(low)))

    def valid(self, genes: Array) -> Array:
        return np.asarray((self.clip(genes) == genes).all(axis=1))

    def clip(self, genes: Array) -> Array:
        return np.asarray(np.clip(genes, self.bounds[0], self.bounds[1]))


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
