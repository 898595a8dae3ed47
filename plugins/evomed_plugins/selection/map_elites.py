"""An archive of the best individual in each cell of a grid, after Mouret and Clune (2015)."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from evomed import Algorithm, Array, Batch, Brood, Deme, EvomedError, Run, hookimpl
from evomed_plugins.genes import first_rows


@dataclass(frozen=True, eq=False)
class MapElites:
    """MAP-Elites: the population is the best individual of each cell of a grid over features.

    `population_size` is the children of a generation. It needs no parent selection. The whole
    map is the batch `result.state["elites"]`, whose column "cell" has each feature's bin.

    Parameters
    ----------
    features : str, list of int, or callable
        A column that the fitness returns, the positions of genes or of `Mixed` variables, or a
        function of a batch. An individual with a NaN feature has no place.
    low, high, bins : one value, or one for each feature
        The grid. Features beyond it count as on its edge.
    """

    features: str | Sequence[int] | Callable[[Batch], ArrayLike] = "features"
    low: float | Sequence[float] = 0.0
    high: float | Sequence[float] = 1.0
    bins: int | Sequence[int] = 10
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        with suppress(TypeError, ValueError):
            low, high, bins = np.broadcast_arrays(self.low, self.high, self.bins)
            if (
                bins.dtype.kind == "i"
                and ((bins > 0) & (low < high) & np.isfinite(high - low)).all()
            ):
                return
        raise EvomedError(
            "MapElites needs whole bins of at least 1 and finite low below high, each as one "
            "number or one for each feature"
        )

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        return max(0, deme.size - brood.born)

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Batch:
        # Kept apart from the population, where immigrants take the places of the worst.
        archive = deme.state.get("elites", Batch())
        others = Batch() if deme.population is archive else deme.population
        elites = deme.state["elites"] = self._elites([archive, others, *brood.batches], algorithm)
        deme.log["cells"] = len(elites)
        return elites if len(elites) else brood.children()

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        if run.stop_reason and len(run.population):
            archives = [deme.state.get("elites", Batch()) for deme in run.demes]
            run.state["elites"] = self._elites([*archives, run.population], run.algorithm)

    def _elites(self, batches: list[Batch], algorithm: Algorithm) -> Batch:
        everyone = Batch.concat(batches)
        if callable(self.features):
            found = self.features(everyone)
        elif isinstance(self.features, str):
            found = everyone[self.features]
        else:
            values = getattr(algorithm.representation, "values", np.asarray)(everyone.genes)
            try:
                found = values[:, list(self.features)]
            except (IndexError, TypeError) as error:
                raise EvomedError(f"{self.features!r} are not positions of genes") from error
        features: Array = np.asarray(found, float).reshape(len(everyone), -1)
        if {np.size(each) for each in (self.low, self.high, self.bins)} - {1, features.shape[1]}:
            raise EvomedError(f"low, high and bins must each be 1 or {features.shape[1]} numbers")
        order = everyone.order()
        order = order[~np.isnan(features[order]).any(axis=1)]
        scaled = (features[order] - self.low) / np.subtract(self.high, self.low) * self.bins
        cells = np.clip(scaled, 0, np.subtract(self.bins, 1)).astype(np.int64)
        firsts = first_rows(cells)
        return everyone.take(order[firsts]).replace(cell=cells[firsts])
