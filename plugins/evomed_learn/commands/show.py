"""evomed show"""

from argparse import ArgumentParser, Namespace

from evomed import Command, EvomedError, catalogue
from evomed.catalogue import OURS
from evomed_learn.commands._models import offering, with_terms
from evomed_learn.notices import notify


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    formats = list(catalogue().offered["exporters"])
    add("--format", choices=formats, default="text", help="default: %(default)s")
    add("--table", metavar="NAME", help="the table that the SQL reads; default: patients")
    add(
        "--dialect",
        metavar="D",
        help="sqlite (the default), postgresql, duckdb, sqlserver or mysql",
    )
    add("--keep", action="append", metavar="COL", help="a column that the SQL carries along")
    add("--front", action="store_true", help="list the best formula of each size")
    add("--terms", type=int, metavar="N", help="show the front's formula of N terms or nodes")


def run(arguments: Namespace) -> None:
    from evomed_learn.methods.saving import load, load_quickly, split_model

    of_sql = "table", "keep", "dialect"
    options = {name: value for name in of_sql if (value := getattr(arguments, name))}
    if options and arguments.format != "sql":
        raise EvomedError("--table, --keep and --dialect go with --format sql")
    exporter = catalogue().offered["exporters"][arguments.format]
    model = (load_quickly if exporter.package == OURS else load)(arguments.model)
    estimator = with_terms(split_model(model)[1], arguments.terms)
    if arguments.front:
        shown = (
            offering(estimator, "pick", "--front")
            .front_.dropna(axis=1)
            .to_string(index=False, float_format="{:.3g}".format)
        )
    else:
        # Only the text tells of an image's features; the other formats take them as columns.
        is_whole = arguments.format == "text" and arguments.terms is None
        shown = exporter.load()(model if is_whole else estimator, **options)
    print(shown.rstrip("\n"))
    if estimator.stop_reason_ == "interrupted":
        say = print if arguments.format == "text" else notify
        say("The search was interrupted: this is only the best model that it had found by then.")


command = Command("print a model, or export it", add_arguments, run)
