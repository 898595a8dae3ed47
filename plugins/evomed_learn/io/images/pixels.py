"""The images of a file or an array, as grey values."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from evomed import Array, EvomedError
from evomed_learn.io.images import dicom

MAX_PIXELS, MAX_VOXELS = 50_000_000, 500_000_000
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
NIFTI_SUFFIXES = (".nii", ".nii.gz")
FORMATS = "PNG, JPEG, TIFF, BMP, DICOM or NIfTI"
_PHOTOMETRIC_TAG, _WHITE_IS_ZERO = 262, 0
_PACKAGES = {
    "nibabel": "nibabel",
    "PIL": "Pillow",
    "pydicom": "pydicom",
    "pywt": "PyWavelets",
    "skimage": "scikit-image",
}


@dataclass(frozen=True)
class Slice:
    """One image of a file that holds several. `index` counts from 0, and its name from 1."""

    path: Path
    index: int

    def __str__(self) -> str:
        return f"{self.path}#{self.index + 1}"


def file_of(image: Path | Slice) -> Path:
    return image.path if isinstance(image, Slice) else image


def require_libraries() -> None:
    if lacking := [package for module, package in _PACKAGES.items() if not find_spec(module)]:
        raise EvomedError(
            f"images need {', '.join(lacking)}; install evomed with its images extra: "
            "pip install 'evomed[images]'"
        )


def is_image(path: Path) -> bool:
    is_named = path.name.lower().endswith(PICTURE_SUFFIXES + NIFTI_SUFFIXES)
    return is_named or (path.is_file() and dicom.is_dicom(path))


@contextmanager
def naming(image: object) -> Iterator[None]:
    """The decoders fail in many ways, and none says in which file."""
    try:
        # They also warn of flaws in tags that nothing here reads.
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise EvomedError(f"cannot read the image {image}: {error}") from error


def images_in(path: Path) -> list[Path | Slice]:
    """The file itself, its slices, or nothing if it is a DICOM report or the like."""
    with naming(path):
        count = _count(path)
    return [path] if count == 1 else [Slice(path, index) for index in range(count)]


def read_pixels(path: Path, wanted: Sequence[int] | None) -> Iterator[Array]:
    """These slices of a file; or its one image, for None."""
    if (count := _count(path)) != 1 and wanted is None:
        raise ValueError(f"it holds {count} frames; pass it alone, or use read_images")
    if dicom.is_dicom(path):
        return dicom.frames(path, wanted or [0])
    return (_nifti_slices if _is_nifti(path) else _pages)(path, wanted or [0])


def grey_values(image: Any) -> tuple[Array, bool]:
    """An image from 0 at its darkest pixel to 1 at its brightest, and whether it had colour."""
    from skimage.color import rgb2gray

    pixels = np.asarray(image)
    if pixels.ndim == 3 and pixels.shape[2] <= 4:
        # What follows one grey or three colour channels is transparency.
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    elif pixels.ndim != 2:
        raise ValueError(f"its shape is {pixels.shape}, not (height, width[, channels])")
    _check_size(*pixels.shape[:2])
    # Grey that was saved as colour stays exact.
    has_colour = pixels.ndim == 3 and not (pixels == pixels[..., :1]).all()
    if pixels.ndim == 3:
        pixels = rgb2gray(pixels.astype(np.float32)) if has_colour else pixels[..., 0]
    values: Array = pixels.astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError("it has pixels that are NaN or infinite")
    values -= values.min()
    values /= values.max() or 1
    return values, has_colour


def _check_size(height: int, width: int) -> None:
    if min(height, width) < 2 or height * width > MAX_PIXELS:
        raise ValueError(
            f"it has {width:,} × {height:,} pixels; the limits are 2 × 2 and {MAX_PIXELS:,} in all"
        )


def _count(path: Path) -> int:
    """A file's images, by its header, which must not promise too many pixels."""
    if dicom.is_dicom(path):
        count, height, width = dicom.shape(path)
    elif _is_nifti(path):
        volume, axis = _nifti(path)
        sides = list((*volume.shape, 1)[:3])
        count, (height, width) = sides.pop(axis), sides
    else:
        with _picture(path) as opened:
            # A camera's JPEG may hold a preview as a second frame.
            count = opened.n_frames if opened.format == "TIFF" else 1
            width, height = opened.size
    if count:
        _check_size(height, width)
    if count * height * width > MAX_VOXELS:
        raise ValueError(f"its {count:,} slices have more than {MAX_VOXELS:,} pixels in all")
    return count


def _picture(path: Path) -> Any:
    from PIL import Image

    return Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP"])


def _pages(path: Path, wanted: Sequence[int]) -> Iterator[Array]:
    from PIL import ImageOps

    with _picture(path) as opened:
        for index in wanted:
            opened.seek(index)
            _check_size(opened.height, opened.width)
            upright = ImageOps.exif_transpose(opened)
            is_grey = upright.mode.startswith(("1", "L", "I", "F")) and upright.mode != "LAB"
            pixels = np.asarray(upright if is_grey else upright.convert("RGB"))
            # Pillow inverts only up to 8 bits.
            is_negative = getattr(opened, "tag_v2", {}).get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO
            yield -pixels.astype(float) if is_negative and pixels.itemsize > 1 else pixels


def _is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(NIFTI_SUFFIXES)


def _nifti(path: Path) -> tuple[Any, int]:
    """The unread volume, and the axis across its slices: the coarsest, or else head to foot."""
    import nibabel

    volume: Any = nibabel.load(path)
    if (count := math.prod(volume.shape[3:])) > 1:
        raise ValueError(f"it holds {count} volumes; save the one to use as a file of its own")
    if 1 in (sides := (*volume.shape, 1)[:3]):
        return volume, sides.index(1)
    steps = np.array(volume.header.get_zooms()[:3])
    towards = nibabel.orientations.io_orientation(volume.affine)[:, 0]
    return volume, int(np.lexsort((towards, steps > 0.9 * steps.max()))[-1])


def _nifti_slices(path: Path, wanted: Sequence[int]) -> Iterator[Array]:
    """Turned as a radiologist views them, so that the order of the file's axes does not count."""
    from nibabel.orientations import apply_orientation, io_orientation

    volume, axis = _nifti(path)
    stored = np.asanyarray(volume.dataobj).reshape((*volume.shape, 1)[:3])
    orientation = io_orientation(volume.affine)
    upright = np.moveaxis(apply_orientation(stored, orientation), int(orientation[axis, 0]), 0)
    # Analyses mark what is outside the head as NaN.
    background = np.nanmin(stored)
    return (np.nan_to_num(upright[index].T[::-1, ::-1], nan=background) for index in wanted)
