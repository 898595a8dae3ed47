"""DEAP's crossovers and mutations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import gp

from evomed import Algorithm, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.deap_adapters.base import Adapter, decode_all, find, innermost, reproducibly


@dataclass(frozen=True, eq=False)
class Variation(Adapter):
    """The base of adapters that change a share of the children."""

    rate: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("rate", self.rate, 0, 1)

    @property
    def accepts(self) -> tuple[str, ...] | None:
        module = getattr(innermost(find(self.function)), "__module__", None) or ""
        if module == gp.__name__:
            return ("tree",)
        return ("real", "bits", "permutation") if module.startswith("deap.tools") else None

    def vary(self, genes: Array, partners: Array | None, deme: Deme, algorithm: Algorithm) -> Array:
        """Change rows of `genes` in place, each with that row of the deme as a partner."""
        representation, function = algorithm.representation, self.bound
        rows = np.flatnonzero(deme.rng.random(len(genes)) < self.rate)
        if not len(rows):
            return genes
        arguments = [decode_all(representation, genes[rows])]
        if partners is not None:
            arguments.append(decode_all(representation, deme.population.genes[partners[rows]]))
        with reproducibly(deme):
            results = list(map(function, *arguments))
        try:
            if not all(isinstance(result, tuple) for result in results):
                raise EvomedError("it must return a tuple of individuals")
            _store([result[0] for result in results], genes, rows, representation)
        except EvomedError as error:
            name = self.name
            raise EvomedError(f"{name} made an invalid individual: {error}") from error
        return genes


def _store(children: list[Any], genes: Array, rows: Array, representation: Any) -> None:
    if getattr(representation, "encoding", None) == "tree":
        # As under DEAP's staticLimit, a child that is too large gives way to its parent.
        longest, deepest = representation.max_length, representation.max_depth
        fits = [len(tree) <= longest and tree.height < deepest for tree in children]
        children, rows = [c for c, fit in zip(children, fits, strict=True) if fit], rows[fits]
    elif hasattr(representation, "clip"):
        children = list(representation.clip(np.array(children)))
    genes[rows] = representation.encode(children) if hasattr(representation, "encode") else children


@dataclass(frozen=True, eq=False)
class DeapCrossover(Variation):
    """Cross a share `rate` of the couples with a DEAP crossover, and keep its first child."""

    @property
    def arguments(self) -> int:
        return 2

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        mothers = deme.population.genes.take(parents[:, 0], axis=0)
        return self.vary(mothers, parents[:, 1], deme, algorithm)


@dataclass(frozen=True, eq=False)
class DeapMutation(Variation):
    """Mutate a share `rate` of the children with a DEAP mutation."""

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        return self.vary(genes.copy(), None, deme, algorithm)
