"""From a column to the subgroups that results are given for."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.io.cells import key_number
from evomed_learn.io.spellings import Cells

MAX_SUBGROUPS, MAX_CODES = 20, 10
# Estimates of fewer patients say little, and would give those patients' outcomes away.
MIN_PATIENTS = 10


def split_into_subgroups(values: Any, n_rows: int) -> dict[str, Array]:
    """A mask of rows by name. Measurements are cut at quartiles; missing values are one."""
    if np.shape(values) != (n_rows,):
        raise EvomedError(f"subgroups must have one entry for each of the {n_rows} rows")
    cells = Cells(pd.Series(values))
    tally, keys = cells.tally(), cells.keys[cells.codes]
    numbers = cells.numbers[cells.codes]
    all_numbers = np.isfinite(numbers[keys != ""]).all()
    if all_numbers and len(tally) > MAX_CODES:
        masks = _quarters(numbers)
    elif len(tally) > MAX_SUBGROUPS:
        raise EvomedError(f"there are {len(tally):,} subgroups; the limit is {MAX_SUBGROUPS}")
    else:
        order = sorted(tally, key=key_number) if all_numbers else tally
        masks = {tally[key][0]: keys == key for key in order}
    return {name: rows for name, rows in (masks | {"(missing)": keys == ""}).items() if rows.any()}


def _quarters(numbers: Array) -> dict[str, Array]:
    cuts = np.unique(np.nanquantile(numbers, [0.25, 0.5, 0.75], method="lower"))
    shown = [f"{cut:.10g}" for cut in cuts]
    middle = (f"over {low} up to {high}" for low, high in pairwise(shown))
    names = [f"up to {shown[0]}", *middle, f"over {shown[-1]}"]
    quarter = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers))
    return {name: quarter == number for number, name in enumerate(names)}
