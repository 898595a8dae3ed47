import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_learn.checks.patients import check_patients, doubtful_identifiers, hidden_identifiers
from evomed_learn.notices import DataNotice
from evomed_learn.preprocessing.schema import Schema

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
        ("ticked", ["seen", None] * 60, "one value and empty cells"),
    ],
)
def test_left_out_and_said(name, cells, reason):
    with pytest.warns(DataNotice, match=f"{reason}.*{name}"):
        assert Schema.learn(table_with(name, cells)).feature_names == ["age"]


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
        assert Schema.learn(table).left_out == {}
    assert doubtful_identifiers(table) == []
    check_patients(table)


@pytest.mark.parametrize(
    "cells", [ROWS + 18, VISITS + 1, 1_000_025 + VISITS * 977, 44_000 + ROWS // 2]
)
def test_what_may_be_either_is_used_and_said(cells):
    table = table_with("dose", cells)
    with pytest.warns(DataNotice, match="'dose' is used as a measurement"):
        assert Schema.learn(table).left_out == {}
    assert doubtful_identifiers(table) == ["dose"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(-100, 10**6), st.integers(1, 3), st.integers(2, 300))
def test_numbers_are_never_dropped_for_their_spread(start, step, count):
    with warnings.catch_warnings(action="ignore"):
        assert not Schema.learn(table_with("dose", start + step * np.arange(count))).left_out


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


def visits(seed, n_patients=60):
    """One to four visits a patient, in no order. Sex and the label are the patient's own."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_patients), rng.integers(1, 5, n_patients)))
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], n_patients)[who]})
    return (
        table.assign(glucose=rng.normal(size=len(who))),
        who,
        rng.integers(2, size=n_patients)[who],
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("step", [1, 7])
def test_an_id_with_any_name_shows_in_the_rows_that_share_it(seed, step):
    table, who, ill = visits(seed)
    assert hidden_identifiers(table.assign(kind=1 + step * who), ill) == ["kind"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([60, 300, 3000]))
def test_an_even_measurement_is_no_id_whatever_follows_from_it(seed, rows):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, rows)
    table = pd.DataFrame({"age": age, "born": 2020 - age, "decade": age // 10})
    table = table.assign(band=np.where(age < 50, "young", "old"), pulse=rng.integers(50, 99, rows))
    assert hidden_identifiers(table, age + rng.normal(0, 10, rows) > 60) == []
    assert doubtful_identifiers(table) == []


@pytest.mark.parametrize("rows", [150, 400, 1000])
def test_a_number_that_many_share_is_no_patient(rows):
    rng = np.random.default_rng(0)
    smokes, days = rng.random(rows) < 0.4, np.minimum(rng.integers(1, 800, rows), 365)
    table = pd.DataFrame({"years": rng.integers(1, 56, rows), "packs": rng.integers(1, 31, rows)})
    table = table.mul(smokes, axis=0).assign(days_followed=days)
    assert hidden_identifiers(table, (days < 365) & (rng.random(rows) < 0.5)) == []


def test_a_table_may_be_sorted_by_a_measurement():
    rng = np.random.default_rng(0)
    columns = {"age": rng.integers(18, 81, 400), "days": 1 + rng.poisson(3, 400) ** 2 // 2}
    assert doubtful_identifiers(pd.DataFrame(columns).apply(np.sort)) == []


def test_a_long_column_is_judged_by_its_commonest_spellings():
    rows = np.arange(6000)
    table = table_with("note", [f"seen on ward, item {n} of the list" for n in rows])
    table["seen"] = (pd.Timestamp("2001-01-01") + pd.to_timedelta(rows, "D")).astype(str)
    table["who"] = [f"P{n // 2:04}" for n in rows]
    table["level"] = [f"{n / 7:.3f}" for n in rows]
    with pytest.warns(DataNotice):
        schema = Schema.learn(table)
    assert schema.feature_names == ["age", "level"]
    assert schema.left_out["seen"] == "holds dates or times"
    with pytest.raises(EvomedError, match="'who' looks like a patient's id"):
        check_patients(table)
