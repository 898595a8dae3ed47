"""Reading and screening the labelled table, or folder of images, that a command is given."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evomed import EvomedError
from evomed_learn.commands._reading import file_options, holds_images, texture_step
from evomed_learn.commands._settings import kept_columns, missing_values, read_settings
from evomed_learn.notices import notify, refuse_all, renumbered, without_notices
from evomed_plugins.column_names import find_column

_FOR_TABLES = (
    "target",
    "time",
    "group",
    "sheet",
    "decimal",
    "encoding",
    "categorical",
    "missing",
    "keep",
    "drop",
)


@dataclass
class Screening:
    """A file's table as the options part it, with all that stands in the way of a fit.

    Attributes
    ----------
    table : the features of the rows that have a label; its index has their positions in the file
    aside : the target, the follow-up time, the group and the dropped columns
    labels : the target; with a follow-up time, a frame of both
    problems : by column, what is wrong and what settles it
    """

    table: Any
    aside: Any
    codes: set[str]
    labels: Any = None
    groups: Any = None
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def outcome(self) -> Any:
        """The target alone."""
        return self.labels.iloc[:, 0] if getattr(self.labels, "ndim", 1) > 1 else self.labels

    def survey(self, arguments: Namespace) -> dict[str, Any]:
        """The columns as a fit would learn them. Their problems are added to the others."""
        from evomed_learn.preprocessing.counts import Patients
        from evomed_learn.preprocessing.schema import survey

        codes, patients = self.codes & {*self.table}, Patients.of(self.groups)
        learned, problems = survey(self.table, codes, _missing(arguments, self.table), patients)
        self.add(problems)
        return learned

    def add(self, problems: dict[str, str]) -> None:
        """They number the rows of `table`."""
        for name, problem in problems.items():
            self.problems.setdefault(name, renumbered(problem, self.table.index))


def read_training_table(arguments: Namespace, model: Any = None) -> tuple[Any, Any, Any]:
    """The features, labels and groups of the rows or images that have a label.

    Given a saved model, the features are the columns of its estimator.
    The table's index holds each row's position in the file.
    """
    from evomed_learn.methods.saving import split_model
    from evomed_learn.preprocessing.matching import as_trained, match_columns

    texture, estimator = (None, None) if model is None else split_model(model)
    if estimator is not None:
        _take_outcome_from(estimator, arguments)
    if holds_images(arguments, texture, has_model=model is not None):
        return _read_images(arguments, texture, estimator)
    if arguments.texture:
        raise EvomedError(f"--texture is for a folder of images, and {arguments.data} is none")
    if arguments.target is None:
        raise EvomedError("name the column to predict with --target")
    found = screen(arguments, estimator)
    if found.problems and estimator is None:
        # Otherwise the fit itself tells of the columns' problems, which saves reading them twice.
        with without_notices():
            found.survey(arguments)
    refuse_all(found.problems.values())
    table = found.table
    if estimator is None:
        mention_leaks(arguments, found)
    else:
        matches = match_columns(estimator.schema_, estimator.used_columns_, [*table])
        table = as_trained(estimator.schema_, table, matches)
    return table, found.labels, found.groups


def _take_outcome_from(estimator: Any, arguments: Namespace) -> None:
    """A saved model says what kind of outcome it predicts."""
    time = getattr(getattr(estimator.model_, "link", None), "time_column", None)
    if (arguments.time and time is None) or (arguments.regression and estimator._labels):
        option = "--time" if arguments.time else "--regression"
        raise EvomedError(f"the model predicts another kind of outcome, so leave out {option}")
    arguments.regression = time is None and not estimator._labels
    arguments.time = arguments.time or time
    if arguments.time == "":
        raise EvomedError("name the column of follow-up times with --time")


def screen(arguments: Namespace, estimator: Any = None) -> Screening:
    """Read the table. Only a file that cannot be read, or a wrong option, is an error."""
    from evomed_learn.checks.patients import parted_patients
    from evomed_learn.io.labels import clean_labels
    from evomed_learn.io.reading import open_table
    from evomed_learn.outcomes.survival import check_times
    from evomed_learn.preprocessing.matching import category_columns, match_columns

    with open_table(arguments.data, **file_options(arguments)) as file:
        # Positions count the file's columns, some of which are about to go.
        arguments.file_columns = file.columns
        aside = _set_aside(arguments)
        inputs = [name for name in file.columns if name not in aside]
        if estimator is None:
            codes = _declared_codes(arguments, inputs)
        else:
            matches = match_columns(estimator.schema_, estimator.used_columns_, inputs)
            codes = category_columns(estimator.schema_, matches)
        table = file.read([name for name in aside if name not in _numbers(arguments)], codes)
    problems, labels, groups, names = {}, None, None, iter(aside)
    if arguments.target is not None:
        try:
            labels = _read_labels(arguments, table, target := next(names))
            table = table.loc[labels.index] if len(labels) < len(table) else table
        except EvomedError as error:
            problems[target] = str(error)
    times = None
    if arguments.time:
        try:
            times = _read_labels(arguments, table, time := next(names))
            table, labels = table.loc[times.index], None if labels is None else labels[times.index]
            check_times(times)
        except EvomedError as error:
            problems[time] = renumbered(str(error), table.index)
    if arguments.group:
        groups = clean_labels(table[group := next(names)])
        if (absent := groups.isna()).any():
            problems[group] = (
                f"the group is missing in data row {absent.idxmax() + 1}; fill it in, or remove "
                "the row"
            )
            groups = groups.astype(str).fillna("")
    features = table.drop(columns=aside, errors="ignore")
    found = Screening(features, table.filter(aside), codes, labels, groups, problems)
    found.add(parted_patients(features, groups, codes, labels))
    if estimator is None:
        found.add(_doubtful(arguments, features, labels, groups))
    if labels is not None and times is not None:
        found.labels = labels.to_frame().join(times)
    return found


def mention_leaks(arguments: Namespace, found: Screening) -> None:
    from evomed_learn.checks import leakage

    if not arguments.regression:
        leakage.mention_leaks(found.table, found.outcome, _missing(arguments, found.table))


def _missing(arguments: Namespace, table: Any) -> Any:
    settings = read_settings(arguments.set, "--set")
    return missing_values(arguments, table) or settings.get("missing_values")


def _set_aside(arguments: Namespace) -> list[str]:
    """The target, the time and the group, where they are given, and the dropped columns."""
    if arguments.time and (arguments.regression or arguments.target is None):
        raise EvomedError(
            "--time needs a --target that says who had the event, and no --regression"
        )
    named = [*filter(None, [arguments.target, arguments.time, arguments.group]), *arguments.drop]
    aside = [find_column(arguments.file_columns, name) for name in named]
    if arguments.target is not None and aside[0] in aside[1:]:
        other = "time or the group" if arguments.time else "group"
        raise EvomedError(f"the target {aside[0]!r} cannot also be the {other}, or be dropped")
    return aside


def _numbers(arguments: Namespace) -> list[str]:
    """The outcome's columns that hold numbers."""
    named = arguments.time, arguments.regression and arguments.target
    return [find_column(arguments.file_columns, name) for name in named if name]


