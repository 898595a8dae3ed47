"""evomed show"""

from argparse import ArgumentParser, Namespace

import evomed_learn
from evomed import Command, EvomedError
from evomed_learn.commands._settings import check_formula, with_terms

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
    add("--front", action="store_true", help="list the best formula of each size")
    add("--terms", type=int, metavar="N", help="show the front's formula of N terms")


def run(arguments: Namespace) -> None:
    from evomed_learn.model_files import split_model

    options = {name: value for name in ("table", "keep") if (value := getattr(arguments, name))}
    if options and arguments.format != "sql":
        raise EvomedError("--table and --keep go with --format sql")
    texture, estimator = split_model(model := evomed_learn.load(arguments.model))
    if arguments.front:
        check_formula(estimator, "--front")
        print(estimator.front_.to_string(index=False))
        return
    # Only the text tells of an image's features; the other forms take them as columns.
    if texture is None or arguments.format != "text" or arguments.terms is not None:
        model = with_terms(estimator, arguments.terms)
    forms = [form for form, method in METHOD_FOR_FORMAT.items() if hasattr(model, method)]
    if arguments.format not in forms:
        raise EvomedError(
            f"this {type(model).__name__} cannot be shown as {arguments.format}, "
            f"only as {' or '.join(forms)}"
        )
    print(getattr(model, METHOD_FOR_FORMAT[arguments.format])(**options).rstrip("\n"))


command = Command("print a model, or export it", add_arguments, run)
