"""Local search on the numbers in a tree, under any fitness."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Batch, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_name, check_number
from evomed.roles import name_of
from evomed_plugins.fitness.least_squares import LeastSquares

# The trials for one number, in steps. After a trial wins, the step becomes half its distance.
TRIALS = np.array([sign * 2.0**-halvings for halvings in range(-1, 4) for sign in (1, -1)])
AFTER_FAILURE = 1 / 16


METHODS = ("pattern", "lm")
FIRST_STEPS = 4
# A tree is promising if its cost is within this share of one that would survive.
PROMISING = 0.3
# The engine's cost of a scaled tree is uncertain by this share of the target's variance.
ROUNDING = 1e-6


@dataclass(frozen=True)
class ConstantTuning:
    """Improve each tree's constants and weights, and pass the better tree on.

    A tuned tree counts as one evaluation.

    Parameters
    ----------
    fitness : plugin
    sweeps : int
        For "pattern": how often each number is visited, with ten evaluations each time.
    rate : float
        The share of individuals that is tuned.
    step : float
        For "pattern": the first step, as a share of the number or of 1, whichever is larger.
    method : {"pattern", "lm"}
        Pattern search moves one number at a time. It takes any fitness and needs no gradient,
        so it also places thresholds. Levenberg-Marquardt moves all at once and is far quicker,
        for the squared errors and `LogLoss`. It fits a tree on 64 rows first, and on all rows,
        or 10,000 of them, only if it then has a chance against the population's trees of its size.
    iterations : int
        For "lm": the most steps of that second fit.
    strict : bool
        For "lm": discard a tree in which a divisor, or the argument of a logarithm, root or power,
        is zero or changes sign, among the rows or just beyond them. A root may be of zero, and a
        lone input that divides may change sign. Also discard a sine, cosine or tangent that holds
        another, or a two-valued input.
    """

    fitness: Any
    sweeps: int = 3
    rate: float = 1.0
    step: float = 0.5
    method: str = "pattern"
    iterations: int = 6
    strict: bool = False
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not hasattr(self.fitness, "evomed_evaluate"):
            raise EvomedError(f"ConstantTuning needs a fitness plugin, not {self.fitness!r}")
        check_number("ConstantTuning's sweeps", self.sweeps, 1, whole=True)
        check_number("ConstantTuning's rate", self.rate, 0, 1)
        check_number("ConstantTuning's step", self.step, 1e-12, 1e12)
        check_number("ConstantTuning's iterations", self.iterations, 1, 10_000, whole=True)
        check_name("method", self.method, METHODS)
        if self.strict and self.method != "lm":
            raise EvomedError('ConstantTuning can be strict only with method="lm"')
        # A subclass with a cost of its own has another loss than the one that would be fitted.
        costed = next((kind for kind in type(self.fitness).__mro__ if "cost" in vars(kind)), object)
        if self.method == "lm" and "least_squares" not in vars(costed):
            raise EvomedError(
                f'method="lm" fits squared errors and LogLoss, not {name_of(self.fitness)}; '
                'use method="pattern"'
            )

    @hookimpl
    def evomed_evaluate(
        self, genes: Array, seeds: Array, deme: Deme | None, algorithm: Algorithm
    ) -> Batch:
        chosen = seeds % 2**32 < self.rate * 2**32
        if self.method == "lm":
            # `copy` would go field by field.
            return self._fit(
                genes.take(np.arange(len(genes)), axis=0), seeds, chosen, deme, algorithm
            )
        return self._search(genes, seeds, chosen, algorithm)

    def _fit(
        self, genes: Array, seeds: Array, chosen: Array, deme: Deme | None, algorithm: Algorithm
    ) -> Batch:
        trees, rows = algorithm.representation, self.fitness.least_squares

        def fit(rows: LeastSquares, which: Array, steps: int) -> Array:
            some = genes.compress(which, axis=0)
            losses = rows.fit(trees, some, steps, self.strict, algorithm.n_jobs)
            genes["value"][which] = some["value"]
            return np.asarray(self.fitness.adjust(losses, some, trees))

        first = fit(rows.first, chosen, FIRST_STEPS)
        judged = algorithm.evaluate(genes, seeds, fitness=self.fitness)
        cost = judged.cost[:, 0].copy()
        promising = cost < _costs_to_beat(genes, deme, trees) + ROUNDING * rows.unit
        if self.strict:
            refused = np.flatnonzero(chosen)[first == np.inf]
            cost[refused], promising[refused] = np.inf, False
            if self.rate < 1:
                cost[~chosen] = fit(rows, ~chosen, 0)
        promising &= chosen
        cost[promising] = fit(rows, promising, self.iterations)
        if not rows.has_every_row and (again := promising & (cost < np.inf)).any():
            some = genes.compress(again, axis=0)
            cost[again] = algorithm.evaluate(some, seeds[again], fitness=self.fitness).cost[:, 0]
        return judged.replace(cost=cost[:, None])

    def _search(self, genes: Array, seeds: Array, chosen: Array, algorithm: Algorithm) -> Batch:
        def judge(some: Array, their_seeds: Array) -> Batch:
            return algorithm.evaluate(some, their_seeds, fitness=self.fitness)

        best = {name: column.copy() for name, column in judge(genes, seeds).columns.items()}
        tuned = best["genes"]
        is_number = algorithm.representation.grammar.symbols["tunable"][tuned["symbol"]]
        is_number &= (tuned["size"] > 0) & chosen[:, None]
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


def _costs_to_beat(genes: Array, deme: Deme | None, trees: Any) -> Array:
    """A little more than the worst cost among the population's trees that are at least as large."""
    worst = np.full(genes.shape[1] + 1, np.inf)
    if deme is not None and len(population := deme.population):
        worst[:] = population.cost.min()
        np.maximum.at(worst, trees.sizes(population.genes), population.cost[:, 0])
        worst = np.maximum.accumulate(worst[::-1])[::-1]
    return np.asarray((worst + PROMISING * np.abs(worst))[trees.sizes(genes)])