def _declared_codes(arguments: Namespace, inputs: Sequence[str]) -> set[str]:
    from evomed_learn.preprocessing.schema import names_in

    settings = read_settings(arguments.set, "--set")
    by_setting = names_in(settings.get("categorical"), inputs, "categorical")
    return by_setting | {find_column(arguments.file_columns, n) for n in arguments.categorical}


def _read_labels(arguments: Namespace, table: Any, target: str) -> Any:
    """Those of the rows that have one."""
    from evomed_learn.io.labels import clean_labels, target_numbers
    from evomed_learn.outcomes.labels import check_classes

    declared = missing_values(arguments, table, target) or {}
    is_number = target in _numbers(arguments)
    read = target_numbers if is_number else clean_labels
    labels = read(table[target], declared.get(target, ())).dropna()
    if labels.empty:
        raise EvomedError(f"the target column {target!r} is empty")
    if unlabelled := len(table) - len(labels):
        notify(f"left out {unlabelled:,} rows that have no {target!r}")
    if not is_number:
        check_classes(labels)
    return labels.infer_objects()


def _doubtful(arguments: Namespace, table: Any, labels: Any, groups: Any) -> dict[str, str]:
    from evomed_learn.checks.follow_up import follow_up_problems
    from evomed_learn.checks.patients import (
        doubtful_identifiers,
        hidden_identifiers,
        identifier_problems,
    )

    kept, found = kept_columns(arguments), doubtful_identifiers(table)
    # Once the patients are known, what is measured once a patient would be found too.
    found += hidden_identifiers(table, labels) if groups is None else []
    problems = identifier_problems(found, kept)
    return problems | follow_up_problems(table, None if arguments.regression else labels, kept)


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
    if not (kept := step.notes(measured) == "").any():
        raise EvomedError(f"all images of {arguments.data} are blank, or unlike training's")
    if not kept.all():
        notify(f"left out {(~kept).sum():,} images that are blank, or unlike training's")
    table = texture_table(step, measured, named=estimator is None or estimator.schema_.named)
    classes, patients = pd.Series(labels, name="class"), pd.Series(groups, name="patient")
    notify(f"read {kept.sum():,} images of {patients[kept].nunique():,} patients")
    return table[kept], classes[kept], patients[kept]
