"""evomed check"""

from argparse import ArgumentParser, Namespace
from typing import Any

from evomed import Command, EvomedError
from evomed_learn.commands._fitting import add_table_arguments
from evomed_learn.commands._reading import holds_images
from evomed_learn.commands._training_table import mention_leaks, screen


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table")
    add_table_arguments(parser)
    parser.set_defaults(set=[])


def run(arguments: Namespace) -> None:
    from evomed_learn.checks.patients import copies_as_patients
    from evomed_learn.commands._column_lines import column_lines

    if holds_images(arguments, None, has_model=False):
        raise EvomedError(f"{arguments.data} holds images, and only a table has columns to check")
    found = screen(arguments)
    if found.groups is None and found.labels is not None:
        found.groups = copies_as_patients(found.table, found.outcome.to_numpy())
    learned: dict[str, Any] = found.survey(arguments)
    if not found.problems and all(isinstance(each, str) for each in learned.values()):
        found.problems[""] = "no column is left to learn from"
    if not found.table.empty:
        mention_leaks(arguments, found)
    print(f"{len(found.table):,} rows", *column_lines(arguments, found, learned), sep="\n")
    if not (count := len(found.problems)):
        print("\nNo problems.")
        return
    print("\nProblems:", *(f"- {each}" for each in found.problems.values()), sep="\n")
    raise EvomedError(f"the table has {count:,} problem{'s' * (count > 1)}")


command = Command("say how each column of a table is read, and what is wrong", add_arguments, run)
