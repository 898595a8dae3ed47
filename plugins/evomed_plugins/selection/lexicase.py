"""Lexicase selection, after Spector (2012), with the ε of La Cava, Spector and Danai (2016)."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Array, Batch, Deme, check_number, hookimpl
from evomed.roles import walk
from evomed_plugins.engine.compilation import kernel
from evomed_plugins.engine.random_streams import below
from evomed_plugins.genes import first_rows
from evomed_plugins.selection.parents import Tournament

# A choice is settled long before this many cases, so more would only take memory.
MAX_CASES = 2000


@dataclass(frozen=True)
class Lexicase:
    """Choose each parent by keeping the best on one case after another, in a random order.

    The cases are the fitness's column "cases", its several values, or a formula's rows of data.
    Individuals with the same errors count as one.

    Parameters
    ----------
    epsilon : bool
        Whether an error within the case's median absolute deviation of the best is as good.
        Turn it off for errors that take few values.
    down_sample : float
        The share of the cases that is drawn for each batch of parents. `DownSampled` spares
        the evaluation of the others too.
    """

    epsilon: bool = True
    down_sample: float = 1.0
    reads_cases: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("down_sample", self.down_sample, 0, 1)

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme, algorithm: Algorithm) -> Array:
        rng, rows = deme.rng, np.flatnonzero(deme.population.violation == 0)
        if not len(rows):
            return Tournament().evomed_select(count, n_parents, deme)
        errors = np.asarray(self._errors(deme.population.take(rows), deme, algorithm), float)
        shuffled = rng.permutation(len(rows))
        distinct = shuffled[first_rows(errors[shuffled])]
        by_case = np.ascontiguousarray(errors[distinct].T)
        with np.errstate(invalid="ignore"):
            deviations = np.abs(by_case - np.median(by_case, axis=1, keepdims=True))
            margins = np.nan_to_num(np.median(deviations, axis=1)) * self.epsilon
        chosen, stream = np.empty(count * n_parents, np.int64), rng.bit_generator.random_raw(1)
        _choose(chosen, by_case, margins, stream, np.arange(len(by_case)), np.arange(len(distinct)))
        return rows[distinct[chosen]].reshape(count, n_parents)

    def _errors(self, individuals: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        def wanted(cases: int) -> int:
            return min(MAX_CASES, max(1, math.ceil(self.down_sample * cases)))

        held: list[Any] = [] if "cases" in individuals else [*walk(algorithm.owners["evaluate"])]
        for plugin in held:
            fitness = plugin.current(deme) if hasattr(plugin, "current") else plugin
            if hasattr(fitness, "case_errors"):
                sample = fitness.on_sample(
                    fitness.draw_rows(wanted(len(fitness.data[1])), deme.rng)
                )
                return np.asarray(sample.cases(algorithm.representation, individuals.genes))
        errors = individuals["cases"]
        return errors[:, deme.rng.permutation(errors.shape[1])[: wanted(errors.shape[1])]]


@kernel
def _choose(
    chosen: Array, errors: Array, margins: Array, stream: Array, cases: Array, pool: Array
) -> None:
    for place in range(len(chosen)):
        left = len(pool)
        for candidate in range(left):
            pool[candidate] = candidate
        for turn in range(len(cases)):
            if left == 1:
                break
            drawn = turn + below(stream, len(cases) - turn)
            case = cases[drawn]
            cases[drawn], cases[turn] = cases[turn], case
            best, kept = np.inf, 0
            for candidate in range(left):
                best = min(best, errors[case, pool[candidate]])
            for candidate in range(left):
                pool[kept] = pool[candidate]
                kept += errors[case, pool[candidate]] <= best + margins[case]
            left = kept
        chosen[place] = pool[below(stream, left)]
