"""evomed predict"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from evomed import Command, EvomedError
from evomed_learn.commands._models import load_formula, read_with_terms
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
    add("--contributions", action="store_true", help="add what each term adds to the score")
    add_file_arguments(parser)


def run(arguments: Namespace) -> None:
    from evomed_learn.commands._scoring import write_scores

    if arguments.output:
        check_output(arguments.output, arguments.model, arguments.data)
        if (suffix := Path(arguments.output).suffix.lower()) in (".xlsx", ".xls", ".parquet"):
            raise EvomedError(f"scores are written as CSV, not {suffix}; choose another name")
    saved = read_with_terms(arguments.model, arguments.terms)
    explainer = None
    if arguments.contributions:
        explainer = load_formula(arguments.model, "--contributions")
        explainer.model_ = saved.model
    of_images = holds_images(arguments, saved.texture, has_model=True)
    pieces = (_image_pieces if of_images else _table_pieces)(arguments, saved)
    with replacing(arguments.output) if arguments.output else nullcontext(sys.stdout) as file:
        write_scores(saved, pieces, file, flag=arguments.flag, explainer=explainer)


def _table_pieces(arguments: Namespace, saved: Any) -> Iterator[tuple[Any, Any]]:
    from evomed_learn.tables.matching import as_trained, category_columns, match_columns
    from evomed_learn.tables.reading import open_table

    preparation = saved.preparation
    with open_table(arguments.data, **file_options(arguments)) as file:
        matches = match_columns(preparation, preparation.names_of(saved.model.inputs), file.names)
        ids = list(dict.fromkeys(find_column(file.columns, name) for name in arguments.id))
        used = list(matches.values())
        codes = category_columns(preparation, matches)
        for piece in file.pieces([*used, *ids], set(ids) - set(used), codes):
            yield piece[ids], as_trained(preparation, piece, matches)


def _image_pieces(arguments: Namespace, saved: Any) -> Iterator[tuple[Any, Any]]:
    import pandas as pd

    from evomed_learn.images.folders import find_images
    from evomed_learn.images.pipeline import texture_table
    from evomed_learn.model_files import load, split_model

    if arguments.id:
        raise EvomedError("images have no columns, so leave out --id: each row names its file")
    given = Path(arguments.data)
    paths, root = find_images(given), given if given.is_dir() else given.parent
    names = pd.DataFrame({"image": [path.relative_to(root).as_posix() for path in paths]})
    texture, _ = split_model(load(arguments.model))
    table = texture_table(texture.set_params(n_jobs=-1), paths)
    yield names, table if saved.preparation.named else pd.DataFrame(table.to_numpy())


command = Command("score a table's rows, or images, with a model, as CSV", add_arguments, run)
