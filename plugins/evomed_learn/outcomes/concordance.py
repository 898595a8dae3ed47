"""The concordance of scores with censored times, in n log n steps."""

import numpy as np

from evomed import Array


class Concordance:
    """Harrell's C of these scores, under any weights of the rows. A higher score is worse.

    A pair counts if one row has its event while the other is still followed, or is censored at
    that very time. Equal scores count half.
    """

    def __init__(self, scores: Array, y: Array) -> None:
        self.events = np.flatnonzero(y[:, 0])
        ranks = np.unique(scores, return_inverse=True)[1]
        places = 2 * np.unique(y[:, 1], return_inverse=True)[1] + (y[:, 0] == 0)
        self.places, self.ranks = places, ranks
        self.comparable, self.tied = self._later(0 * ranks, 0 * ranks), self._later(ranks, ranks)
        # A lower rank first differs from a higher one in one bit, so it lies in one such block.
        blocks = (ranks >> bit for bit in range(int(ranks.max()).bit_length()))
        self.lower = [self._later(each, np.where(each & 1, each - 1, -1)) for each in blocks]

    def _later(self, blocks: Array, wanted: Array) -> tuple[Array, Array, Array]:
        """An order of the rows, and in it each event's range of later rows in its wanted block."""
        span = self.places.max() + 1
        order = np.argsort(keys := blocks * span + self.places)
        first, keys = wanted[self.events] * span, keys[order]
        ends = first + self.places[self.events], first + span - 1
        return order, *(np.searchsorted(keys, end, "right") for end in ends)  # type: ignore[return-value]

    def pairs(self, weights: Array) -> tuple[Array, Array]:
        """For each event, the weight of its concordant pairs and of all. Rows are the last axis."""
        running = np.zeros((len(self.ranks) + 1, *weights.shape[:-1]))
        by_row = np.ascontiguousarray(weights.T)

        def total(order: Array, start: Array, end: Array) -> Array:
            np.cumsum(by_row[order], axis=0, out=running[1:])
            return np.asarray(running[end] - running[start])

        concordant = sum((total(*each) for each in self.lower), total(*self.tied) / 2)
        own = by_row[self.events]
        return (own * concordant).T, (own * total(*self.comparable)).T

    def index(self, weights: Array) -> Array:
        """NaN if no pair counts."""
        concordant, comparable = self.pairs(weights)
        with np.errstate(invalid="ignore"):
            return np.asarray(concordant.sum(axis=-1) / comparable.sum(axis=-1))
