"""Finding a model's columns in a new table."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from evomed import EvomedError
from evomed_learn.io.layout import numbered_name
from evomed_learn.notices import listing
from evomed_learn.preprocessing.columns import CategoryColumn
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.column_names import find_column


def match_columns(schema: Schema, used: Collection[str], given: Sequence[str]) -> dict[str, str]:
    """For each column that the model uses, what the table calls it.

    Without a header, a table holds the model's columns alone, or is laid out as in training.
    """
    if list(given) == [numbered_name(i) for i in range(len(given))]:
        if len(given) == len(schema.names):
            return {n: g for n, g in zip(schema.names, given, strict=True) if n in used}
        if not set(schema.names) <= set(given):
            raise EvomedError(
                f"the table has no header and {len(given)} columns, but the model was fitted on "
                f"{len(schema.names)}"
            )
    found, problems = {}, []
    for name in used:
        try:
            found[name] = find_column(given, name, by_position=False)
        except EvomedError as error:
            problems.append((name, error))
    if problems:
        others = listing((name for name, _ in problems[1:]), 20)
        raise EvomedError(f"{problems[0][1]}" + f" (it also lacks {others})" * bool(others))
    if len(set(found.values())) < len(found):
        raise EvomedError("the model has columns whose names differ only in case; spell them alike")
    return found


def category_columns(schema: Schema, matches: Mapping[str, str]) -> set[str]:
    """What the table calls the columns that are to be read as codes."""
    names = (column.name for column in schema.columns if isinstance(column, CategoryColumn))
    return {matches[name] for name in names if name in matches}


def as_trained(schema: Schema, table: pd.DataFrame, matches: Mapping[str, str]) -> pd.DataFrame:
    """The table with the columns of training in their order. Those not in use are missing."""
    used = table[list(matches.values())].set_axis(list(matches), axis=1)
    whole = used.reindex(columns=schema.names)
    return whole if schema.named else whole.set_axis(range(whole.shape[1]), axis=1)
