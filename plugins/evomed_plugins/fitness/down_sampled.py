"""A formula's fitness on other rows in each generation, after Hernandez and others (2019)."""

import math
from dataclasses import dataclass
from typing import Any

from evomed import Algorithm, Array, Deme, EvomedError, call, check_number, hookimpl
from evomed_plugins.fitness.formula import FormulaFitness


@dataclass(frozen=True)
class DownSampled:
    """Judge each generation, survivors included, on a new random `share` of the fitness's rows.

    They are `Lexicase`'s cases too. The first population and the finalists get all rows.
    """

    fitness: FormulaFitness
    share: float = 0.1

    def __post_init__(self) -> None:
        if not isinstance(self.fitness, FormulaFitness):
            raise EvomedError(f"DownSampled needs a formula's fitness, not {self.fitness!r}")
        check_number("DownSampled's share", self.share, 0, 1)

    @hookimpl
    def evomed_resample(self, deme: Deme) -> bool:
        count = max(1, math.ceil(self.share * len(self.fitness.data[1])))
        deme.state["sampled_rows"] = self.fitness.draw_rows(count, deme.rng)
        return True

    @hookimpl
    def evomed_evaluate(
        self, genes: Array, seeds: Array, deme: Deme | None, algorithm: Algorithm
    ) -> Any:
        given = {"genes": genes, "seeds": seeds, "limit": None, "deme": deme}
        return call(self.current(deme), "evaluate", algorithm=algorithm, **given)

    def current(self, deme: Deme | None) -> FormulaFitness:
        """The fitness on the deme's rows of this generation."""
        rows = deme.state.get("sampled_rows") if deme else None
        return self.fitness if rows is None else self.fitness.on_sample(rows)
