"""evomed predict"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import evomed_learn
from evomed import Command, EvomedError
from evomed_learn.commands._output import check_output
from evomed_learn.commands._reading import add_file_arguments, file_options, holds_images
from evomed_learn.commands._settings import check_formula, with_terms
from evomed_plugins.files import replacing


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json")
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
    add("--contributions", action="store_true", help="add what each term adds to the score")
    add_file_arguments(parser)


def run(arguments: Namespace) -> None:
    from evomed_learn.commands._scoring import write_scores
    from evomed_learn.model_files import split_model

    if arguments.output:
        check_output(arguments.output, arguments.model, arguments.data)
        if (suffix := Path(arguments.output).suffix.lower()) in (".xlsx", ".xls", ".parquet"):
            raise EvomedError(f"scores are written as CSV, not {suffix}; choose another name")
    texture, estimator = split_model(evomed_learn.load(arguments.model))
    estimator = with_terms(estimator, arguments.terms)
    if arguments.contributions:
        check_formula(estimator, "--contributions")
    if holds_images(arguments, texture, has_model=True):
        pieces = _image_pieces(arguments, texture, estimator)
    else:
        pieces = _table_pieces(arguments, estimator)
    with replacing(arguments.output) if arguments.output else nullcontext(sys.stdout) as file:
        write_scores(estimator, pieces, file, flag=arguments.flag, terms=arguments.contributions)


def _table_pieces(arguments: Namespace, estimator: Any) -> Iterator[tuple[Any, Any]]:
    from evomed_learn.tables.matching import as_trained, match_columns
    from evomed_learn.tables.reading import find_column, open_table

    with open_table(arguments.data, **file_options(arguments)) as file:
        matches = match_columns(estimator.preparation_, estimator.used_columns_, file.names)
        ids = list(dict.fromkeys(find_column(file.names, name) for name in arguments.id))
        used = list(matches.values())
        for piece in file.pieces([*used, *ids], as_text=set(ids) - set(used)):
            yield piece[ids], as_trained(estimator.preparation_, piece, matches)


def _image_pieces(arguments: Namespace, texture: Any, estimator: Any) -> Iterator[tuple[Any, Any]]:
    import pandas as pd

    from evomed_learn.images.folders import find_images
    from evomed_learn.images.pipeline import texture_table

    if arguments.id:
        raise EvomedError("images have no columns, so leave out --id: each row names its file")
    given = Path(arguments.data)
    paths, root = find_images(given), given if given.is_dir() else given.parent
    names = pd.DataFrame({"image": [path.relative_to(root).as_posix() for path in paths]})
    table = texture_table(texture.set_params(n_jobs=-1), paths)
    yield names, table if estimator.preparation_.named else pd.DataFrame(table.to_numpy())


command = Command("score a table's rows, or images, with a model, as CSV", add_arguments, run)
