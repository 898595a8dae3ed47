"""A folder of images: its files, their classes and their patients."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evomed import Array, EvomedError
from evomed_learn.io.cells import cell_key
from evomed_learn.io.images import dicom
from evomed_learn.io.images.pixels import (
    FORMATS,
    Slice,
    file_of,
    images_in,
    is_image,
    naming,
    require_libraries,
)
from evomed_learn.io.labels import clean_labels
from evomed_learn.notices import listing, notify

# What operating systems and scanners leave beside images.
_CLUTTER = ("thumbs.db", "desktop.ini", "dicomdir", "__macosx")
# An outline that was drawn on a scan shows the diagnosis, and is named so: "case 1_mask_2.png".
_MASK = re.compile(r"(.*[\W_])?(mask|seg|segmentation)([\W_]?\d+)?(\.\w+)+", re.IGNORECASE)


class LabelledImages(NamedTuple):
    """For each image: its path or `Slice`, its class, and its patient's number."""

    paths: list[Path | Slice]
    labels: Array
    groups: Array


def find_images(path: Path) -> list[Path | Slice]:
    """The images at any depth of a folder, in the order of their paths; or those of one file."""
    require_libraries()
    files = sorted(_files(path, frozenset())) if path.is_dir() else [path]
    found = {file: images_in(file) if file == path or is_image(file) else [] for file in files}
    if not any(found.values()):
        raise EvomedError(f"{path} has no {FORMATS} image")
    masks = [file for file, images in found.items() if images and _MASK.fullmatch(file.name)]
    if 0 < len(masks) < sum(map(bool, found.values())):
        notify(f"left out what is named as a mask: {listing(m.relative_to(path) for m in masks)}")
        for mask in masks:
            del found[mask]
    if others := [file.relative_to(path) for file, images in found.items() if not images]:
        notify(f"left out what is no {FORMATS} image: {listing(others)}")
    return list(chain.from_iterable(found.values()))


def read_images(folder: str | os.PathLike[str]) -> LabelledImages:
    """List a folder laid out as CLASS/IMAGE or CLASS/PATIENT/.../IMAGE.

    Images are one patient's if they share a patient folder's name, even in two classes, a file,
    or a DICOM patient id or else study. Copies of one file are too, where nothing else tells.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise EvomedError(f"{folder} is no folder")
    paths = find_images(folder)
    places = [file_of(path).relative_to(folder).parts for path in paths]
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


def name_patients(images: list[Path | Slice], root: Path, labels: list[Any]) -> list[str]:
    """For images to score: each one's patient, by the path of a folder or of a first file.

    In training a doubt joins two patients. Here it parts them, so that no score mixes two.
    """
    files = list(dict.fromkeys(map(file_of, images)))
    classes, names = set(map(cell_key, labels)), {}
    firsts: dict[tuple[Path, str], Path] = {}
    for file, known in zip(files, _dicom_keys(files), strict=True):
        parts = (place := file.relative_to(root)).parts
        depth = 1 + (cell_key(parts[0]) in classes)
        home = Path(*parts[:depth]) if len(parts) > depth else Path() if known else place
        names[file] = home, firsts.setdefault((home, known), place)
    shared = Counter(home for home, known in firsts if known)
    chosen = (names[file_of(image)] for image in images)
    return [
        (home if home.name and shared[home] <= 1 else first).as_posix() for home, first in chosen
    ]


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links to folders are followed, unless they lead back up."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name.lower() not in _CLUTTER:
            yield from _files(path, above | {real}) if path.is_dir() else [path]


def _dicom_keys(files: list[Path]) -> list[str]:
    """Each file's patient id. Where that is empty, or the same in all, its study or series."""
    rows = []
    for file in files:
        with naming(file):
            rows.append(dicom.ids(file) if dicom.is_dicom(file) else [""] * len(dicom.IDS))
    table = pd.DataFrame(rows, columns=dicom.IDS, dtype=object)
    patients, studies, series = (table[name] for name in dicom.IDS)
    if patients[patients != ""].nunique() == 1 and studies[patients != ""].nunique() > 1:
        notify("all DICOM files have the same patient id, so their studies tell patients apart")
        patients = studies
    # A file without an id is the patient's whom others of its study name.
    named = dict(zip(studies[patients != ""], patients[patients != ""], strict=True))
    if studies[studies != ""].nunique() == 1 < series[patients == ""].nunique():
        studies = series
    studies = studies.where(studies != "", series)
    return [
        own or (study and named.get(study, f"UID {study}"))
        for own, study in zip(patients, studies, strict=True)
    ]


def _patients(images: list[Path | Slice], all_homes: list[str]) -> Array:
    by_file = dict(zip(map(file_of, images), all_homes, strict=True))
    paths, homes = list(by_file), list(by_file.values())
    ids = _dicom_keys(paths)
    # An anonymiser or a converter may write the same into every file.
    is_stamped = len(set(ids) - {""}) == 1 and (all(ids) or max(ids).startswith("UID "))
    if is_stamped and all(homes) and len(set(homes)) > 1:
        notify("all DICOM files have the same patient id or study, so folders tell patients apart")
        ids = [""] * len(ids)
    copies = [
        "" if home or known else hashlib.sha256(path.read_bytes()).hexdigest()
        for path, home, known in zip(paths, homes, ids, strict=True)
    ]
    if unknown := sum(map(bool, copies)):
        notify(
            f"{unknown:,} files have no patient folder or DICOM id, and each counts as a patient; "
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
    numbers = dict(zip(paths, groups, strict=True))
    return np.array([numbers[file_of(image)] for image in images])
