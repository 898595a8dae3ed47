"""evomed show"""

from argparse import ArgumentParser, Namespace

import evomed_learn
from evomed import Command, EvomedError

METHOD_FOR_FORMAT = {
    "text": "describe",
    "latex": "to_latex",
    "python": "to_python",
    "sql": "to_sql",
    "dot": "to_dot",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json")
    add("--format", choices=METHOD_FOR_FORMAT, default="text", help="default: %(default)s")
    add("--table", metavar="NAME", help="the table that the SQL reads; default: patients")
    add("--keep", action="append", metavar="COL", help="a column that the SQL carries along")


def run(arguments: Namespace) -> None:
    options = {name: value for name in ("table", "keep") if (value := getattr(arguments, name))}
    if options and arguments.format != "sql":
        raise EvomedError("--table and --keep go with --format sql")
    model = evomed_learn.load(arguments.model)
    forms = [form for form, method in METHOD_FOR_FORMAT.items() if hasattr(model, method)]
    if arguments.format not in forms:
        raise EvomedError(
            f"a {type(model).__name__} cannot be shown as {arguments.format}, "
            f"only as {' or '.join(forms)}"
        )
    print(getattr(model, METHOD_FOR_FORMAT[arguments.format])(**options).rstrip("\n"))


command = Command("print a model, or export it", add_arguments, run)
