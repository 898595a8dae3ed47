"""Wavelet co-occurrence features of images (Kharrat et al., 2011)."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, TransformerMixin

from evomed import Array, EvomedError, check_number, suggestion
from evomed_learn.io.images.cooccurrence import ALL_FEATURES, PAPER_FEATURES, cooccurrence_features
from evomed_learn.io.images.folders import find_images
from evomed_learn.io.images.pixels import grey_values, naming, require_libraries

POOLS = {"paper": PAPER_FEATURES, "all": ALL_FEATURES}
# Fewer images are done before other processes have started.
MIN_FOR_WORKERS = 1000


class TextureFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each image into a row of texture features. It learns nothing from the images.

    An image is made grey, scaled to `size`, reduced to its wavelet approximation and cut into
    equal grey levels between its own darkest and brightest value. A feature is the mean or the
    range, over four directions, of a statistic of the levels' co-occurrence matrix.

    Parameters
    ----------
    features : "paper", "all" or a list of names
        The paper's five, all 36, or those named, such as "range_entropy".
    wavelet : str
        A discrete wavelet of PyWavelets.
    level : int
        How often the approximation is taken; each time halves the image. 0 takes none.
    grey_levels : int
    distance : int
        How many pixels of the approximation lie between the two of a pair.
    size : int or None
        The longer side that every image is scaled to, so that resolutions compare.
    n_jobs : int, optional
    """

    def __init__(
        self,
        features: str | Sequence[str] = "paper",
        *,
        wavelet: str = "db2",
        level: int = 2,
        grey_levels: int = 8,
        distance: int = 1,
        size: int | None = 256,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.wavelet = wavelet
        self.level = level
        self.grey_levels = grey_levels
        self.distance = distance
        self.size = size
        self.n_jobs = n_jobs

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Only checks the settings."""
        require_libraries()
        import pywt

        self.get_feature_names_out()
        if self.wavelet not in (known := pywt.wavelist(kind="discrete")):
            hint = suggestion(str(self.wavelet), known)
            raise EvomedError(f"there is no wavelet {self.wavelet!r}; {hint}")
        check_number("level", self.level, 0, 10, whole=True)
        check_number("grey_levels", self.grey_levels, 2, 256, whole=True)
        check_number("distance", self.distance, 1, 1000, whole=True)
        if self.size is not None:
            check_number("size", self.size, 2, 4096, whole=True)
        return self

    def transform(self, X: Any) -> Array:
        """Features of shape (images, features).

        X is a list of paths or arrays, an array of shape (images, height, width[, channels]),
        or a folder, whose images are taken in the order of their paths.
        """
        self.fit()
        images = _as_images(X)
        n_jobs = self.n_jobs if len(images) >= MIN_FOR_WORKERS else 1
        rows = Parallel(n_jobs)(delayed(self._row)(*each) for each in enumerate(images, 1))
        return np.array(rows)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = POOLS.get(self.features, ()) if isinstance(self.features, str) else self.features
        if not (isinstance(names, list | tuple | np.ndarray) and len(names)):
            raise EvomedError(f"features must be 'paper', 'all' or a list, not {self.features!r}")
        for name in names:
            if name not in ALL_FEATURES:
                hint = suggestion(str(name), ALL_FEATURES)
                raise EvomedError(f"there is no texture feature {name!r}; {hint}")
        return np.array(list(dict.fromkeys(names)), dtype=object)

    def _row(self, number: int, image: Any) -> list[float]:
        with naming(image if isinstance(image, str | os.PathLike) else f"number {number}"):
            levels = self._levels(grey_values(image))
        features = cooccurrence_features(levels, self.grey_levels, self.distance)
        return [features[name] for name in self.get_feature_names_out()]

    def _levels(self, values: Array) -> Array:
        import pywt
        from PIL import Image

        if self.size and (scale := self.size / max(values.shape)) != 1:
            height, width = (max(1, round(side * scale)) for side in values.shape)
            resized = Image.fromarray(values.astype(np.float32)).resize(
                (width, height), Image.Resampling.BILINEAR
            )
            values = np.asarray(resized, np.float64)
        for _ in range(self.level):
            values = pywt.dwt2(values, self.wavelet, mode="symmetric")[0]
        if min(values.shape) <= self.distance:
            raise ValueError(f"it is too small for pairs at a distance of {self.distance}")
        # An approximation that is flat but for rounding has one level.
        shares = (values - values.min()) / (spread if (spread := np.ptp(values)) > 1e-9 else 1)
        # Nor may rounding decide on which side of a level's edge a value falls.
        levels = np.floor(shares * self.grey_levels + 1e-9)
        return np.asarray(np.minimum(levels, self.grey_levels - 1), np.uint8)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _as_images(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike):
        return find_images(Path(X))
    if isinstance(X, pd.DataFrame | np.ndarray) and X.ndim == 2:
        if X.shape[1] != 1:
            raise EvomedError(
                f"X has the shape {X.shape}; pass a list of images or paths, even for one image"
            )
        X = np.asarray(X)[:, 0]
    if not (images := list(X)):
        raise EvomedError("there are no images")
    return images
