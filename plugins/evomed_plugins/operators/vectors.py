"""Batch operators for vectors of numbers and bit strings.

Each has a `rate`, the share of children that it acts on. A child that is not crossed is a copy
of its first parent.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Deme, hookimpl
from evomed.batch import Array
from evomed.errors import check_number

NUMERIC = ("real", "integer", "mixed")


@dataclass(frozen=True)
class Operator:
    """The base of operators that act on a share of the children."""

    rate: float = 1.0

    def __post_init__(self) -> None:
        check_number(f"{type(self).__name__}'s rate", self.rate, 0, 1)

    def acts_on(self, count: int, deme: Deme) -> Array:
        """A mask of the children to act on."""
        return deme.rng.random(count) < self.rate


def couples(parents: Array, deme: Deme) -> tuple[Array, Array]:
    """Copies of the genes of each child's first and second parent."""
    genes = deme.population.genes
    return genes.take(parents[:, 0], axis=0), genes.take(parents[:, 1], axis=0)


def _mix(mothers: Array, fathers: Array, from_father: Array) -> Array:
    if mothers.dtype == bool:
        # Several times faster than `where`, which branches on each gene.
        return np.asarray(mothers ^ ((mothers ^ fathers) & from_father))
    return np.where(from_father, fathers, mothers)


@dataclass(frozen=True)
class PointCrossover(Operator):
    """Cut both parents at the same `points` random places, and take the pieces in turn."""

    points: int = 2
    accepts: ClassVar[tuple[str, ...]] = ("bits", *NUMERIC)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("points", self.points, 1, whole=True)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme) -> Array:
        mothers, fathers = couples(parents, deme)
        count, length = mothers.shape
        cuts = np.empty((0, count), dtype=np.int32)
        for free in range(length - 1, max(0, length - 1 - self.points), -1):
            cut = np.asarray(deme.rng.integers(1, free, count, np.int32, endpoint=True))
            for taken in np.sort(cuts, axis=0):
                cut += cut >= taken
            cuts = np.vstack([cuts, cut])
        from_father = np.zeros(mothers.shape, dtype=bool)
        for cut in np.where(self.acts_on(count, deme), cuts, length):
            from_father ^= np.arange(length, dtype=np.int32) >= cut[:, None]
        return _mix(mothers, fathers, from_father)


@dataclass(frozen=True)
class UniformCrossover(Operator):
    """Take each gene from either parent, with equal chance."""

    accepts: ClassVar[tuple[str, ...]] = ("bits", *NUMERIC)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme) -> Array:
        mothers, fathers = couples(parents, deme)
        from_father = deme.rng.integers(2, size=mothers.shape, dtype=bool)
        return _mix(mothers, fathers, from_father & self.acts_on(len(parents), deme)[:, None])


@dataclass(frozen=True)
class ArithmeticCrossover(Operator):
    """Take a random point on the line between the parents.

    The line reaches past each of them by `extension` times their distance.
    """

    extension: float = 0.0
    accepts: ClassVar[tuple[str, ...]] = ("real", "integer")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("extension", self.extension, 0, 10)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        mothers, fathers = couples(parents, deme)
        weights = deme.rng.uniform(-self.extension, 1 + self.extension, len(parents))
        weights *= self.acts_on(len(parents), deme)
        children = mothers + weights[:, None] * (fathers - mothers)
        return np.asarray(algorithm.representation.clip(children))


@dataclass(frozen=True)
class GeneMutation(Operator):
    """The base of mutations that hit each gene of a mutated child independently."""

    gene_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gene_rate is not None:
            check_number("gene_rate", self.gene_rate, 0, 1)

    def hits(self, genes: Array, deme: Deme) -> tuple[Array, Array]:
        """The rows and columns of the genes to change."""
        rows, length = np.flatnonzero(self.acts_on(len(genes), deme)), genes.shape[1]
        chance = 1 / length if self.gene_rate is None else self.gene_rate
        # Drawing the number of hits, and then their places, spares a draw for every gene.
        total = len(rows) * length
        places = deme.rng.choice(total, deme.rng.binomial(total, chance), replace=False)
        return rows[places // length], places % length


@dataclass(frozen=True)
class BitFlip(GeneMutation):
    """Flip each bit of a mutated child with the chance `gene_rate`; by default 1 ÷ length."""

    accepts: ClassVar[tuple[str, ...]] = ("bits",)

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme) -> Array:
        mutants = genes.copy()
        mutants[self.hits(genes, deme)] ^= True
        return mutants


@dataclass(frozen=True)
class GaussianMutation(GeneMutation):
    """Add noise to each gene of a mutated child with the chance `gene_rate`; by default 1 ÷ length.

    The noise has a standard deviation of `scale` times the distance between the gene's bounds
    or, if it has none, the width of its initial range.
    """

    scale: float = 0.1
    accepts: ClassVar[tuple[str, ...]] = NUMERIC

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("scale", self.scale, 0, 10)

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        rows, columns = self.hits(genes, deme)
        space = algorithm.representation
        noise = self.scale * space.spans[columns] * deme.rng.standard_normal(len(rows))
        mutants = genes.copy()
        mutants[rows, columns] = space.move(genes[rows, columns], noise, columns, deme.rng)
        return mutants
