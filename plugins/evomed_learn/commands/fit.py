"""evomed fit"""

import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import evomed_learn
from evomed import Command, Interrupted
from evomed_learn.commands._fitting import (
    add_fitting_arguments,
    build_estimator,
    whole_model,
)
from evomed_learn.commands._output import check_output
from evomed_learn.commands._training_table import read_training_table
from evomed_learn.notices import notify, numbering_rows
from evomed_plugins.commands import on_workers
from evomed_plugins.files import is_stream

WEIGH_RECALL = ("kernel",)


def add_arguments(parser: ArgumentParser) -> None:
    add_fitting_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL.json", help="where to save")


def import_scikit_learn() -> None:
    """With scipy.stats put off until it is used, as it takes half a second to import."""

    def real(name: str) -> Any:
        withdraw()
        return getattr(import_module(stand_in.__name__), name)

    def withdraw() -> None:
        if sys.modules.get(stand_in.__name__) is stand_in:
            del sys.modules[stand_in.__name__]

    stand_in = ModuleType("scipy.stats")
    vars(stand_in)["__getattr__"] = real
    sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        import_module("sklearn.base")
    finally:
        withdraw()


def run(arguments: Namespace) -> None:
    from evomed_learn.methods.saving import saved_as
    from evomed_learn.outcomes.labels import required_positive
    from evomed_learn.preprocessing.remarks import from_training_table

    check_output(arguments.output, arguments.data, arguments.checkpoint)
    table, labels, groups = read_training_table(arguments)
    import_scikit_learn()
    saved_as(estimator := build_estimator(arguments, table, labels))
    if arguments.method in WEIGH_RECALL and labels.nunique() == 2:
        required_positive(labels.drop_duplicates().to_numpy(), estimator.pos_label, "recall")
    # Handed over rather than kept, so that a large table is freed once it is prepared.
    given = [table]
    del table
    try:
        with numbering_rows(labels.index), from_training_table():
            estimator.fit(given.pop(), labels, groups=groups)
    except Interrupted as interrupt:
        if interrupt.so_far is estimator:
            _keep_unfinished(whole_model(arguments, estimator), Path(arguments.output))
        raise
    model = whole_model(arguments, estimator)
    evomed_learn.save(model, arguments.output)
    print(model.describe())
    notify(
        f"wrote {arguments.output} after {estimator.n_evaluations_:,} evaluations on "
        f"{len(labels):,} rows (stopped by: {estimator.stop_reason_})"
    )


def _keep_unfinished(model: Any, output: Path) -> None:
    """Beside the output, which may hold a finished model, or be read as one by the next step."""
    print(model.describe())
    if not is_stream(output):
        beside = output.with_suffix(f".interrupted{output.suffix}")
        evomed_learn.save(model, beside)
        notify(f"wrote the best model so far to {beside}, and left {output} as it was")


command = Command(
    "evolve a model from a table or a folder of images", add_arguments, on_workers(run)
)
