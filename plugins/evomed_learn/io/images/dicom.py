"""DICOM files: whose they are, and their frames as they are shown."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evomed import Array

SUFFIXES = (".dcm", ".dicom", ".ima")
# From the widest to the narrowest.
IDS = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID")
# These have pixels, but of outlines and doses.
_NO_SCANS = ("SEG", "RTDOSE")


def is_dicom(path: Path) -> bool:
    """Scanners write DICOM files under any name."""
    if path.suffix.lower() in SUFFIXES:
        return True
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _tags(path: Path) -> Any:
    import pydicom

    return pydicom.dcmread(path, force=True, defer_size="1 MB")


def ids(path: Path) -> tuple[str, ...]:
    tags = _tags(path)
    return tuple(str(tags.get(name) or "").strip() for name in IDS)


def shape(path: Path) -> tuple[int, int, int]:
    """Frames, height and width. A report or the like has no frames."""
    tags = _tags(path)
    kind = tags.get("SOPClassUID")
    if kind and (tags.get("Modality") in _NO_SCANS or not ("Rows" in tags or "Image" in kind.name)):
        return 0, 0, 0
    if "Rows" not in tags:
        raise ValueError("it is no DICOM image")
    return int(tags.get("NumberOfFrames") or 1), tags.Rows, tags.Columns


def frames(path: Path, wanted: Iterable[int]) -> Iterator[Array]:
    from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
    from pydicom.pixels.utils import iter_pixels

    tags = _tags(path)
    for stored in iter_pixels(tags, indices=wanted):
        if tags.PhotometricInterpretation == "PALETTE COLOR":
            yield apply_color_lut(stored, tags)
            continue
        pixels = apply_modality_lut(stored, tags)
        # There, high values are dark.
        pixels = (
            -pixels.astype(float) if tags.PhotometricInterpretation == "MONOCHROME1" else pixels
        )
        padding = _padding(stored, tags)
        yield pixels if padding.all() else np.where(padding, pixels[~padding].min(), pixels)


def _padding(stored: Array, tags: Any) -> Array:
    """The pixels outside the scanned field, which become as dark as the darkest inside it."""
    ends = (tags.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit"))
    # Writers disagree on whether these tags are signed.
    given = np.array([end for end in ends if isinstance(end, int)], int).astype(stored.dtype)
    if not len(given):
        return np.zeros(stored.shape, bool)
    return np.asarray((stored >= given.min()) & (stored <= given.max()))
