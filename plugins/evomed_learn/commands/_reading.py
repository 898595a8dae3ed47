"""The options that say how DATA is read, be it a table or images."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from evomed import EvomedError
from evomed_learn.commands._settings import read_settings, with_settings


def add_file_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--header",
        action=BooleanOptionalAction,
        help="without one, columns go by position: 1 is the first and -1 the last",
    )
    add("--sheet", metavar="NAME", help="the sheet, if a workbook has several")
    add("--decimal", choices=".,", metavar="MARK", help="a point or a comma, if 1,234 is in doubt")
    add("--encoding", metavar="NAME", help="such as cp1250, if the letters come out wrong")


def file_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("header", "sheet", "decimal", "encoding")}


def holds_images(arguments: Namespace, texture: Any, *, has_model: bool) -> bool:
    """Whether DATA is a folder or an image. A model takes only what it was fitted on."""
    from evomed_learn.io.images.pixels import is_image

    path = Path(arguments.data)
    path.stat()  # Says so if there is no such file.
    found = path.is_dir() or is_image(path)
    if has_model and found != (texture is not None):
        taken, held = ("a table", "images") if found else ("images", "a table")
        raise EvomedError(f"the model takes {taken}, but {path} holds {held}")
    return found


def texture_step(arguments: Namespace) -> Any:
    from evomed_learn.io.images.texture import TextureFeatures

    settings = read_settings(arguments.texture, "--texture")
    return with_settings(TextureFeatures("all", n_jobs=arguments.jobs), settings, "--texture").fit()
