"""Algebraic simplification as a step of evolution."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Deme, EvomedError, call, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.expressions.simplification import simplify
from evomed_plugins.representations.formulas.conversion import to_expression, to_tree


@dataclass(frozen=True)
class Simplification:
    """Rewrite a share of the children as shorter formulas with the same values.

    A child stays as it is if its shorter form does not fit the primitive set or the caps.

    Parameters
    ----------
    mutation : plugin, optional
        Applied first, since a run has only one owner of `mutate`.
    rate : float
        This works tree by tree in Python, so a small share keeps a cheap fitness fast.
    """

    mutation: Any = None
    rate: float = 0.05
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    def __post_init__(self) -> None:
        check_number("Simplification's rate", self.rate, 0, 1)
        if self.mutation is not None and not hasattr(self.mutation, "evomed_mutate"):
            raise EvomedError(f"Simplification takes a mutation plugin, not {self.mutation!r}")

    @hookimpl
    def evomed_mutate(
        self, genes: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        if self.mutation is not None:
            given = {"columns": columns, "deme": deme, "algorithm": algorithm}
            genes = call(self.mutation, "mutate", genes=genes, **given)
        trees, genes = algorithm.representation, genes.copy()
        for row in np.flatnonzero(deme.rng.random(len(genes)) < self.rate):
            shorter = simplify(to_expression(trees, genes[row]))
            with suppress(EvomedError):
                if len(tree := to_tree(trees, shorter)) < genes["size"][row, 0]:
                    genes[row] = trees.encode([tree])[0]
        return genes
