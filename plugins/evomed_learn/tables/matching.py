"""Finding a model's columns in a new table."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from evomed import EvomedError
from evomed_learn.notices import listing
from evomed_learn.tables.layout import numbered_name
from evomed_learn.tables.preparation import Preparation
from evomed_learn.tables.reading import find_column


def match_columns(
    preparation: Preparation, used: Collection[str], given: Sequence[str]
) -> dict[str, str]:
    """For each column that the model uses, what the table calls it.

    Without a header, a table holds the model's columns alone, or is laid out as in training.
    """
    if list(given) == [numbered_name(i) for i in range(len(given))]:
        if len(given) == len(preparation.names):
            return {n: g for n, g in zip(preparation.names, given, strict=True) if n in used}
        if not set(preparation.names) <= set(given):
            raise EvomedError(
                f"the table has no header and {len(given)} columns, but the model was fitted on "
                f"{len(preparation.names)}"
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


def as_trained(
    preparation: Preparation, table: pd.DataFrame, matches: Mapping[str, str]
) -> pd.DataFrame:
    """The table with the columns of training in their order. Those not in use are blank."""
    blank = pd.Series(np.nan, index=table.index)
    columns = {
        name if preparation.named else position: table[matches[name]] if name in matches else blank
        for position, name in enumerate(preparation.names)
    }
    return pd.DataFrame(columns, copy=False)
