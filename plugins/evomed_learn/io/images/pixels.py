"""One image, from a file or an array, as grey values."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from evomed import Array, EvomedError

MAX_PIXELS = 50_000_000
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
_PACKAGES = {"PIL": "Pillow", "pydicom": "pydicom", "pywt": "PyWavelets", "skimage": "scikit-image"}


def require_libraries() -> None:
    if lacking := [package for module, package in _PACKAGES.items() if not find_spec(module)]:
        raise EvomedError(
            f"images need {', '.join(lacking)}; install evomed with its images extra: "
            "pip install 'evomed[images]'"
        )


def is_dicom(path: Path) -> bool:
    """Scanners write DICOM files under any name."""
    if path.suffix.lower() in DICOM_SUFFIXES:
        return True
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def is_image(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES or (path.is_file() and is_dicom(path))


@contextmanager
def naming(image: object) -> Iterator[None]:
    """The decoders fail in many ways, and none says in which file."""
    try:
        # They also warn of flaws in tags that nothing here reads.
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise EvomedError(f"cannot read the image {image}: {error}") from error


def grey_values(image: Any) -> Array:
    """The image of a path or an array, from 0 at its darkest pixel to 1 at its brightest."""
    from skimage.color import rgb2gray

    if isinstance(image, str | os.PathLike):
        image = _dicom(Path(image)) if is_dicom(Path(image)) else _picture(Path(image))
    pixels = np.asarray(image)
    if pixels.ndim == 3 and pixels.shape[2] <= 4:
        # What follows one grey or three colour channels is transparency.
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    elif pixels.ndim != 2:
        raise ValueError(f"its shape is {pixels.shape}, not (height, width[, channels])")
    _check_size(*pixels.shape[:2])
    if pixels.ndim == 3:
        # Grey that was saved as colour stays exact.
        is_grey = (pixels == pixels[..., :1]).all()
        pixels = pixels[..., 0] if is_grey else rgb2gray(pixels.astype(np.float32))
    values: Array = pixels.astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError("it has pixels that are NaN or infinite")
    values -= values.min()
    values /= values.max() or 1
    return values


def dicom_patient(path: Path) -> str:
    """The patient id in a DICOM file; "" if it has none or is another format."""
    import pydicom

    with naming(path):
        if not is_dicom(path):
            return ""
        tags = pydicom.dcmread(path, force=True, specific_tags=["PatientID"])
        return str(tags.get("PatientID") or "").strip()


def _check_size(height: int, width: int, frames: int = 1) -> None:
    if frames > 1:
        raise ValueError(f"it holds {frames} frames; save each slice as a file of its own")
    if min(height, width) < 2 or height * width > MAX_PIXELS:
        raise ValueError(
            f"it has {width:,} × {height:,} pixels; the limits are 2 × 2 and {MAX_PIXELS:,} in all"
        )


def _picture(path: Path) -> Any:
    from PIL import Image, ImageOps

    with Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP"]) as opened:
        # A camera's JPEG may hold a preview as a second frame.
        frames = getattr(opened, "n_frames", 1) if opened.format == "TIFF" else 1
        _check_size(opened.height, opened.width, frames)
        upright = ImageOps.exif_transpose(opened)
        is_grey = upright.mode.startswith(("1", "L", "I", "F"))
        return np.asarray(upright if is_grey and upright.mode != "LAB" else upright.convert("RGB"))


def _dicom(path: Path) -> Any:
    import pydicom
    from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

    tags = pydicom.dcmread(path, force=True, defer_size="1 MB")
    if "Rows" not in tags:
        raise ValueError("it is no DICOM image")
    _check_size(tags.Rows, tags.Columns, int(tags.get("NumberOfFrames") or 1))
    if tags.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(tags.pixel_array, tags)
    pixels = apply_modality_lut(tags.pixel_array, tags)
    # There, high values are dark.
    return -pixels.astype(float) if tags.PhotometricInterpretation == "MONOCHROME1" else pixels
