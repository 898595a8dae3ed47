"""Choosing parents."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Deme, call, hookimpl
from evomed.batch import Array
from evomed.errors import check_number

# The wheel's zero lies at most this many times as far from the best cost as the median does.
OUTLIER_DISTANCE = 4


def roulette_weights(cost: Array) -> Array:
    """The worst cost minus each one's own, without letting a huge cost flatten the wheel."""
    ordered = np.sort(cost)
    best = float(ordered[0])
    worse = ordered[ordered.searchsorted(best, "right") : ordered.searchsorted(np.inf)]
    if not len(worse) or best == -np.inf:
        return np.asarray(cost == best, dtype=np.float64)
    # Halved, so that the difference of two finite costs cannot overflow.
    median, worst = (worse.item(at) / 2 - best / 2 for at in ((len(worse) - 1) // 2, -1))
    span = OUTLIER_DISTANCE * min(median, worst / OUTLIER_DISTANCE) or np.finfo(float).tiny
    return np.asarray(1 - np.minimum(cost / 2 - best / 2, span) / span)


def spin(weights: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Independent draws of indices in proportion to their weights."""
    counts = rng.multinomial(shape[0] * shape[1], weights / weights.sum())
    drawn = np.arange(len(weights)).repeat(counts)
    rng.shuffle(drawn)
    return drawn.reshape(shape)


@dataclass(frozen=True)
class Roulette:
    """Choose parents in proportion to how much better they are than the worst."""

    single_objective: ClassVar[bool] = True

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme) -> Array:
        return spin(
            roulette_weights(deme.population.penalised_cost[:, 0]), (count, n_parents), deme.rng
        )


@dataclass(frozen=True)
class RandomSelection:
    """Choose parents at random, whatever their fitness."""

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme) -> Array:
        return deme.rng.integers(len(deme.population), size=(count, n_parents))


@dataclass(frozen=True)
class Tournament:
    """Choose each parent as the best of `size` individuals, drawn with replacement."""

    size: int = 3
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("Tournament's size", self.size, 1, whole=True)

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme) -> Array:
        cost = deme.population.penalised_cost[:, 0]
        drawn = deme.rng.integers(len(cost), size=(self.size, count * n_parents))
        winners = drawn[cost.take(drawn).argmin(axis=0), np.arange(count * n_parents)]
        return np.reshape(winners, (count, n_parents))


@dataclass(frozen=True)
class GenderSpecific:
    """Choose a child's first parent by one selection and its others by a second."""

    first: Any = Roulette()
    second: Any = RandomSelection()

    @hookimpl
    def evomed_select(
        self,
        count: int,
        n_parents: int,
        columns: dict[str, Array],
        deme: Deme,
        algorithm: Algorithm,
    ) -> Array:
        given = {"count": count, "columns": columns, "deme": deme, "algorithm": algorithm}
        shares = (self.first, 1), (self.second, n_parents - 1)
        return np.hstack([call(by, "select", n_parents=n, **given) for by, n in shares if n])
