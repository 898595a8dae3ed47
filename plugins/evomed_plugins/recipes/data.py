"""A recipe's table of numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evomed import Array, EvomedError, catalogue, check_name
from evomed_plugins.column_names import find_column

KEYS = ("file", "target", "weight", "drop")


@dataclass(frozen=True, eq=False)
class Data:
    """What a table gives to the parameters of these names that a recipe leaves out."""

    settings: Mapping[str, Any]
    arguments: dict[str, Any]


def read_data(settings: Any, folder: Path, outer: Data | None) -> Data:
    """Read a `data` table. One within another has the same inputs, matched by name."""
    if not isinstance(settings, dict):
        raise EvomedError('data must be a table, such as {file = "rows.csv", target = "y"}')
    for name in settings:
        check_name("data setting", name, KEYS)
    if outer:
        settings = {k: v for k, v in outer.settings.items() if k != "drop"} | settings
    file, target, weight = (settings.get(key) for key in KEYS[:3])
    drop = settings.get("drop", [])
    if not isinstance(file, str) or not isinstance(drop, list):
        raise EvomedError("data needs file as text, and drop as a list of columns")
    table = catalogue().component("read-table")(folder / file)
    named = {"y": target, "sample_weight": weight}.items()
    special = {key: find_column(table, str(name)) for key, name in named if name is not None}
    others = {*special.values(), *(find_column(table, str(given)) for given in drop)}
    names = outer.arguments["names"] if outer else [c for c in table.columns if c not in others]
    if not names:
        raise EvomedError(f"{file} has no column left for inputs")
    inputs = [find_column(table, name, by_position=False) for name in names]
    X = np.column_stack([_numbers(table[name], file) for name in inputs])
    columns = {name: _numbers(table[column], file) for name, column in special.items()}
    return Data(settings, {"X": X, "n_inputs": len(names), "names": names} | columns)


def _numbers(column: Any, file: str) -> Array:
    import pandas as pd

    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not (finite := np.isfinite(numbers)).all():
        cell = column.iloc[row := int(finite.argmin())]
        raise EvomedError(
            f"{file} has {'a missing value' if pd.isna(cell) else repr(str(cell))} in column "
            f"{column.name!r}, data row {row + 1}; a recipe needs numbers, so drop the column "
            "or use evomed fit"
        )
    return np.asarray(numbers)
