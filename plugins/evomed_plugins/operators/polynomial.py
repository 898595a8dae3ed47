"""The bounded operators of NSGA-II, after Deb and Agrawal (1995) and Deb and Goyal (1996)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Deme, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.operators.vectors import NUMERIC, GeneMutation, Operator, couples


@dataclass(frozen=True)
class SimulatedBinaryCrossover(Operator):
    """SBX: draw each crossed gene near that of either parent, on the scale of their distance.

    Parameters
    ----------
    eta : float
        The distribution index. A larger one keeps children nearer to their parents.
    gene_rate : float
        The share of genes that are crossed. A choice of `Mixed` is taken from either parent.
    """

    eta: float = 15.0
    gene_rate: float = 0.5
    accepts: ClassVar[tuple[str, ...]] = NUMERIC

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("eta", self.eta, 0, 1e6)
        check_number("gene_rate", self.gene_rate, 0, 1)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        space, (mothers, fathers) = algorithm.representation, couples(parents, deme)
        crossed = (deme.rng.random(mothers.shape) < self.gene_rate) & (mothers != fathers)
        places = np.flatnonzero(crossed & self.acts_on(len(parents), deme)[:, None])
        first, second = mothers.take(places), fathers.take(places)
        columns = places % mothers.shape[1]
        side, chance = deme.rng.random((2, len(places)))
        near = np.where(side < 0.5, first, second)
        outwards = near - (first + second) / 2
        room = space.bounds[(outwards > 0).astype(np.intp), columns] - near
        # The distribution is cut off at the bound, so that no child piles up there.
        with np.errstate(all="ignore"):
            chance *= 2 - (1 + np.abs(room / outwards)) ** -(self.eta + 1)
        spread = np.where(chance <= 1, chance, 1 / (2 - chance)) ** (1 / (self.eta + 1))
        if hasattr(space, "is_choice"):
            spread[space.is_choice[columns]] = 1
        children = mothers.astype(np.float64)
        children.put(places, np.where(outwards != 0, near + (spread - 1) * outwards, near))
        return np.asarray(space.clip(children))


@dataclass(frozen=True)
class PolynomialMutation(GeneMutation):
    """Move each gene of a mutated child with the chance `gene_rate`; by default 1 ÷ length.

    Steps stay within the bounds, and a larger distribution index `eta` makes them shorter.
    """

    eta: float = 20.0
    accepts: ClassVar[tuple[str, ...]] = NUMERIC

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("eta", self.eta, 0, 1e6)

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        space, (rows, columns) = algorithm.representation, self.hits(genes, deme)
        old, spans = genes[rows, columns], space.spans[columns]
        side, chance = deme.rng.random((2, len(rows)))
        room = space.bounds[(side < 0.5).astype(np.intp), columns] - old
        with np.errstate(all="ignore"):
            cut_off = (1 - np.fmin(np.abs(room) / spans, 1)) ** (self.eta + 1)
        lengths = spans * (1 - (chance + (1 - chance) * cut_off) ** (1 / (self.eta + 1)))
        mutants = genes.copy()
        mutants[rows, columns] = space.move(
            old, np.where(side < 0.5, lengths, -lengths), columns, deme.rng
        )
        return mutants
