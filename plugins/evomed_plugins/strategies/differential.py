"""Success-history based adaptive differential evolution, after Tanabe and Fukunaga (2013)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Array, Batch, Brood, Deme, check_number, hookimpl
from evomed_plugins.operators.vectors import NUMERIC
from evomed_plugins.strategies.base import Strategy

# The width of the distributions from which each child's F and CR are drawn.
WIDTH = 0.1


@dataclass(frozen=True)
class DifferentialEvolution(Strategy):
    """SHADE: current-to-pbest/1 with binomial crossover, whose F and CR follow their successes.

    Each individual has one child, which replaces it unless it is worse.

    Parameters
    ----------
    best_share : float
        p, the share of the population towards which children are drawn.
    memory : int
        How many generations' successful F and CR are remembered.
    """

    best_share: float = 0.1
    memory: int = 6
    accepts: ClassVar[tuple[str, ...]] = NUMERIC
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("best_share", self.best_share, 0, 1)
        check_number("memory", self.memory, 1, 10_000, whole=True)

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        return len(deme.population) - brood.born

    @hookimpl
    def evomed_mutate(
        self, genes: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        rng, space, (count, length) = deme.rng, algorithm.representation, genes.shape
        if "de_memory" not in deme.state:
            deme.state |= {"de_memory": np.full((self.memory, 2), 0.5), "de_archive": genes[:0]}
        pool = np.concatenate([genes, deme.state["de_archive"]])
        leaders = deme.population.order()[: max(2, round(self.best_share * count))]
        # One call for all the choices, as a call takes longer than its draws.
        ranges = np.array([self.memory, len(leaders), count - 1, len(pool) - 1, length])
        slot, best, first, second, forced = (rng.random((5, count)) * ranges[:, None]).astype(int)
        own = np.arange(count)
        first = (own + 1 + first) % count
        second = (first + 1 + second) % len(pool)

        mean_f, mean_cr = deme.state["de_memory"].take(slot, axis=0).T
        # A Cauchy distribution, without its part below 0.
        angles = np.pi / 2 - rng.random(count) * (np.pi / 2 + np.arctan(mean_f / WIDTH))
        f = columns["F"] = np.minimum(mean_f + WIDTH * np.tan(angles), 1)
        cr = columns["CR"] = np.minimum(np.maximum(rng.normal(0, WIDTH, count) + mean_cr, 0), 1)
        towards, plus, minus = pool.take([leaders[best], first, second], axis=0)
        donors = genes + f[:, None] * (towards - genes + plus - minus)
        # Past a bound, go halfway to it.
        within = np.minimum(np.maximum(donors, space.bounds[0]), space.bounds[1])
        if (beyond := within != donors).any():
            donors = np.where(beyond, (within + genes) / 2, donors)
        crossed = rng.random(genes.shape) < cr[:, None]
        crossed[own, forced] = True
        return np.asarray(space.clip(np.where(crossed, donors, genes)))

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme) -> Batch:
        parents, children, state = deme.population, brood.children(), deme.state
        everyone, count = Batch.concat([parents, children]), len(parents)
        before, after = everyone.penalised_cost.reshape(2, count)
        if len(won := np.flatnonzero(after < before)):
            with np.errstate(over="ignore"):
                gains = np.minimum(before[won] - after[won], np.finfo(float).max)
            weights, f, cr = gains / gains.max(), children["F"][won], children["CR"][won]
            means = weights @ f**2 / (weights @ f), weights @ cr / weights.sum()
            state["de_memory"] = np.concatenate([state["de_memory"][1:], [means]])
            beaten = np.concatenate([parents.genes.take(won, axis=0), state["de_archive"]])
            state["de_archive"] = beaten.take(deme.rng.permutation(len(beaten))[:count], axis=0)
        return everyone.take(np.arange(count) + count * (after <= before))
