"""The options and steps that all commands which fit a model share."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from evomed import EvomedError, catalogue
from evomed_learn.commands._output import check_output
from evomed_learn.commands._reading import add_file_arguments
from evomed_learn.commands._settings import (
    constraints,
    missing_values,
    named_column,
    read_settings,
    with_settings,
)
from evomed_learn.methods import DEFAULT_METHOD, PREVALENCE, REGRESSOR, SURVIVAL
from evomed_plugins.commands import add_worker_arguments

THRESHOLD_OPTIONS = ("threshold", "sensitivity", "specificity")


def method_names() -> list[str]:
    names = catalogue().offered["methods"]
    return list(dict.fromkeys(n.removesuffix(REGRESSOR).removesuffix(SURVIVAL) for n in names))


def add_table_arguments(parser: ArgumentParser) -> None:
    """The options that say what each column is."""
    add, add_many = parser.add_argument, partial(_add_many, parser)
    add("--target", metavar="COL", help="the column to predict")
    add("--time", metavar="COL", help="the follow-up time; the target then says who had the event")
    add("--regression", action="store_true", help="the target is a number, not a class")
    add("--group", metavar="COL", help="the patient's id, where a patient has several rows")
    add_many("--drop", "COL", "a column to leave out")
    add_many("--keep", "COL", "a measurement that looks like ids, dates or a follow-up time")
    add_many("--categorical", "COL", "a column whose numbers are codes")
    add_many("--missing", "[COL=]VALUE", "a cell that means not measured, such as insulin=0")
    add_file_arguments(parser)


def _add_many(parser: ArgumentParser, option: str, metavar: str, summary: str) -> None:
    parser.add_argument(option, action="append", default=[], metavar=metavar, help=summary)


def add_fitting_arguments(parser: ArgumentParser) -> None:
    add, add_many = parser.add_argument, partial(_add_many, parser)
    add(
        "data",
        metavar="DATA",
        help="a CSV, Excel, Parquet, ARFF, SPSS, Stata or SAS file, or a folder with a subfolder "
        "of images for each class",
    )
    add_table_arguments(parser)
    add("--method", choices=method_names(), default=DEFAULT_METHOD, help="default: %(default)s")
    add_many("--set", "NAME=VALUE", "an estimator's setting, in TOML")
    add("--positive", metavar="LABEL", help="the label that stands for the disease or the event")
    add(
        "--censored",
        metavar="A,B",
        help="with --time, the statuses that count as censored; all others are the event",
    )
    add("--horizon", type=float, metavar="T", help="with --time: give the risk by this time")
    add("--ordered", metavar="A,B,C", help="the classes from low to high, to share one formula")
    add_threshold_arguments(parser, PREVALENCE)
    add_many("--force", "COL", "a column that the formula must use")
    add_many("--increasing", "COL", "a column with which risk must never fall")
    add_many("--decreasing", "COL", "a column with which risk must never rise")
    add_many("--reference", "COL=VALUE", "the level that a column's others are compared with")
    add_many("--texture", "NAME=VALUE", "a setting of the images' features, such as features=paper")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use; default: all")
    add("--max-time", type=float, metavar="SECONDS", help="stop with the best so far")
    add("--checkpoint", metavar="FILE", help="a journal from which the same command resumes")
    add_worker_arguments(parser)


def add_threshold_arguments(parser: ArgumentParser, usual: str) -> None:
    add = parser.add_argument
    add(
        "--threshold",
        type=_threshold,
        metavar="P",
        help=f"the probability from which a row is positive; default: {usual}",
    )
    for name, side in ("sensitivity", "positives"), ("specificity", "negatives"):
        summary = f"set the threshold so as to recognise this share of new {side}, such as 0.9"
        add(f"--{name}", type=float, metavar="S", help=summary)


def build_estimator(arguments: Namespace, table: Any, labels: Any) -> Any:
    """The estimator that the options ask for, for the table from `read_training_table`."""
    estimator = _estimator_class(arguments)()
    if arguments.checkpoint:
        check_output(arguments.checkpoint, arguments.data)
    codes = (named_column(arguments, table, name) for name in arguments.categorical)
    options = {
        "pos_label": arguments.positive,
        "horizon": arguments.horizon,
        "censored": _labels(arguments.censored),
        "ordered_classes": _labels(arguments.ordered),
        **{name: getattr(arguments, name) for name in THRESHOLD_OPTIONS},
        "categorical": [name for name in codes if name in table] or None,
        "missing_values": missing_values(arguments, table),
        **constraints(arguments, table),
        "max_time": arguments.max_time,
        "checkpoint": arguments.checkpoint,
    }
    usual = {
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "verbose": sys.stderr.isatty(),
    }
    settings = {name: value for name, value in usual.items() if name in estimator.get_params()}
    settings |= {name: value for name, value in options.items() if value is not None}
    for name, value in read_settings(arguments.set, "--set").items():
        if options.get(name) is not None:
            raise EvomedError(f"give {name} with --set or with its own option, not with both")
        settings[name] = value
    has_rule = settings.keys() & set(THRESHOLD_OPTIONS)
    if has_rule and (arguments.regression or arguments.time):
        what = "a time to an event" if arguments.time else "a number to predict"
        raise EvomedError(f"{what} has no threshold; leave out {has_rule.pop()}")
    for name in "horizon", "censored":
        if name in settings and not arguments.time:
            raise EvomedError(f"--{name} needs the column of follow-up times; name it with --time")
    if arguments.ordered and "ordered_classes" not in estimator.get_params():
        raise EvomedError(f"--ordered is for classes, and for --method {DEFAULT_METHOD}")
    # At 0.5, a rare disease is hardly ever predicted.
    if not has_rule and "threshold" in estimator.get_params() and labels.nunique() == 2:
        settings["threshold"] = PREVALENCE
    return with_settings(estimator, settings, arguments.method)


def whole_model(arguments: Namespace, estimator: Any) -> Any:
    """What is saved: the fitted estimator, after the texture step if it learned from images."""
    if not Path(arguments.data).is_dir():
        return estimator
    from evomed_learn.io.images.pipeline import ImagePipeline

    return ImagePipeline.of(arguments.texture_step, estimator)


def _estimator_class(arguments: Namespace) -> Any:
    methods, name = catalogue().offered["methods"], arguments.method
    ending, option = (SURVIVAL, "--time") if arguments.time else (REGRESSOR, "--regression")
    if not (arguments.regression or arguments.time):
        if name not in methods:
            needed = "--regression" if name + REGRESSOR in methods else "--time"
            raise EvomedError(f"--method {name} predicts no class, so it needs {needed}")
        return methods[name].load()
    if name + ending not in methods:
        able = [each for each in method_names() if each + ending in methods]
        raise EvomedError(f"{option} needs --method {' or '.join(able)}")
    if arguments.regression and arguments.positive is not None:
        raise EvomedError("a number to predict has no positive label; leave out --positive")
    return methods[name + ending].load()


def _labels(text: str | None) -> list[str] | None:
    return [label.strip() for label in text.split(",")] if text else None


def _threshold(text: str) -> float | str:
    """The estimator refuses what is neither a probability nor the one word."""
    try:
        return float(text)
    except ValueError:
        return text.lower()
