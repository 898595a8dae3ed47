"""An evaluation for the terminal."""

from textwrap import fill

from evomed_learn.evaluation import tables
from evomed_learn.evaluation.result import Evaluation

WIDTH = 100


def evaluation_text(evaluation: Evaluation) -> str:
    makers = (
        tables.performance,
        tables.compared,
        tables.confusion,
        tables.by_class,
        tables.by_subgroup,
    )
    sections = [_table(table) for make in makers if (table := make(evaluation))]
    if evaluation.notes:
        notes = (
            fill(n, WIDTH, initial_indent="- ", subsequent_indent="  ") for n in evaluation.notes
        )
        sections.append("\n".join(["Notes", *notes]))
    return "\n\n".join(sections)


def _table(table: tables.Table) -> str:
    """Intervals stand under their values, as they would not fit beside them."""
    lines = [["", *table.header]]
    for name, cells in table.rows:
        lines.append([name, *(cell.value for cell in cells)])
        if any(cell.interval for cell in cells):
            lines.append(["", *map(_interval, cells)])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    laid_out = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in lines
    )
    return "\n".join([table.title, fill(table.caption, WIDTH), "", *laid_out])


def _interval(cell: tables.Cell) -> str:
    return f"({cell.interval.replace(' to', ',')})" if cell.interval else ""
