import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_learn.io.labels import clean_labels
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import hold_out, stratified_folds
from evomed_learn.notices import DataNotice
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.labels import positive_class, required_positive
from evomed_learn.preprocessing.schema import Schema, as_table


def features(cells, **options):
    """Each cell stands for five patients, so that its text is named."""
    table = as_table(pd.DataFrame({"c": cells}))
    schema = Schema.learn(table, counts=np.full(len(table), 5), **options)
    return dict(zip(schema.feature_names, schema.transform(table).T.tolist(), strict=True))


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2, np.nan, 6],
        ["1", " 2.0", "?", "6"],
        [1, "2", None, 6.0],
        pd.array([1, 2, None, 6]),
        ["1", "2", "NA", "6e0"],
    ],
)
def test_a_blank_number_is_the_median(cells):
    assert features(cells) == {"c": [1, 2, 2, 6]}


def test_declared_missing_values():
    assert features([0, 2, 4, 9], missing_values={"c": 0}) == {"c": [4, 2, 4, 9]}
    assert features(["n.d.", "2", "4", "0"], missing_values=["N.D.", 0]) == {"c": [3, 2, 4, 3]}


def test_categories_ignore_case_and_spaces_and_keep_none():
    found = features(["None", "mild", " MILD", "mild", "severe", None])
    assert found == {
        "c = mild": [0, 1, 1, 1, 0, 0.6],
        "c = None": [1, 0, 0, 0, 0, 0.2],
        "c = severe": [0, 0, 0, 0, 1, 0.2],
    }


def test_codes_match_however_they_are_spelt():
    schema = Schema.learn(pd.DataFrame({"thal": [3, 6, 7, 3] * 5}), categorical=["thal"])
    scored = schema.transform(pd.DataFrame({"thal": ["7.0", 6.0, 9]}))
    assert scored.tolist() == [[0, 0, 1], [0, 1, 0], [0.5, 0.25, 0.25]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "~5", "7"], "'~5' .first in data row 3"),
        (["1", "n.d.", "3"], "'n.d.'"),
        (["1,234", "2,500"], "'1,234'"),
        ([f"{n} kg" for n in range(60, 80)] + ["150 lb"], "numbers in kg.*'150 lb'"),
        (["120/80", "135/85", "120/80"], "'120/80'"),
        ([1, np.inf], "infinite in data row 2"),
    ],
)
def test_a_number_column_with_a_stray_is_refused(cells, message):
    with pytest.raises(EvomedError, match=message):
        features(cells)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("PatientID", np.arange(100) // 3 * 11, "identifier"),
        ("code", [f"P{n}" for n in range(100)], "identifier"),
        ("No.", np.random.default_rng(0).permutation(120)[:100], "identifier"),
        ("seen", pd.date_range("2020-01-01", periods=100), "dates"),
        ("seen", ["01/02/2020", "13/02/2020"] * 50, "dates"),
        ("seen", ["1 Feb 2020", "3 March 2021"] * 50, "dates"),
        ("site", ["a"] * 100, "never varies"),
        ("note", [None] * 100, "empty"),
    ],
)
def test_what_must_not_be_learned_from_is_left_out(name, cells, reason):
    table = pd.DataFrame({name: cells, "uric_acid": np.arange(100) % 50})
    with pytest.warns(DataNotice, match=f"{reason}.*{name}"):
        assert Schema.learn(table).feature_names == ["uric_acid"]


def test_numbers_among_categories_are_said():
    with pytest.warns(DataNotice, match="numbers beside 'A', 'B'"):
        assert list(features(["0", "A", "B", "A"])) == ["c = 0", "c = A", "c = B"]


def test_limits_and_repeated_names():
    with pytest.raises(EvomedError, match="1,001 categories"):
        features(list(range(1001)) * 5, categorical=["c"])
    with pytest.raises(EvomedError, match="20,001 columns"):
        Schema.learn(as_table(np.zeros((2, 20_001))))
    with pytest.raises(EvomedError, match="more than one column is called 'a'"):
        Schema.learn(pd.DataFrame([[1, 2]], columns=["a", "a"]))


def test_labels():
    assert clean_labels(pd.Series(["Yes", "yes ", "yes", "yes", "no", ""])).tolist() == [
        *["yes"] * 4,
        "no",
        None,
    ]
    assert clean_labels(pd.Series(["1", "2.0", "3,0"])).tolist() == [1, 2, 3]
    assert set(clean_labels(pd.Series(["sévère", "sévère", "se\u0301vère", "Sévère."]))) == {
        "sévère"
    }
    with pytest.raises(EvomedError, match=r"recall depends on which of '2', '4'.*--positive"):
        required_positive(np.array([2, 4]), None, "recall")
    assert positive_class(np.array(["Malignant", "benign"]), None) == 0
    assert positive_class(np.array(["disease", "healthy"]), None) is None
    assert positive_class(np.array([2, 4]), "4") == 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=2, max_size=60),
    st.floats(0, 0.9),
)
def test_splits_keep_patients_whole_and_classes_in_training(rows, fraction):
    y, groups = np.transpose(rows)
    training = Dataset(np.zeros((len(y), 1)), y, np.ones(len(y)), groups, Classes.of(4))
    held = hold_out(training, fraction, np.random.default_rng(0))
    assert not set(groups[held]) & set(groups[~held])
    assert set(y[~held]) == set(y)
    folds = stratified_folds(training, 3, np.random.default_rng(0))
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))


def test_splits_are_stratified():
    y = np.repeat([0, 1], [90, 10])
    training = Dataset(np.zeros((100, 1)), y, np.ones(100), np.arange(100), Classes.of(2))
    assert np.bincount(y[hold_out(training, 0.2, np.random.default_rng(0))]).tolist() == [18, 2]
    assert (
        np.bincount(stratified_folds(training, 5, np.random.default_rng(0))[y == 1]).tolist()
        == [2] * 5
    )
