"""Remembering good formulas that the population has left behind."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Batch, Run, check_number, hookimpl
from evomed_plugins.genes import first_rows
from evomed_plugins.representations.formulas.conversion import input_numbers


@dataclass(frozen=True)
class InputArchive:
    """Keep the best formula seen for each combination of inputs and length, up to `size` of them.

    They are the batch `result.state["archive"]`, best first.
    """

    size: int = 50
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("InputArchive's size", self.size, 1, whole=True)

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        known = Batch.concat([run.state.get("archive", Batch()), run.best, run.population])
        ranked = known.order()
        trees, genes = run.algorithm.representation, known.genes
        keys = np.column_stack([np.sort(input_numbers(trees, genes)), trees.sizes(genes)])[ranked]
        run.state["archive"] = known.take(ranked[np.sort(first_rows(keys))[: self.size]])


@dataclass(frozen=True)
class SizeArchive:
    """Keep each tree that is better than all smaller ones, in the batch `result.state["front"]`.

    Parameters
    ----------
    exact : float, optional
        A cost that counts as a perfect fit. The run then stops, once `patience` generations
        have found no smaller tree that is as good.
    """

    exact: float = -np.inf
    patience: int = 20
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("SizeArchive's patience", self.patience, 0, whole=True)

    @hookimpl
    def evomed_observe(self, run: Run) -> str | None:
        parts = run.state.get("front", Batch()), run.best, run.population
        known = Batch.concat(each.only("genes", "cost", "violation") for each in parts)
        sizes = run.algorithm.representation.sizes(known.genes)
        cost = np.maximum(known.penalised_cost[:, 0], self.exact)
        order = np.lexsort((cost, sizes))
        least = np.minimum.accumulate(cost[order])
        kept = order[np.append(True, least[1:] < least[:-1])]
        run.state["front"] = known.take(kept)
        if least[-1] > self.exact or known.violation[kept[-1]]:
            return None
        since, size = run.state.get("exact_since", (0, np.inf))
        if sizes[kept[-1]] < size:
            since, _ = run.state["exact_since"] = [run.generation, int(sizes[kept[-1]])]
        return "exact fit" if run.generation - since >= self.patience else None
