"""evomed predict"""

import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

import evomed_learn
from evomed import Command
from evomed_learn.commands._output import check_output
from evomed_plugins.files import replacing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.json")
    parser.add_argument("data", metavar="DATA", help="a CSV file; columns are matched by name")
    parser.add_argument("-o", "--output", metavar="OUT.csv", help="default: standard output")


def run(arguments: Namespace) -> None:
    import pandas as pd

    from evomed_learn.tables.reading import find_column, read_table

    if arguments.output:
        check_output(arguments.output, arguments.model, arguments.data)
    model, given = evomed_learn.load(arguments.model), read_table(arguments.data)
    used = {name: given[find_column(given, name)] for name in model.used_columns_}
    table = pd.DataFrame(used, index=given.index).reindex(columns=model.preparation_.names)
    if not model.preparation_.named:
        table.columns = range(table.shape[1])
    scored = pd.DataFrame({"prediction": model.predict(table)})
    if hasattr(model, "classes_"):
        scored["prediction"] = scored["prediction"].map({c: _as_text(c) for c in model.classes_})
        scored[[f"probability_{label}" for label in model.classes_]] = model.predict_proba(table)
    with replacing(arguments.output) if arguments.output else nullcontext(sys.stdout) as file:
        scored.to_csv(file, index=False, lineterminator="\n")


def _as_text(label: object) -> object:
    """Keep a spreadsheet from running a label as a formula."""
    return (
        f"'{label}"
        if isinstance(label, str) and re.match(r"[=@\t\r]|[+-]+[^\d.+-]|[+-][\d.]+[^\d.]", label)
        else label
    )


command = Command("score a table's rows with a model, as CSV", add_arguments, run)
