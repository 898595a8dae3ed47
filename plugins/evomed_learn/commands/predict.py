"""evomed predict"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from evomed import Command, EvomedError
from evomed_learn.commands._models import offering, with_terms
from evomed_learn.commands._output import check_output
from evomed_learn.commands._reading import add_file_arguments, file_options, holds_images
from evomed_plugins.column_names import find_column
from evomed_plugins.files import replacing


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add(
        "data",
        metavar="DATA",
        help="a table, whose columns are matched by name; or an image or a folder of them",
    )
    add("-o", "--output", metavar="OUT.csv", help="default: standard output")
    add("--id", action="append", default=[], metavar="COL", help="a column to copy to the output")
    add(
        "--flag",
        action="store_true",
        help="add a column that names each row's values far outside the training range",
    )
    add("--terms", type=int, metavar="N", help="score with the front's formula of N terms")
    add("--contributions", action="store_true", help="add what each term adds to a typical score")
    add_file_arguments(parser)


def run(arguments: Namespace) -> None:
    from evomed_learn.commands._scoring import write_scores
    from evomed_learn.methods.saving import load_quickly, split_model

    if arguments.output:
        check_output(arguments.output, arguments.model, arguments.data)
        if (suffix := Path(arguments.output).suffix.lower()) in (".xlsx", ".xls", ".parquet"):
            raise EvomedError(f"scores are written as CSV, not {suffix}; choose another name")
    texture, estimator = split_model(load_quickly(arguments.model))
    estimator = with_terms(estimator, arguments.terms)
    if arguments.contributions:
        offering(estimator, "contributions", "--contributions")
    if holds_images(arguments, texture, has_model=True):
        piece, images = _read_images(arguments, texture, estimator)
        pieces: Iterable[tuple[Any, Any]] = [piece]
    else:
        pieces, images = _table_pieces(arguments, estimator), None
    with replacing(arguments.output) if arguments.output else nullcontext(sys.stdout) as file:
        write_scores(
            estimator, pieces, file, images, flag=arguments.flag, explain=arguments.contributions
        )


def _table_pieces(arguments: Namespace, estimator: Any) -> Iterator[tuple[Any, Any]]:
    from evomed_learn.io.reading import open_table
    from evomed_learn.preprocessing.matching import as_trained, category_columns, match_columns

    schema = estimator.schema_
    with open_table(arguments.data, keep_empty=True, **file_options(arguments)) as file:
        matches = match_columns(schema, estimator.used_columns_, file.names)
        ids = list(dict.fromkeys(find_column(file.columns, name) for name in arguments.id))
        used = list(matches.values())
        codes = category_columns(schema, matches)
        for piece in file.pieces([*used, *ids], set(ids) - set(used), codes):
            yield piece[ids], as_trained(schema, piece, matches)


def _read_images(arguments: Namespace, texture: Any, estimator: Any) -> tuple[Any, Any]:
    """The one piece of `write_scores`, and its `images`."""
    import pandas as pd

    from evomed_learn.io.images.folders import find_images, name_patients
    from evomed_learn.io.images.pipeline import texture_table

    if arguments.id:
        raise EvomedError("images have no columns, so leave out --id: each row names its file")
    given = Path(arguments.data)
    paths, root = find_images(given), given if given.is_dir() else given.parent
    names = pd.DataFrame(
        {"image": [Path(str(path)).relative_to(root).as_posix() for path in paths]}
    )
    measured = texture.set_params(n_jobs=-1).measure(paths)
    table = texture_table(texture, measured, named=estimator.schema_.named)
    about = {
        "patient": name_patients(paths, root, estimator._labels),
        "note": texture.notes(measured),
    }
    return (names, table), pd.DataFrame(about)


command = Command("score a table's rows, or images, with a model, as CSV", add_arguments, run)
