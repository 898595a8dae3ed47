"""evomed fit"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import evomed_learn
from evomed import Command
from evomed_learn.commands._fitting import (
    add_fitting_arguments,
    build_estimator,
    read_training_table,
)
from evomed_learn.commands._output import check_output
from evomed_learn.commands._reading import texture_step
from evomed_learn.notices import notify, numbering_rows
from evomed_plugins.commands._workers import on_workers


def add_arguments(parser: ArgumentParser) -> None:
    add_fitting_arguments(parser)
    parser.add_argument("--regression", action="store_true", help="predict a number, not a class")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL.json")


def run(arguments: Namespace) -> None:
    check_output(arguments.output, arguments.data, arguments.checkpoint)
    table, labels, groups = read_training_table(arguments)
    with numbering_rows(table.index):
        model = estimator = build_estimator(arguments, table).fit(table, labels, groups=groups)
    if Path(arguments.data).is_dir():
        from evomed_learn.images.pipeline import ImagePipeline

        model = ImagePipeline.of(texture_step(arguments), estimator)
    evomed_learn.save(model, arguments.output)
    print(model.describe())
    notify(
        f"wrote {arguments.output} after {estimator.n_evaluations_:,} evaluations on "
        f"{len(table):,} rows (stopped by: {estimator.stop_reason_})"
    )


command = Command(
    "evolve a model from a table or a folder of images", add_arguments, on_workers(run)
)
