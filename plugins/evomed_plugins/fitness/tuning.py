"""Local search on the numbers in a tree, under any fitness."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Batch, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number

# The trials for one number, in steps. After a trial wins, the step becomes half its distance.
TRIALS = np.array([sign * 2.0**-halvings for halvings in range(-1, 4) for sign in (1, -1)])
AFTER_FAILURE = 1 / 16


@dataclass(frozen=True)
class ConstantTuning:
    """Improve each tree's constants and weights, one at a time, and pass the better tree on.

    It needs no gradient, so it also places thresholds. A tuned tree counts as one evaluation,
    though it takes 10 × `sweeps` more of the fitness for each of its numbers.

    Parameters
    ----------
    fitness : plugin
    sweeps : int
        How often each number is visited.
    rate : float
        The share of individuals that is tuned.
    step : float
        The first step, as a share of the number or of 1, whichever is larger.
    """

    fitness: Any
    sweeps: int = 3
    rate: float = 1.0
    step: float = 0.5
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not hasattr(self.fitness, "evomed_evaluate"):
            raise EvomedError(f"ConstantTuning needs a fitness plugin, not {self.fitness!r}")
        check_number("ConstantTuning's sweeps", self.sweeps, 1, whole=True)
        check_number("ConstantTuning's rate", self.rate, 0, 1)
        check_number("ConstantTuning's step", self.step, 1e-12, 1e12)

    @hookimpl
    def evomed_evaluate(self, genes: Array, seeds: Array, algorithm: Algorithm) -> Batch:
        def judge(some: Array, their_seeds: Array) -> Batch:
            return algorithm.evaluate(some, their_seeds, fitness=self.fitness)

        best = {name: column.copy() for name, column in judge(genes, seeds).columns.items()}
        tuned = best["genes"]
        is_number = algorithm.representation.grammar.symbols["tunable"][tuned["symbol"]]
        is_number &= (tuned["size"] > 0) & (seeds % 2**32 < self.rate * 2**32)[:, None]
        turns = is_number.cumsum(axis=1) * is_number
        steps = self.step * np.maximum(np.abs(tuned["value"]), 1)
        for turn in list(range(1, turns.max(initial=0) + 1)) * self.sweeps:
            rows, places = np.nonzero(turns == turn)
            trials = tuned[rows].repeat(len(TRIALS), axis=0)
            moves = np.outer(steps[rows, places], TRIALS).ravel()
            trials["value"][np.arange(len(trials)), places.repeat(len(TRIALS))] += moves
            tried = judge(trials, seeds[rows].repeat(len(TRIALS)))
            so_far = Batch(**best).only("cost", "violation").take(rows)
            cost, to_beat = np.split(
                Batch.concat([tried, so_far]).penalised_cost[:, 0], [len(tried)]
            )
            leaders = cost.reshape(len(rows), -1).argmin(axis=1)
            leaders += len(TRIALS) * np.arange(len(rows))
            won = cost[leaders] < to_beat
            for name, column in best.items():
                column[rows[won]] = tried[name][leaders[won]]
            shrunk = steps[rows, places] * AFTER_FAILURE
            steps[rows, places] = np.where(won, np.abs(moves[leaders]) / 2, shrunk)
        return Batch(**best)
