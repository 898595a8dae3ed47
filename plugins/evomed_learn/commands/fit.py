"""evomed fit"""

from argparse import ArgumentParser, Namespace

import evomed_learn
from evomed import Command
from evomed_learn.commands._fitting import (
    add_fitting_arguments,
    build_estimator,
    read_training_table,
)
from evomed_learn.commands._output import check_output
from evomed_learn.notices import notify


def add_arguments(parser: ArgumentParser) -> None:
    add_fitting_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL.json")


def run(arguments: Namespace) -> None:
    check_output(arguments.output, arguments.data, arguments.checkpoint)
    table, labels, groups = read_training_table(arguments)
    model = build_estimator(arguments, table).fit(table, labels, groups=groups)
    evomed_learn.save(model, arguments.output)
    print(model.describe())
    notify(
        f"wrote {arguments.output} after {model.n_evaluations_:,} evaluations on "
        f"{len(table):,} rows (stopped by: {model.stop_reason_})"
    )


command = Command("evolve a model from a table", add_arguments, run)
