"""From a column to the subgroups, or the sites, that results are given for."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.evaluation.cohort import Cohort
from evomed_learn.io.cells import key_number
from evomed_learn.io.spellings import Cells
from evomed_learn.preprocessing.counts import MIN_PATIENTS
from evomed_learn.preprocessing.ranges import round_step

MAX_SUBGROUPS, MAX_SITES, MAX_CODES = 20, 200, 10
MISSING, RARE = "(missing)", "(rare values)"


def named_columns(given: Any, default: str, n_rows: int) -> dict[str, pd.Series]:
    """One column, or several in a DataFrame or a dict."""
    if given is None:
        return {}
    if not isinstance(given, pd.DataFrame | dict):
        given = {getattr(given, "name", None) or default: given}
    if any(np.shape(values) != (n_rows,) for _, values in given.items()):
        raise EvomedError(f"each {default} column must have one entry for each of {n_rows} rows")
    return {str(name): pd.Series(values) for name, values in given.items()}


def split_into_subgroups(values: pd.Series, cohort: Cohort) -> dict[str, Array]:
    """A mask of rows by name. Measurements are cut at round numbers near their quartiles."""
    cells = Cells(values)
    numbers = cells.numbers[cells.codes]
    if len(cells.tally()) > MAX_CODES and np.isfinite(cells.numbers[cells.keys != ""]).all():
        masks = _quarters(numbers) | {MISSING: np.isnan(numbers)}
        return {name: rows for name, rows in masks.items() if rows.any()}
    return _by_value(cells, cohort, "subgroups", MAX_SUBGROUPS)


def split_into_sites(values: pd.Series, cohort: Cohort) -> dict[str, Array]:
    if len(masks := _by_value(Cells(values), cohort, "sites", MAX_SITES)) < 2:
        raise EvomedError(
            f"leaving one site out takes two sites of {MIN_PATIENTS} patients or more"
        )
    return masks


def _by_value(cells: Cells, cohort: Cohort, kind: str, most: int) -> dict[str, Array]:
    """Missing values are one group, and so are all values that would point to a few patients."""
    tally = cells.tally()
    if len(tally) > most:
        raise EvomedError(f"there are {len(tally):,} {kind}; the limit is {most}")
    are_numbers = np.isfinite(cells.numbers[cells.keys != ""]).all()
    masks, rare = {}, np.zeros(len(cells.codes), bool)
    for key in sorted(tally, key=key_number) if are_numbers else tally:
        if cohort.count_patients(rows := (cells.keys == key)[cells.codes]) < MIN_PATIENTS:
            rare |= rows
        else:
            masks[tally[key][0]] = rows
    masks |= {RARE: rare, MISSING: (cells.keys == "")[cells.codes]}
    return {name: rows for name, rows in masks.items() if rows.any()}


def _quarters(numbers: Array) -> dict[str, Array]:
    quartiles = np.nanquantile(numbers, [0.25, 0.5, 0.75])
    step = round_step((np.ptp(quartiles) or np.nanstd(numbers)) / 2.5)
    shown = [f"{cut:z.12g}" for cut in np.unique(np.round(quartiles / step)) * step]
    middle = (f"over {low} up to {high}" for low, high in pairwise(shown))
    names = [f"up to {shown[0]}", *middle, f"over {shown[-1]}"]
    quarter = np.where(np.isnan(numbers), -1, np.searchsorted(list(map(float, shown)), numbers))
    return {name: quarter == number for number, name in enumerate(names)}
