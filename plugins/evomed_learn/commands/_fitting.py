"""The options and steps that all commands which fit a model share."""

import sys
import tomllib
from argparse import ArgumentParser, Namespace
from typing import Any

import evomed_learn
from evomed import EvomedError
from evomed.errors import suggestion
from evomed_learn.methods import DEFAULT_METHOD, METHODS
from evomed_learn.notices import notify


def add_fitting_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a CSV file with a header row")
    add("--target", required=True, metavar="COL", help="the column to predict")
    add("--method", choices=METHODS, default=DEFAULT_METHOD, help="default: %(default)s")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an estimator's setting, in TOML",
    )
    add("--positive", metavar="LABEL", help="the label that stands for the disease")
    add("--group", metavar="COL", help="the patient's id, where a patient has several rows")
    add("--drop", action="append", default=[], metavar="COL", help="a column to leave out")
    add(
        "--categorical",
        action="append",
        default=[],
        metavar="COL",
        help="a column whose numbers are codes",
    )
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use; default: all")
    add("--max-time", type=float, metavar="SECONDS", help="stop with the best so far")
    add("--checkpoint", metavar="FILE", help="a journal from which the same command resumes")


def read_training_table(arguments: Namespace) -> tuple[Any, Any, Any]:
    """The features, labels and groups of the rows that have a label."""
    from evomed_learn.tables.labels import clean_labels
    from evomed_learn.tables.reading import find_column, read_table

    special = [arguments.target, *filter(None, [arguments.group]), *arguments.drop]
    table = read_table(arguments.data, as_text=special)
    target, *others = (find_column(table, name) for name in special)
    labels = clean_labels(table[target])
    if unlabelled := int(labels.isna().sum()):
        if unlabelled == len(table):
            raise EvomedError(f"the target column {target!r} is empty")
        notify(f"left out {unlabelled} rows that have no {target!r}")
        table, labels = table[labels.notna()], labels.dropna()
    groups = clean_labels(table[others[0]]) if arguments.group else None
    return table.drop(columns=[target, *others]), labels.infer_objects(), groups


def build_estimator(arguments: Namespace, table: Any) -> Any:
    from evomed_learn.tables.reading import find_column

    estimator = getattr(evomed_learn, METHODS[arguments.method])()
    options = {
        "pos_label": arguments.positive,
        "categorical": [find_column(table, name) for name in arguments.categorical] or None,
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "max_time": arguments.max_time,
        "checkpoint": arguments.checkpoint,
        "verbose": sys.stderr.isatty(),
    }
    settings = {name: value for name, value in options.items() if value is not None}
    settings.update(map(_read_setting, arguments.set))
    for name in settings:
        if name not in (known := estimator.get_params()):
            raise EvomedError(
                f"{arguments.method} has no setting {name!r}; {suggestion(name, known)}"
            )
    return estimator.set_params(**settings)


def _read_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise EvomedError(f"--set takes NAME=VALUE, not {text!r}")
    try:
        read = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        if value.startswith(("[", "{", '"', "'")):
            raise EvomedError(
                f"--set {name}: {value} is no TOML value; put text in quotes"
            ) from error
        # The shell has taken the quotes off a word.
        return name, {"true": True, "false": False, "none": None}.get(value.lower(), value)
    return name, int(read) if isinstance(
        read, float
    ) and read >= 1e3 and read.is_integer() else read
