"""A folder of images: its files, their classes and their patients."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evomed import Array, EvomedError
from evomed_learn.io.cells import cell_key
from evomed_learn.io.images.pixels import dicom_patient, is_image, require_libraries
from evomed_learn.io.labels import clean_labels
from evomed_learn.notices import listing, notify

# What operating systems and scanners leave beside images.
_CLUTTER = ("thumbs.db", "desktop.ini", "dicomdir", "__macosx")


class LabelledImages(NamedTuple):
    """For each image: its path, its class, and its patient's number."""

    paths: list[Path]
    labels: Array
    groups: Array


def find_images(path: Path) -> list[Path]:
    """The images at any depth of a folder, in the order of their paths; or the one given."""
    if not path.is_dir():
        return [path]
    kinds = {file: is_image(file) for file in sorted(_files(path, frozenset()))}
    if not any(kinds.values()):
        raise EvomedError(f"the folder {path} has no PNG, JPEG, TIFF, BMP or DICOM image")
    if others := [file.relative_to(path) for file, kind in kinds.items() if not kind]:
        notify(f"left out what is no PNG, JPEG, TIFF, BMP or DICOM image: {listing(others)}")
    return [file for file, kind in kinds.items() if kind]


def read_images(folder: str | os.PathLike[str]) -> LabelledImages:
    """List a folder laid out as CLASS/IMAGE or CLASS/PATIENT/.../IMAGE.

    Images are one patient's if they share a patient folder's name, even in two classes, or a
    DICOM patient id. Copies of one file are too, where neither tells.
    """
    require_libraries()
    folder = Path(folder)
    if not folder.is_dir():
        raise EvomedError(f"{folder} is no folder")
    paths = find_images(folder)
    places = [path.relative_to(folder).parts for path in paths]
    if loose := [parts[0] for parts in places if len(parts) == 1]:
        raise EvomedError(
            f"{folder} needs a subfolder for each class, and these are in none: {listing(loose)}"
        )
    labels = clean_labels(pd.Series([parts[0] for parts in places], dtype=object))
    if labels.isna().any():
        raise EvomedError(f"the folder name {places[labels.isna().argmax()][0]!r} means no label")
    if {"train", "test"} <= {cell_key(label).removesuffix("ing") for label in labels.unique()}:
        raise EvomedError(f"the subfolders of {folder} are no classes; name the one for training")
    homes = [cell_key(parts[1]) if len(parts) > 2 else "" for parts in places]
    return LabelledImages(paths, labels.infer_objects().to_numpy(), _patients(paths, homes))


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links to folders are followed, unless they lead back up."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name.lower() not in _CLUTTER:
            yield from _files(path, above | {real}) if path.is_dir() else [path]


def _patients(paths: list[Path], homes: list[str]) -> Array:
    ids = [dicom_patient(path) for path in paths]
    if len(set(ids) - {""}) == 1 and all(homes) and len(set(homes)) > 1 and all(ids):
        notify("all DICOM files have the same patient id, so the folders tell patients apart")
        ids = [""] * len(ids)
    copies = [
        "" if home or known else hashlib.sha256(path.read_bytes()).hexdigest()
        for path, home, known in zip(paths, homes, ids, strict=True)
    ]
    if unknown := sum(map(bool, copies)):
        notify(
            f"{unknown:,} images have no patient folder or DICOM id, and each counts as a patient; "
            "if a patient has several, use CLASS/PATIENT/ folders, or scores will be too high"
        )
    # Each image is tied to the first one that has the same folder, id or content.
    ties = []
    for keys in homes, ids, copies:
        first: dict[str, int] = {}
        ties += [(i, first.setdefault(key, i)) for i, key in enumerate(keys) if key]
    graph = coo_array((np.ones(len(ties)), tuple(np.transpose(ties))), shape=(len(paths),) * 2)
    count, groups = connected_components(graph, directed=False)
    if count == 1:
        raise EvomedError(
            "by their folders and DICOM ids all images are one patient's; give each patient a "
            "folder, CLASS/PATIENT/"
        )
    return np.asarray(groups)
