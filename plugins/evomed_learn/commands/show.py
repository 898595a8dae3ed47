"""evomed show"""

from argparse import ArgumentParser, Namespace

from evomed import Command, EvomedError
from evomed_learn.commands._models import load_formula, read_with_terms

METHOD_FOR_FORMAT = {
    "text": "describe",
    "latex": "to_latex",
    "python": "to_python",
    "sql": "to_sql",
    "dot": "to_dot",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add("--format", choices=METHOD_FOR_FORMAT, default="text", help="default: %(default)s")
    add("--table", metavar="NAME", help="the table that the SQL reads; default: patients")
    add("--keep", action="append", metavar="COL", help="a column that the SQL carries along")
    add("--front", action="store_true", help="list the best formula of each size")
    add("--terms", type=int, metavar="N", help="show the front's formula of N terms")


def run(arguments: Namespace) -> None:
    from evomed_learn.export.forms import describe_other, write_formula
    from evomed_learn.formula_model import FormulaModel

    options = {name: value for name in ("table", "keep") if (value := getattr(arguments, name))}
    if options and arguments.format != "sql":
        raise EvomedError("--table and --keep go with --format sql")
    saved = read_with_terms(arguments.model, arguments.terms)
    # Only the text tells of an image's features; the other forms take them as columns.
    with_texture = saved.texture and arguments.format == "text" and arguments.terms is None
    if arguments.front:
        shown = load_formula(arguments.model, "--front").front_.to_string(index=False)
    elif isinstance(saved.model, FormulaModel) and not with_texture:
        shown = write_formula(saved, arguments.format, **options)
    elif arguments.format == "text" and not with_texture:
        shown = describe_other(saved)
    else:
        shown = _from_estimator(arguments)
    print(shown.rstrip("\n"))


def _from_estimator(arguments: Namespace) -> str:
    from evomed_learn.model_files import load, split_model

    model = load(arguments.model)
    if arguments.format != "text":
        _, model = split_model(model)
    forms = [form for form, method in METHOD_FOR_FORMAT.items() if hasattr(model, method)]
    if arguments.format not in forms:
        raise EvomedError(
            f"this {type(model).__name__} cannot be shown as {arguments.format}, "
            f"only as {' or '.join(forms)}"
        )
    return str(getattr(model, METHOD_FOR_FORMAT[arguments.format])())


command = Command("print a model, or export it", add_arguments, run)
