"""DEAP's crossovers and mutations."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from deap import gp

from evomed import Algorithm, Array, Deme, EvomedError, check_number, hookimpl
from evomed_plugins.deap_adapters.base import Adapter, decode_all, find, innermost, reproducibly
from evomed_plugins.deap_adapters.individuals import DeapIndividuals
from evomed_plugins.representations.vectors import Vectors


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
            return "tree", "object"
        sequences = "real", "integer", "bits", "permutation", "object"
        return sequences if module.startswith("deap.tools") else None

    def apply(self, deme: Deme, algorithm: Algorithm, *genes: Array) -> list[tuple[Any, ...]]:
        """Call the function for each row, with one argument from each array."""
        arguments = [decode_all(algorithm.representation, each) for each in genes]
        with reproducibly(deme):
            results = list(map(self.bound, *arguments))
        # An operator that only works in place need return nothing.
        given = zip(results, zip(*arguments, strict=True), strict=True)
        results = [changed if result is None else result for result, changed in given]
        if not all(type(r) in (tuple, list) and len(r) == len(genes) for r in results):
            raise EvomedError(f"{self.name} must return a tuple of {len(genes)} individuals")
        return results

    def store(self, children: list[Any], genes: Array, rows: Array, representation: Any) -> Array:
        """Write the children into those rows of the genes."""
        if not children:
            return genes
        if getattr(representation, "encoding", None) == "tree":
            # As under DEAP's staticLimit, a child that is too large gives way to its parent.
            fits = [_fits(tree, representation) for tree in children]
            children, rows = list(compress(children, fits)), rows[fits]
        try:
            if isinstance(representation, Vectors):
                genes[rows] = representation.encode(children, clip=True)
            elif isinstance(representation, DeapIndividuals):
                genes[rows] = representation.unevaluated(children)
            else:
                genes[rows] = getattr(representation, "encode", np.array)(children)
        except ValueError as error:
            raise EvomedError(f"{self.name} made an invalid individual: {error}") from error
        return genes


def _fits(tree: gp.PrimitiveTree, trees: Any) -> bool:
    # No tree has more levels than nodes, and counting the nodes is much the quicker.
    return len(tree) <= trees.max_length and bool(
        len(tree) <= trees.max_depth or tree.height < trees.max_depth
    )


@dataclass(frozen=True, eq=False)
class DeapCrossover(Variation):
    """Cross a share `rate` of the couples with a DEAP crossover.

    Its second child is used if the next row has the same parents the other way round.
    """

    @property
    def arguments(self) -> int:
        return 2

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        genes = deme.population.genes
        is_twin = np.zeros(len(parents) + 1, dtype=bool)
        is_twin[1:-1:2] = (parents[1::2] == parents[:-1:2, ::-1]).all(axis=1)
        rows = np.flatnonzero((deme.rng.random(len(parents)) < self.rate) & ~is_twin[:-1])
        results = self.apply(deme, algorithm, genes[parents[rows, 0]], genes[parents[rows, 1]])
        has_twin = is_twin[rows + 1]
        children = [first for first, _ in results]
        children += [second for _, second in compress(results, has_twin.tolist())]
        rows = np.concatenate([rows, rows[has_twin] + 1])
        return self.store(children, genes[parents[:, 0]], rows, algorithm.representation)


@dataclass(frozen=True, eq=False)
class DeapMutation(Variation):
    """Mutate a share `rate` of the children with a DEAP mutation."""

    def eligible(self, genes: Array) -> Array | bool:
        return True

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        rows = np.flatnonzero((deme.rng.random(len(genes)) < self.rate) & self.eligible(genes))
        mutants = [mutant for (mutant,) in self.apply(deme, algorithm, genes[rows])]
        return self.store(mutants, genes.copy(), rows, algorithm.representation)
