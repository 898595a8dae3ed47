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
