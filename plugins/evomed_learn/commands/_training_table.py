"""Reading and screening the labelled table, or folder of images, that a command is given."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from evomed import EvomedError
from evomed_learn.commands._reading import file_options, holds_images, texture_step
from evomed_learn.commands._settings import missing_values, read_setting
from evomed_learn.notices import listing, notify, numbering_rows
from evomed_plugins.column_names import find_column

_FOR_TABLES = (
    "target",
    "group",
    "sheet",
    "decimal",
    "encoding",
    "categorical",
    "missing",
    "keep",
    "drop",
)


def read_training_table(arguments: Namespace, model: Any = None) -> tuple[Any, Any, Any]:
    """The features, labels and groups of the rows or images that have a label.

    Given a saved model, the features are the columns of its estimator.
    The table's index holds each row's position in the file.
    """
    from evomed_learn.checks.leakage import find_leaks
    from evomed_learn.checks.patients import check_patients
    from evomed_learn.io.reading import open_table
    from evomed_learn.methods.saving import split_model
    from evomed_learn.preprocessing.matching import as_trained, category_columns, match_columns

    texture, estimator = (None, None) if model is None else split_model(model)
    if holds_images(arguments, texture, has_model=model is not None):
        return _read_images(arguments, texture, estimator)
    if arguments.texture:
        raise EvomedError(f"--texture is for a folder of images, and {arguments.data} is none")
    with open_table(arguments.data, **file_options(arguments)) as file:
        # Positions count the file's columns, some of which are about to go.
        arguments.file_columns = file.columns
        target, *others = _set_aside(arguments)
        inputs = [name for name in file.columns if name not in (target, *others)]
        if estimator is None:
            codes = _declared_codes(arguments, inputs)
        else:
            matches = match_columns(estimator.schema_, estimator.used_columns_, inputs)
            codes = category_columns(estimator.schema_, matches)
        table = file.read(others if arguments.regression else [target, *others], codes)
    labels = _read_labels(arguments, table, target)
    if len(labels) < len(table):
        table = table.loc[labels.index]
    groups = _read_groups(table[others[0]]) if arguments.group else None
    table = table.drop(columns=[target, *others], errors="ignore")
    with numbering_rows(table.index):
        check_patients(table, groups, codes)
    if estimator is not None:
        return as_trained(estimator.schema_, table, matches), labels, groups
    _check_doubtful(arguments, table, labels, groups)
    if not arguments.regression:
        for leak in find_leaks(table, labels, missing_values(arguments, table)):
            notify(leak.message)
    return table, labels, groups


def _set_aside(arguments: Namespace) -> list[str]:
    """The target, the group if there is one, and the dropped columns."""
    if arguments.target is None:
        raise EvomedError("name the column to predict with --target")
    named = [arguments.target, *filter(None, [arguments.group]), *arguments.drop]
    target, *others = (find_column(arguments.file_columns, name) for name in named)
    if target in others:
        raise EvomedError(f"the target {target!r} cannot also be the group, or be dropped")
    return [target, *others]


def _declared_codes(arguments: Namespace, inputs: Sequence[str]) -> set[str]:
    from evomed_learn.preprocessing.schema import categorical_positions

    settings = dict(read_setting(text, "--set") for text in arguments.set)
    by_setting = {inputs[i] for i in categorical_positions(settings.get("categorical"), inputs)}
    return by_setting | {find_column(arguments.file_columns, n) for n in arguments.categorical}


def _read_labels(arguments: Namespace, table: Any, target: str) -> Any:
    """Those of the rows that have one."""
    from evomed_learn.io.labels import clean_labels, target_numbers
    from evomed_learn.outcomes.labels import check_classes

    declared = missing_values(arguments, table, target) or {}
    read = target_numbers if arguments.regression else clean_labels
    labels = read(table[target], declared.get(target, ())).dropna()
    if labels.empty:
        raise EvomedError(f"the target column {target!r} is empty")
    if unlabelled := len(table) - len(labels):
        notify(f"left out {unlabelled:,} rows that have no {target!r}")
    if not arguments.regression:
        check_classes(labels)
    return labels.infer_objects()


def _read_groups(cells: Any) -> Any:
    from evomed_learn.io.labels import clean_labels

    groups = clean_labels(cells)
    if (absent := groups.isna()).any():
        raise EvomedError(f"the group is missing in data row {absent.idxmax() + 1}")
    return groups


def _check_doubtful(arguments: Namespace, table: Any, labels: Any, groups: Any) -> None:
    from evomed_learn.checks.patients import doubtful_identifiers, hidden_identifiers

    declared = [*arguments.keep, *arguments.categorical]
    kept = {find_column(arguments.file_columns, name) for name in declared}
    found = doubtful_identifiers(table)
    # Once the patients are known, what is measured once a patient would be found too.
    found += hidden_identifiers(table, labels) if groups is None else []
    if doubtful := [name for name in dict.fromkeys(found) if name not in kept]:
        raise EvomedError(
            f"column {listing(doubtful)} looks like row numbers, ids or dates; name it with "
            "--drop, with --group if it is the patient's id, with --categorical if it holds "
            "codes, or with --keep if it is a measurement"
        )


def _read_images(arguments: Namespace, texture: Any, estimator: Any) -> tuple[Any, Any, Any]:
    import pandas as pd

    from evomed_learn.io.images.folders import read_images
    from evomed_learn.io.images.pipeline import texture_table

    given = [f"--{name}" for name in (*_FOR_TABLES, "regression") if getattr(arguments, name)]
    if given:
        raise EvomedError(
            f"images have no columns, so leave out {given[0]}: subfolders name the classes, and "
            "the folders within them, or DICOM ids, the patients"
        )
    paths, labels, groups = read_images(arguments.data)
    step = texture_step(arguments) if texture is None else texture
    measured = step.measure(paths)
    if texture is None:
        step.learn_limits(measured)
        # It is saved with the model.
        arguments.texture_step = step
    if not (kept := step.notes(measured) == "").all():
        notify(f"left out {(~kept).sum():,} images that are blank, or unlike training's")
    table = texture_table(step, measured, named=estimator is None or estimator.schema_.named)
    classes, patients = pd.Series(labels, name="class"), pd.Series(groups, name="patient")
    notify(f"read {kept.sum():,} images of {patients[kept].nunique():,} patients")
    return table[kept], classes[kept], patients[kept]
