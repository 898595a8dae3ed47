"""Class labels: their spellings, and which one is positive."""

from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.notices import listing
from evomed_learn.tables.cells import cell_key, key_number
from evomed_learn.tables.columns import Cells

MOST_CLASSES = 100
EVIDENT_PAIRS = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("negative", "positive"),
    ("absent", "present"),
    ("benign", "malignant"),
)


def class_number(label: object, classes: Array, setting: str) -> int:
    """Where a label that the user names stands among the classes."""
    for spelling in str, cell_key:
        spelt = [spelling(each) for each in classes.tolist()]
        if spelling(label) in spelt:
            return spelt.index(spelling(label))
    raise EvomedError(f"{setting} names {label!r}, but the classes are {listing(classes, 20)}")


def positive_class(classes: Array, pos_label: object) -> int | None:
    """The number of the class that is stated to be positive, or evidently is."""
    if pos_label is not None:
        return class_number(pos_label, classes, "the positive label")
    keys = [cell_key(label) for label in classes.tolist()]
    return next(
        (keys.index(pair[1]) for pair in EVIDENT_PAIRS if sorted(keys) == sorted(pair)), None
    )


def clean_labels(series: pd.Series) -> pd.Series:
    """Labels as read from a file: one spelling for each, numbers as numbers, blanks as NA."""
    cells = Cells(series)
    labels: dict[str, Any] = {key: name for key, (name, _) in cells.tally().items()}
    numbers = {key: key_number(key) for key in labels}
    if all(number.is_integer() for number in numbers.values()):
        labels = {key: int(number) for key, number in numbers.items()}
    elif not np.isnan(list(numbers.values())).any():
        labels = numbers
    spelt = np.array([labels.get(key) for key in cells.keys], dtype=object)
    return pd.Series(spelt[cells.codes], index=series.index, name=series.name, dtype=object)
