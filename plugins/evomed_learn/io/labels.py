"""A target, or ids, as a file spells them."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from evomed_learn.io.cells import key_number
from evomed_learn.io.measurements import learn_measurements
from evomed_learn.io.spellings import Cells, missing_keys
from evomed_learn.notices import listing, notify


def clean_labels(series: pd.Series, missing: Iterable[object] = ()) -> pd.Series:
    """Labels as read from a file: one spelling for each, numbers as numbers, NA if missing."""
    cells = Cells(series, missing_keys(missing))
    # A full stop, or another code for the same letter, makes no new label.
    cells.keys = np.array([normalize("NFKC", key).removesuffix(".") for key in cells.keys], object)
    if merged := cells.merge_synonyms():
        notify(f"column {series.name!r} has {listing(merged, 20)}; read as two answers")
    labels: dict[str, Any] = {key: name for key, (name, _) in cells.tally().items()}
    numbers = {key: key_number(re.sub(",0+$", "", key)) for key in labels}
    if all(number.is_integer() for number in numbers.values()):
        labels = {key: int(number) for key, number in numbers.items()}
    elif not np.isnan(list(numbers.values())).any():
        labels = numbers
    spelt = np.array([labels.get(key) for key in cells.keys], dtype=object)
    return pd.Series(spelt[cells.codes], index=series.index, name=series.name, dtype=object)


def target_numbers(series: pd.Series, missing: Iterable[object] = ()) -> pd.Series:
    """A target of numbers as read from a file, with missing values as NaN."""
    values = learn_measurements(str(series.name), series, missing_keys(missing)).values
    return pd.Series(values, index=series.index, name=series.name)
