"""evomed show"""

from argparse import ArgumentParser, Namespace

import evomed_learn
from evomed import Command, EvomedError

METHOD_FOR_FORMAT = {"text": "describe", "python": "to_python", "dot": "to_dot"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.json")
    parser.add_argument("--format", choices=METHOD_FOR_FORMAT, default="text")


def run(arguments: Namespace) -> None:
    model = evomed_learn.load(arguments.model)
    if not hasattr(model, METHOD_FOR_FORMAT[arguments.format]):
        raise EvomedError(f"a {type(model).__name__} cannot be shown as {arguments.format}")
    print(getattr(model, METHOD_FOR_FORMAT[arguments.format])().rstrip("\n"))


command = Command("print a model, or export it", add_arguments, run)
