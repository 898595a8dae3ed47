"""The options and steps by which commands read a labelled table or a folder of images."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evomed import EvomedError
from evomed_learn.commands._settings import missing_values, read_setting, with_settings
from evomed_learn.notices import listing, notify, numbering_rows

_FOR_TABLES = ("target", "group", "sheet", "decimal", "categorical", "missing", "keep", "drop")


def add_file_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--header",
        action=BooleanOptionalAction,
        help="without one, columns go by position: 1 is the first and -1 the last",
    )
    add("--sheet", metavar="NAME", help="the sheet, if a workbook has several")
    add("--decimal", choices=".,", metavar="MARK", help=". or , if 1,234 or 1.234 is in doubt")


def file_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("header", "sheet", "decimal")}


def holds_images(arguments: Namespace, texture: Any, *, has_model: bool) -> bool:
    """Whether DATA is a folder or an image. A model takes only what it was fitted on."""
    from evomed_learn.images.pixels import is_image

    path = Path(arguments.data)
    path.stat()
    found = path.is_dir() or is_image(path)
    if has_model and found != (texture is not None):
        kinds = ("a table", "images")
        raise EvomedError(f"the model takes {kinds[not found]}, but {path} holds {kinds[found]}")
    return found


def texture_step(arguments: Namespace) -> Any:
    from evomed_learn.images.texture import TextureFeatures

    settings = dict(read_setting(text, "--texture") for text in arguments.texture)
    return with_settings(TextureFeatures(n_jobs=arguments.jobs), settings, "--texture").fit()


def read_training_table(arguments: Namespace, model: Any = None) -> tuple[Any, Any, Any]:
    """The features, labels and groups of the rows or images that have a label.

    Given a saved model, the features are the columns of its estimator.
    The table's index holds each row's position in the file.
    """
    from evomed_learn.model_files import split_model
    from evomed_learn.tables.leaks import find_leaks

    texture, estimator = (None, None) if model is None else split_model(model)
    if holds_images(arguments, texture, has_model=model is not None):
        return _read_images(arguments, texture, estimator)
    if arguments.texture:
        raise EvomedError(f"--texture is for a folder of images, and {arguments.data} is none")
    table, labels, groups = _read_labelled(arguments)
    _check_identifiers(arguments, table, groups, learning=model is None)
    if estimator is not None:
        return _for_model(estimator, table), labels, groups
    if not arguments.regression:
        for leak in find_leaks(table, labels, missing_values(arguments, table)):
            notify(leak.message)
    return table, labels, groups


def _read_labelled(arguments: Namespace) -> tuple[Any, Any, Any]:
    from evomed_learn.tables.labels import check_classes, clean_labels, target_numbers
    from evomed_learn.tables.reading import find_column, read_table

    if arguments.target is None:
        raise EvomedError("name the column to predict with --target")
    special = [arguments.target, *filter(None, [arguments.group]), *arguments.drop]
    as_text = special[arguments.regression :]
    table = read_table(arguments.data, as_text, **file_options(arguments))
    target, *others = (find_column(table, name) for name in special)
    if target in others:
        raise EvomedError(f"the target {target!r} cannot also be the group, or be dropped")
    # Positions count the file's columns, some of which are about to go.
    arguments.file_columns = list(table.columns)
    declared = missing_values(arguments, table, target) or {}
    read = target_numbers if arguments.regression else clean_labels
    labels = read(table[target], declared.get(target, ()))
    if unlabelled := int(labels.isna().sum()):
        if unlabelled == len(table):
            raise EvomedError(f"the target column {target!r} is empty")
        notify(f"left out {unlabelled:,} rows that have no {target!r}")
        table, labels = table[labels.notna()], labels.dropna()
    if not arguments.regression:
        check_classes(labels)
    groups = None
    if arguments.group and (blank := (groups := clean_labels(table[others[0]])).isna()).any():
        raise EvomedError(f"the group is blank in data row {blank.idxmax() + 1}")
    return table.drop(columns=[target, *others]), labels.infer_objects(), groups


def _check_identifiers(arguments: Namespace, table: Any, groups: Any, *, learning: bool) -> None:
    from evomed_learn.tables.identifiers import check_patients, doubtful_identifiers
    from evomed_learn.tables.reading import find_column

    def without(names: Sequence[str]) -> Any:
        found = [find_column(arguments.file_columns, name) for name in names]
        return table.drop(columns=found, errors="ignore")

    with numbering_rows(table.index):
        check_patients(without(arguments.categorical), groups)
    declared = [*arguments.categorical, *arguments.keep]
    if learning and (doubtful := doubtful_identifiers(without(declared))):
        raise EvomedError(
            f"column {listing(doubtful)} looks like row numbers, ids or dates; name it with "
            "--drop, with --group if it is the patient's id, or with --keep if it is a measurement"
        )


def _for_model(estimator: Any, table: Any) -> Any:
    from evomed_learn.tables.matching import as_trained, match_columns

    matches = match_columns(estimator.preparation_, estimator.used_columns_, table.columns)
    return as_trained(estimator.preparation_, table, matches)


def _read_images(arguments: Namespace, texture: Any, estimator: Any) -> tuple[Any, Any, Any]:
    import pandas as pd

    from evomed_learn.images.folders import read_images
    from evomed_learn.images.pipeline import texture_table

    given = [f"--{name}" for name in (*_FOR_TABLES, "regression") if getattr(arguments, name)]
    if given:
        raise EvomedError(
            f"images have no columns, so leave out {given[0]}: subfolders name the classes, and "
            "the folders within them, or DICOM ids, the patients"
        )
    texture = texture_step(arguments) if texture is None else texture
    paths, labels, groups = read_images(arguments.data)
    table = texture_table(texture, paths)
    if estimator is not None and not estimator.preparation_.named:
        table.columns = range(table.shape[1])
    notify(f"read {len(paths):,} images of {groups.max() + 1:,} patients")
    return table, pd.Series(labels, name="class"), pd.Series(groups, name="patient")
