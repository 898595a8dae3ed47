"""Score cards as genes, their variation, and their fitness."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Array, Batch, Deme, hookimpl
from evomed_plugins.engine import kernel

# The last axis of the genes. An item of no points is not on the card.
CONDITION, POINTS = 0, 1
MAX_SWEEPS = 10


@dataclass(frozen=True, eq=False)
class Cards:
    """Genes of shape (items, 2): each item's condition and its points.

    Parameters
    ----------
    allowed : which conditions each item may have, of shape (items, conditions)
    """

    allowed: Array
    max_points: int
    encoding: ClassVar[str] = "score card"

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        return self.draw(count, deme.rng)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        conditions = [rng.choice(np.flatnonzero(each), count) for each in self.allowed]
        points = rng.integers(1, self.max_points + 1, (len(conditions), count))
        return np.ascontiguousarray(np.transpose([conditions, points]))


@dataclass(frozen=True)
class ItemCrossover:
    """Take each item, with its points, from either parent."""

    accepts: ClassVar[tuple[str, ...]] = (Cards.encoding,)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme) -> Array:
        mothers, fathers = deme.population.genes[parents.T[[0, -1]]]
        from_mother = deme.rng.random((*mothers.shape[:2], 1)) < 0.5
        return np.asarray(np.where(from_mother, mothers, fathers))


@dataclass(frozen=True)
class ItemMutation:
    """Draw so many items anew on average, and scale all points by up to `scale` either way."""

    items: float = 2.0
    scale: float = 1.5
    accepts: ClassVar[tuple[str, ...]] = (Cards.encoding,)

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        cards, rng, (count, length, _) = algorithm.representation, deme.rng, genes.shape
        is_new = rng.random((count, length, 1)) * length < self.items
        mutants = np.where(is_new, cards.draw(count, rng), genes)
        scaled = mutants[..., POINTS] * self.scale ** rng.uniform(-1, 1, (count, 1))
        mutants[..., POINTS] = np.rint(scaled).clip(1, cards.max_points)
        return np.asarray(mutants)


@dataclass(frozen=True, eq=False)
class ProjectionLoss:
    """What a card loses against a reference model, in nats, after a local search.

    The loss is the weighted squared error of the best line from totals to the reference's
    log-odds. Its sums over the rows are taken beforehand, so a card costs the same on any table.

    Parameters
    ----------
    gram : the conditions' weighted covariances with each other and, last, with those log-odds
    """

    gram: Array
    accepts: ClassVar[tuple[str, ...]] = (Cards.encoding,)

    @hookimpl
    def evomed_evaluate(self, genes: Array, algorithm: Algorithm) -> Batch:
        cards, genes, gains = algorithm.representation, genes.copy(), np.empty(len(genes))
        diagonal = self.gram.diagonal().copy()
        room = np.empty((2, len(diagonal) - 1))
        _climb(genes, self.gram, diagonal, cards.allowed, int(cards.max_points), room, gains)
        items = genes[..., CONDITION] * (cards.max_points + 1) + genes[..., POINTS]
        return Batch(genes=genes, cost=(diagonal[-1] - gains) / 2, signature=np.sort(items))


@kernel
def _climb(
    genes: Array, gram: Array, own: Array, allowed: Array, most: int, room: Array, gains: Array
) -> None:
    """Give each item in turn the best condition and points, given the others, until none moves."""
    shared, taken, target = room[0], room[1], gram[-1]
    for row in range(len(genes)):
        card, gain, unmoved = genes[row], 0.0, 0
        for turn in range(MAX_SWEEPS * len(card)):
            item = turn % len(card)
            if card[item, POINTS]:
                # The other items' covariance with each condition, the target and themselves.
                shared[:], taken[:], covariance, variance = 0.0, 0.0, 0.0, 0.0
                for other in range(len(card)):
                    if other != item and card[other, POINTS]:
                        n, points = card[other, CONDITION], card[other, POINTS]
                        covariance += points * target[n]
                        variance += points * (2 * shared[n] + points * own[n])
                        # An item may take a later one's condition, which then has to move on.
                        taken[n] += other < item or turn >= len(card)
                        for m in range(len(shared)):
                            shared[m] += points * gram[n, m]
                best = -np.inf
                for n in range(len(shared)):
                    if allowed[item, n] and not taken[n]:
                        for points in range(1, most + 1):
                            along = covariance + points * target[n]
                            spread = variance + points * (2 * shared[n] + points * own[n]) + 1e-9
                            if along * abs(along) > best * spread:
                                best = along * abs(along) / spread
                                card[item, CONDITION], card[item, POINTS] = n, points
                # The gain falls when an item gives way that repeated another.
                if abs(best - gain) > 1e-9:
                    gain, unmoved = best, 0
            unmoved += 1
            if unmoved >= len(card) <= turn:
                break
        gains[row] = gain
