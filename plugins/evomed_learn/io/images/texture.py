"""Wavelet co-occurrence features of images (Kharrat et al., 2011)."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, TransformerMixin

from evomed import Array, EvomedError, check_number, suggestion
from evomed_learn.io.images.cooccurrence import ALL_FEATURES, PAPER_FEATURES, cooccurrence_features
from evomed_learn.io.images.folders import find_images
from evomed_learn.io.images.pixels import Slice, grey_values, naming, read_pixels, require_libraries
from evomed_learn.notices import listing, notify

POOLS = {"paper": PAPER_FEATURES, "all": ALL_FEATURES}
# Fewer images are done before other processes have started.
MIN_FOR_WORKERS = 1000
METRICS = ("chebyshev", "euclidean")
# Fewer images do not show how much a kind of image varies.
MIN_FOR_LIMITS = 10
BLANK = "the image is blank"
# A drawing or a screenshot repeats more than this share of its pixels, and few scans do.
REPEATS, USUAL_REPEATS = "share_of_repeated_pixels", 0.5


@dataclass(eq=False, repr=False)
class TextureFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each image into a row of texture features, which depend on that image alone.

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
    metric : "chebyshev" or "euclidean"
        A diagonal pair is `distance` apart along each axis, as Haralick's, or along the diagonal.
    size : int or None
        The longer side that every image is scaled to, so that resolutions compare.
    n_jobs : int, optional

    Attributes
    ----------
    limits_ : by statistic, the values beyond which an image is unlike those given to `fit`
    """

    features: str | Sequence[str] = "paper"
    _: KW_ONLY
    wavelet: str = "db2"
    level: int = 2
    grey_levels: int = 8
    distance: int = 1
    metric: str = "chebyshev"
    size: int | None = 256
    n_jobs: int | None = None

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Checks the settings and, if given images, learns what `check` compares with."""
        if X is None:
            self._check_settings()
        else:
            self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        self.learn_limits(table := self.measure(X))
        return self.select(table)

    def transform(self, X: Any) -> Array:
        """Features of shape (images, features).

        X is a list of paths, slices or arrays, an array of shape (images, height, width[,
        channels]), or a folder or a file, whose images are taken in the order of their paths.
        """
        notes = self.notes(table := self.measure(X))
        if len(odd := np.flatnonzero(notes != "") + 1):
            notify(f"image {listing(odd)} is blank or unlike training's; check(X) tells which")
        return self.select(table)

    def check(self, X: Any) -> pd.Series:
        """Why each image is none to score. The text is empty where all is well."""
        return pd.Series(self.notes(self.measure(X)), name="note")

    def measure(self, X: Any) -> pd.DataFrame:
        """All 36 features of each image, and the share of its pixels that repeat a neighbour."""
        self._check_settings()
        images = _as_images(X)
        # A file's slices go together, as reading one may take unpacking all.
        batches = defaultdict(list)
        for number, image in enumerate(images):
            batches[image.path if isinstance(image, Slice) else number].append(number)
        n_jobs = self.n_jobs if len(images) >= MIN_FOR_WORKERS else 1
        done = Parallel(n_jobs)(
            delayed(self._rows)(numbers[0] + 1, [images[n] for n in numbers])
            for numbers in batches.values()
        )
        rows, colours = zip(*chain.from_iterable(done), strict=True)
        if any(colours):
            notify(f"merged the colour channels of {sum(colours):,} images into grey")
        return pd.DataFrame(rows, list(chain.from_iterable(batches.values()))).sort_index()

    def select(self, table: pd.DataFrame) -> Array:
        return np.asarray(table[self.get_feature_names_out()])

    def learn_limits(self, table: pd.DataFrame) -> None:
        """The range of each mean, widened by its width and rounded, so that it is no patient's."""
        self.limits_: dict[str, tuple[float, ...]] = {}
        if len(shown := table[table["mean_entropy"] > 0]) < MIN_FOR_LIMITS:
            return
        self.limits_[REPEATS] = 0, max(USUAL_REPEATS, round(float(shown[REPEATS].max()) + 0.15, 1))
        for name, values in shown.filter(like="mean_").items():
            if width := np.ptp(values):
                digits = 1 - math.floor(math.log10(width))
                ends = values.min() - width, values.max() + width
                self.limits_[name] = tuple(round(float(end), digits) for end in ends)

    def notes(self, table: pd.DataFrame) -> Array:
        notes = np.full(len(table), "", object)
        for name, (low, high) in reversed(getattr(self, "limits_", {}).items()):
            note = f"the image is unlike those of training: {name} is far outside their range"
            notes[~table[name].between(low, high)] = note
        return np.where(table["mean_entropy"] > 0, notes, BLANK)

    def _check_settings(self) -> None:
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
        if unknown := getattr(self, "limits_", {}).keys() - {*ALL_FEATURES, REPEATS}:
            raise EvomedError(f"there is no texture feature {listing(unknown)}")
        if self.metric not in METRICS:
            raise EvomedError(f"there is no metric {self.metric!r}; choose {listing(METRICS)}")

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = POOLS.get(self.features, ()) if isinstance(self.features, str) else self.features
        if not (isinstance(names, list | tuple | np.ndarray) and len(names)):
            raise EvomedError(f"features must be 'paper', 'all' or a list, not {self.features!r}")
        for name in names:
            if name not in ALL_FEATURES:
                hint = suggestion(str(name), ALL_FEATURES)
                raise EvomedError(f"there is no texture feature {name!r}; {hint}")
        return np.array(list(dict.fromkeys(names)), dtype=object)

    def _rows(self, number: int, images: list[Any]) -> list[tuple[dict[str, float], bool]]:
        """For one image, or for slices of one file: the features, and whether it had colour."""
        first, rows = images[0], []
        source = first.path if isinstance(first, Slice) else first
        is_file = isinstance(source, str | os.PathLike)
        with naming(source if is_file else f"number {number}"):
            wanted = [each.index for each in images] if isinstance(first, Slice) else None
            for pixels in read_pixels(Path(source), wanted) if is_file else images:
                values, has_colour = grey_values(pixels)
                pairs = self.grey_levels, self.distance, self.metric
                features = cooccurrence_features(self._levels(values), *pairs)
                rows.append((features | {REPEATS: _share_repeated(values)}, has_colour))
        return rows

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


def _share_repeated(values: Array) -> float:
    """Of the pixels between each row's first and last change, so without a scan's background."""
    changes = values[:, 1:] != values[:, :-1]
    changes = changes[changes.any(axis=1)]
    spans = changes.shape[1] - changes.argmax(axis=1) - changes[:, ::-1].argmax(axis=1)
    return float(1 - changes.sum() / spans.sum()) if len(changes) else 1.0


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
