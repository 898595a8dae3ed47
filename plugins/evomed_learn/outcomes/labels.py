"""Class labels: their spellings, and which one is positive."""

import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.io.cells import ANSWERS, answers_among, cell_key, synonyms, text_key
from evomed_learn.limits import MAX_CLASSES
from evomed_learn.notices import listing, notify

EVIDENT_PAIRS = (
    *(pair for pair in ANSWERS if "male" not in pair[1]),
    (("-1",), ("1",)),
    (("absent",), ("present",)),
    (("benign",), ("malignant",)),
)


def class_number(label: object, classes: Array, setting: str) -> int:
    """Where a label that the user names stands among the classes."""
    for spelling in str, cell_key:
        spelt = [spelling(each) for each in classes.tolist()]
        if spelling(label) in spelt:
            return spelt.index(spelling(label))
    if meant := synonyms(spelt).get(cell_key(label)):
        return spelt.index(meant)
    raise EvomedError(f"{setting} names {label!r}, but the classes are {listing(classes, 20)}")


def positive_class(classes: Array, pos_label: object) -> int | None:
    """The number of the class that is stated to be positive, or evidently is."""
    if pos_label is not None:
        return class_number(pos_label, classes, "the positive label")
    keys = [cell_key(label) for label in classes.tolist()]
    for no, yes in EVIDENT_PAIRS if len(keys) == 2 else ():
        for number in 0, 1:
            if keys[number] in yes and keys[1 - number] in no:
                return number
    return None


def required_positive(classes: Array, pos_label: object, purpose: str) -> int:
    """The positive class, where a guess could turn a result into its opposite."""
    if (number := positive_class(classes, pos_label)) is None:
        raise EvomedError(
            f"{purpose} depends on which of {listing(classes, 20)} is the positive label; "
            "name it with --positive (pos_label=)"
        )
    return number


def check_spellings(classes: Array) -> None:
    """Refuse two labels that may well be one. Which they are, only the caller can know."""
    spelt: dict[str, object] = {}
    for label in classes.tolist():
        if (twin := spelt.setdefault(text_key(label), label)) != label:
            raise EvomedError(
                f"the labels {twin!r} and {label!r} differ only in case or spaces; spell them "
                "alike if they are one class, and else rename one"
            )
    for spellings in answers_among(spelt):
        if len(alike := [spelt[key] for key in spellings if key in spelt]) > 1:
            raise EvomedError(f"the labels {listing(alike)} are one answer; spell them alike")


def check_classes(labels: pd.Series) -> None:
    """Refuse clean labels that are measurements, and point out those that may be misspelt."""
    counts = labels.value_counts()
    if len(counts) > MAX_CLASSES or any(isinstance(label, float) for label in counts.index):
        raise EvomedError(
            f"the target {labels.name!r} is continuous, or has more than {MAX_CLASSES} classes: "
            f"{listing(counts.index)}; to predict a number, pass --regression to `evomed fit`"
        )
    if len(rare := counts.index[counts < 3]) and counts.max() >= 20:
        notify(f"the label {listing(rare)} is in fewer than 3 rows; check its spelling")
