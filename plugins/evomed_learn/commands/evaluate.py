"""evomed evaluate"""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import evomed_learn
from evomed import Command, EvomedError
from evomed_learn.commands._fitting import (
    THRESHOLD_OPTIONS,
    add_fitting_arguments,
    build_estimator,
    method_names,
    whole_model,
)
from evomed_learn.commands._output import check_output
from evomed_learn.commands._reading import file_options
from evomed_learn.commands._settings import kept_columns, missing_values
from evomed_learn.commands._training_table import read_training_table
from evomed_learn.evaluation.names import (
    DEFAULT_FOLDS,
    DEFAULT_REFITS,
    DEFAULT_REPEATS,
    OPTIONAL_BASELINES,
)
from evomed_learn.methods import DEFAULT_METHOD
from evomed_learn.notices import notify, noting, numbering_rows, without_notices
from evomed_plugins.column_names import find_column
from evomed_plugins.commands import on_workers

# A saved model has settled these.
_FOR_FITTING = (
    *("set", *THRESHOLD_OPTIONS, "categorical", "missing", "texture"),
    *("force", "increasing", "decreasing", "reference", "ordered", "censored"),
    *("refits", "max_time", "checkpoint", "output"),
)
# These do not change the results, and some name a user's folders and hosts.
_NOT_REPEATED = (
    *("run", "data", "jobs", "workers", "hosts"),
    *("checkpoint", "json", "output", "report"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add_fitting_arguments(parser)
    add, usual = parser.add_argument, "default: %(default)s"
    add("--model", metavar="MODEL.json", help="test this saved model on DATA: external validation")
    add("--folds", type=int, default=DEFAULT_FOLDS, metavar="K", help=usual)
    add("--repeats", type=int, default=DEFAULT_REPEATS, metavar="R", help=usual)
    add(
        "--compare",
        action="append",
        default=[],
        metavar="NAMES",
        help=f"also try these, separated by commas: "
        f"{', '.join([*method_names(), *OPTIONAL_BASELINES])}, "
        "or baselines for the last four",
    )
    for option, summary in {
        "--compare-column": "an existing score to compare with; a predictor only with --keep",
        "--subgroup": "also give the results by this column's values",
    }.items():
        add(option, action="append", default=[], metavar="COL", help=summary)
    add("--site", metavar="COL", help="the centre: also leave each one out, and score it")
    add(
        "--refits",
        type=int,
        metavar="N",
        help=f"fits to halves of the patients, for the effects' intervals; default: "
        f"{DEFAULT_REFITS} for the formula, and else 0",
    )
    add("--report", metavar="OUT.html", help="write a report")
    add("-o", "--output", metavar="MODEL.json", help="save the model fitted to all rows")
    add("--json", action="store_true", help="print the results as JSON")


def run(arguments: Namespace) -> None:
    from evomed_learn.methods.saving import saved_as, split_model

    _check_options(arguments)
    command = _command_line(arguments)
    saved = evomed_learn.load(arguments.model) if arguments.model else None
    if saved is None:
        kept = {name.casefold() for name in arguments.keep}
        aside = filter(None, [arguments.site, *arguments.compare_column])
        arguments.drop = [*arguments.drop, *(n for n in aside if n.casefold() not in kept)]
    notes: list[str] = []
    with noting(notes):
        table, labels, groups = read_training_table(arguments, saved)
        subgroups, scores, sites = _read_columns(arguments, table.index)
    # Before the long wait, so that the user can mend the table at once.
    for note in notes:
        notify(note)
    estimator = (
        build_estimator(arguments, table, labels) if saved is None else split_model(saved)[1]
    )
    if arguments.output:
        saved_as(estimator)
    names = (name.strip() for given in arguments.compare for name in given.split(","))
    with without_notices(), numbering_rows(table.index):
        evaluation = evomed_learn.evaluate(
            estimator,
            table,
            labels,
            groups=groups,
            subgroups=subgroups,
            sites=sites,
            compare_columns=scores,
            keep=[name for name in kept_columns(arguments) if name in table],
            refits=arguments.refits,
            pos_label=arguments.positive,
            horizon=arguments.horizon,
            folds=arguments.folds,
            repeats=arguments.repeats,
            compare=[name for name in names if name],
            external=saved is not None,
            refit=bool(arguments.report or arguments.output or arguments.json),
            random_state=arguments.seed,
            n_jobs=arguments.jobs,
            verbose=sys.stderr.isatty(),
        )
    later = [note for note in evaluation.notes if note not in notes]
    evaluation.notes[:] = notes + later
    for note in later if arguments.json else ():
        notify(note)
    # The files first, as a reader such as `head` may end the printing.
    try:
        _write_files(arguments, evaluation, command)
    finally:
        print(json.dumps(evaluation.to_dict(), indent=2) if arguments.json else evaluation)


def _check_options(arguments: Namespace) -> None:
    given = [name for name in _FOR_FITTING if getattr(arguments, name) not in (None, [])]
    given += ["method"] * (arguments.method != DEFAULT_METHOD)
    if arguments.model and given:
        raise EvomedError(
            f"--model tests a saved model as it is, so leave out --{given[0].replace('_', '-')}"
        )
    for name in ("subgroup", "compare_column", "site") if Path(arguments.data).is_dir() else ():
        if getattr(arguments, name):
            raise EvomedError(f"images have no columns, so leave out --{name.replace('_', '-')}")
    inputs = arguments.data, arguments.model, arguments.checkpoint
    if arguments.output:
        check_output(arguments.output, *inputs)
    if arguments.report:
        check_output(arguments.report, *inputs, arguments.output)


def _read_columns(arguments: Namespace, rows: Any) -> list[dict[str, Any]]:
    """The subgroups, scores and sites. From the file, as the model may have no such columns."""
    import pandas as pd

    from evomed_learn.io.labels import clean_labels
    from evomed_learn.io.reading import open_table

    asked = arguments.subgroup, arguments.compare_column, [arguments.site] * bool(arguments.site)
    if not any(asked):
        return [{}, {}, {}]
    with open_table(arguments.data, **file_options(arguments)) as file:
        subgroups, scores, sites = (
            [find_column(file.columns, name) for name in names] for names in asked
        )
        wanted = list(dict.fromkeys([*subgroups, *scores, *sites]))
        table = pd.concat(
            file.pieces(wanted, (), {*subgroups, *sites} - {*scores}), ignore_index=True
        )
    if find_column(arguments.file_columns, arguments.target) in scores:
        raise EvomedError("the target cannot also be the score to compare with")
    declared = missing_values(arguments, table) or {}
    return [
        {name: clean_labels(table[name], declared.get(name, ())).loc[rows] for name in names}
        for names in (subgroups, scores, sites)
    ]


def _write_files(arguments: Namespace, evaluation: Any, command: str) -> None:
    if arguments.output:
        evomed_learn.save(whole_model(arguments, evaluation.model), arguments.output)
        notify(f"wrote {arguments.output}")
    if arguments.report:
        evaluation.write_report(arguments.report, Path(arguments.data).resolve().name, command)
        notify(f"wrote {arguments.report}")


def _command_line(arguments: Namespace) -> str:
    """The command that gives the same figures, with the defaults spelt out."""
    words = ["evomed", "evaluate", Path(arguments.data).resolve().name]
    skipped = (*_NOT_REPEATED, *["method"] * bool(arguments.model))
    for name, value in vars(arguments).items():
        if name not in skipped and value is not None:
            words += _option_words(name, value)
    return shlex.join(words)


def _option_words(name: str, value: Any) -> list[str]:
    option = f"--{name.replace('_', '-')}"
    if name == "header":
        return ["--header" if value else "--no-header"]
    if isinstance(value, bool):
        return [option] * value
    if isinstance(value, list):
        return [word for each in value for word in _option_words(name, each)]
    text = Path(value).name if name == "model" else str(value)
    return [f"{option}={text}"] if text.startswith("-") else [option, text]


command = Command(
    "cross-validate a method or test a saved model, and write a report",
    add_arguments,
    on_workers(run),
)
