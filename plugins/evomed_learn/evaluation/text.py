"""An evaluation for the terminal, and for a notebook."""

from collections.abc import Mapping
from html import escape
from textwrap import fill

import pandas as pd

from evomed_learn.evaluation.table import Cell, Table

WIDTH = 100
# Curves say these better.
NOT_PRINTED = ("calibration", "net_benefit")


def as_text(summary: list[str], tables: Mapping[str, Table], notes: list[str]) -> str:
    shown = (_table(table) for key, table in tables.items() if key not in NOT_PRINTED)
    return "\n\n".join([_list("Summary", summary), *shown, _list("Notes", notes)]).strip()


def as_html(summary: list[str], tables: Mapping[str, Table], notes: list[str]) -> str:
    parts = [f"<ul>{''.join(f'<li>{escape(each)}</li>' for each in [*summary, *notes])}</ul>"]
    for table in (table for key, table in tables.items() if key not in NOT_PRINTED):
        names, rows = zip(*table.shown, strict=True)
        texts = [[f"{each.text} {_interval(each)}" for each in cells] for cells in rows]
        parts.append(f"<h4>{escape(table.title)}</h4>")
        parts.append(pd.DataFrame(texts, list(names), table.titles).to_html())
        parts.append(f"<p><small>{escape(table.caption)}</small></p>")
    return "\n".join(parts)


def _list(title: str, items: list[str]) -> str:
    lines = [fill(each, WIDTH, initial_indent="- ", subsequent_indent="  ") for each in items]
    return "\n".join([title, *lines]) if lines else ""


def _table(table: Table) -> str:
    """Intervals stand under their values, as they would not fit beside them."""
    lines = [["", *table.titles]] * any(table.titles)
    for name, cells in table.shown:
        lines.append([name, *(cell.text for cell in cells)])
        if any(cell.range_text for cell in cells):
            lines.append(["", *map(_interval, cells)])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    laid_out = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in lines
    )
    return "\n".join([table.title, fill(table.caption, WIDTH), "", *laid_out])


def _interval(cell: Cell) -> str:
    return f"({cell.range_text.replace(' to', ',')})" if cell.range_text else ""
