"""Haralick's statistics of grey-level co-occurrence matrices. Levels count from 1."""

import numpy as np
from scipy.special import entr

from evomed import Array

ANGLES = np.radians([0, 45, 90, 135])
PAPER_FEATURES = (
    "mean_contrast",
    "mean_homogeneity",
    "mean_sum_average",
    "mean_sum_variance",
    "range_autocorrelation",
)


def cooccurrence_features(
    levels: Array, n_levels: int, distance: int, metric: str
) -> dict[str, float]:
    """Each statistic's mean and range over four directions, for an image of levels from 0."""
    from skimage.feature import graycomatrix

    # scikit-image rounds a distance along the diagonal to whole pixels.
    diagonal = distance * (np.sqrt(2) if metric == "chebyshev" else 1)
    matrices = [
        graycomatrix(levels, [length], [angle], n_levels, symmetric=True, normed=True)[..., 0, 0]
        for length, angle in zip([distance, diagonal] * 2, ANGLES, strict=True)
    ]
    table = np.array(list(_statistics(np.array(matrices)).values()))
    summaries = np.column_stack([table.mean(axis=1), np.ptp(table, axis=1)])
    return dict(zip(ALL_FEATURES, summaries.ravel().tolist(), strict=True))


def _statistics(matrices: Array) -> dict[str, Array]:
    """Each statistic of each matrix. As these are symmetric, both margins are alike."""
    i, j = np.indices(matrices.shape[1:]).reshape(2, -1) + 1
    p = matrices.reshape(len(matrices), -1)

    def expected(values: Array) -> Array:
        return np.asarray((p * values).sum(axis=1))

    def entropy_of(values: Array) -> Array:
        return np.array([entr(np.bincount(values, each)).sum() for each in p])

    mean, apart = expected(i)[:, None], np.abs(i - j)
    variance, centred_sum = expected((i - mean) ** 2), i + j - 2 * mean
    entropy, margin_entropy = entr(p).sum(axis=1), entropy_of(i)
    shared = np.maximum(2 * margin_entropy - entropy, 0)
    # An image of one level has a correlation of 1, as in scikit-image.
    flat = variance < 1e-15
    return {
        "autocorrelation": expected(i * j),
        "contrast": expected(apart**2),
        "correlation": np.where(flat, 1, expected((i - mean) * (j - mean)) / (variance + flat)),
        "cluster_prominence": expected(centred_sum**4),
        "cluster_shade": expected(centred_sum**3),
        "dissimilarity": expected(apart),
        "angular_second_moment": expected(p),
        "entropy": entropy,
        "homogeneity": expected(1 / (1 + apart**2)),
        "maximum_probability": p.max(axis=1),
        "variance": variance,
        "sum_average": expected(i + j),
        "sum_variance": expected(centred_sum**2),
        "sum_entropy": entropy_of(i + j),
        "difference_variance": expected((apart - expected(apart)[:, None]) ** 2),
        "difference_entropy": entropy_of(apart),
        "information_correlation_1": -shared / (margin_entropy + flat),
        "information_correlation_2": np.sqrt(-np.expm1(-2 * shared)),
    }


STATISTICS = tuple(_statistics(np.ones((1, 1, 1))))
ALL_FEATURES = tuple(f"{over}_{name}" for name in STATISTICS for over in ("mean", "range"))
