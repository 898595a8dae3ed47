import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_learn.notices import DataNotice
from evomed_learn.tables.identifiers import check_patients, doubtful_identifiers
from evomed_learn.tables.preparation import Preparation

ROWS = np.arange(120)
VISITS = ROWS // 3


def table_with(name, cells):
    return pd.DataFrame({name: cells, "age": np.arange(len(cells)) % 7})


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("patient_id", ROWS // 12, "identifier"),
        ("site_id", ROWS % 3, "identifier"),
        ("Subject", VISITS, "identifier"),
        ("Unnamed: 0", ROWS, "identifier"),
        ("#", ROWS + 1, "identifier"),
        ("who", [f"P{n:03}" for n in VISITS], "identifier"),
        ("seen", 20200101 + ROWS % 28, "dates"),
        ("visit date", 44000 + ROWS % 9, "dates"),
        ("seen", ["2020-01", "2021-11"] * 60, "dates"),
        ("seen", ["Jan-20", "Feb-21"] * 60, "dates"),
        ("seen", ["Monday, 3 May 2021", "Friday, 7 May 2021"] * 60, "dates"),
        ("seen", ["08:30", "14:05"] * 60, "dates"),
        ("ticked", ["x", None] * 60, "one value and blanks"),
    ],
)
def test_left_out_and_said(name, cells, reason):
    with pytest.warns(DataNotice, match=f"{reason}.*{name}"):
        assert Preparation.learn(table_with(name, cells)).feature_names == ["age"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("uric_acid", ROWS % 50),
        ("LV ID mm", 40 + ROWS % 30),
        ("index", ROWS % 40),
        ("NO", ROWS % 40),
        ("case", ROWS % 2),
        ("platelets", 150_000 + ROWS * 1000),
        ("days to date", ROWS % 90),
        ("titre", ["1:40", "1:80", "1:160"] * 40),
        ("stage", ["T1", "T2a", "T3"] * 40),
        ("band", ["<40", "40-60", ">60"] * 40),
    ],
)
def test_a_finding_is_used_without_a_word(name, cells):
    table = table_with(name, cells)
    with warnings.catch_warnings(action="error"):
        assert Preparation.learn(table).left_out == {}
    assert doubtful_identifiers(table) == []
    check_patients(table)


@pytest.mark.parametrize("cells", [ROWS + 18, 1_000_025 + VISITS * 977, 44_000 + ROWS // 2])
def test_what_may_be_either_is_used_and_said(cells):
    table = table_with("dose", cells)
    with pytest.warns(DataNotice, match="'dose' is used as a measurement"):
        assert Preparation.learn(table).left_out == {}
    assert doubtful_identifiers(table) == ["dose"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(-100, 10**6), st.integers(1, 3), st.integers(2, 300))
def test_numbers_are_never_dropped_for_their_spread(start, step, count):
    with warnings.catch_warnings(action="ignore"):
        assert not Preparation.learn(table_with("dose", start + step * np.arange(count))).left_out


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("PatientID", VISITS),
        ("id", ROWS // 30),
        ("lesion id", VISITS),
        ("record_id", ROWS // 15),
        ("study_id", ROWS // 15),
        ("patient_nbr", VISITS),
        ("RID", VISITS),
        ("chart_no", VISITS),
        ("MRN", [f"a{n}" if n % 2 else f" A{n + 1}" for n in ROWS]),
        ("who", [f"P{n:03}" for n in VISITS]),
    ],
)
def test_a_repeated_patient_is_refused_until_grouped(name, cells):
    table = table_with(name, cells)
    with pytest.raises(EvomedError, match=f"data row 1 and data row 2.*--group '{name}'"):
        check_patients(table)
    check_patients(table, ROWS // 30)


def test_only_a_parted_patient_is_refused():
    check_patients(
        pd.DataFrame({"id": ROWS, "ward_id": ROWS % 4, "mrn": [None, 1, 2] + [None] * 117})
    )
    with pytest.raises(EvomedError, match="'patient'"):
        check_patients(table_with("patient", VISITS), groups=ROWS // 2)
