"""The concordance of scores with censored times, without going through the pairs."""

import numpy as np

from evomed import Array


def harrell_c(scores: Array, y: Array, weights: Array) -> float:
    """NaN if no pair counts."""
    later = _later(*_ranked(scores, y), weights[:, None])[..., 0]
    concordant, comparable = later @ (weights * y[:, 0])
    return float(concordant / (comparable or np.nan))


def pair_weights(scores: Array, y: Array, first: Array, second: Array) -> Array:
    """The weight of each row's concordant pairs, and of all its pairs: (2, rows, weightings).

    A pair is a row with a weight in `first`, and one in `second` that is followed for longer or is
    censored at that very time. It is concordant if the first score is higher, and half so if equal.
    """
    ranks, places = _ranked(scores, y)
    mirrored = ranks.max() - ranks, places.max() - places
    return np.asarray(first * _later(ranks, places, second) + second * _later(*mirrored, first))


def _ranked(scores: Array, y: Array) -> tuple[Array, Array]:
    ranks, times = (np.unique(each, return_inverse=True)[1] for each in (scores, y[:, 1]))
    return ranks, 2 * times + (y[:, 0] == 0)


def _later(ranks: Array, places: Array, weights: Array) -> Array:
    """For each row, the weight of the later rows with a lower rank, and of all later rows."""
    span, running = places.max() + 1, np.zeros((len(ranks) + 1, weights.shape[1]))

    def in_block(blocks: Array, below: int, asking: Array) -> Array:
        order = np.argsort(keys := blocks * span + places)
        np.cumsum(weights[order], axis=0, out=running[1:])
        rows, keys, found = order[asking[order]], keys[order], np.zeros_like(running[1:])
        first = (blocks[rows] - below) * span
        start, end = (np.searchsorted(keys, first + n, "right") for n in (places[rows], span - 1))
        found[rows] = running[end] - running[start]
        return found

    everyone = np.ones(len(ranks), bool)
    lower = in_block(ranks, 0, everyone) / 2
    # A lower rank first differs from a higher one in one bit, and so lies in one of these blocks.
    for bit in range(int(ranks.max()).bit_length()):
        lower += in_block(ranks >> bit, 1, (ranks >> bit) % 2 == 1)
    return np.array([lower, in_block(0 * ranks, 0, everyone)])
