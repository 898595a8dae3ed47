"""Every row of a file gets its line, and a row that training cannot support gets no score."""

import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import expit

import evomed_learn
from evomed import EvomedError
from evomed_learn.io import source
from evomed_learn.notices import DataNotice
from learn.export.models import assert_exports_agree, model_of

COLUMNS = ["age", "male", "troponin", "smoker", "ward"]
FORMULA = "0.05 * (age - 60) + male + 4 * troponin + `smoker = yes` - 2 * `ward = north`"
# A row, its score by the formula or None, and what its note says.
ROWS = [
    ([None] * 5, None, "none of the model's columns has a value"),
    ([70, 1, 0.05, "yes", "south"], 2.7, ""),
    ([70, 1, 0.05, "Y", "south"], 2.7, ""),
    ([70, 1, "<0.01", "no", "south"], 1.54, ""),
    ([70, 2, 0.05, "yes", "south"], None, "male is neither 0 nor 1"),
    ([70, 1, 50, "yes", "south"], None, "troponin is far outside its training range"),
    ([93, 1, 0.05, "yes", "south"], 3.7, "age is above its training range: took 90"),
    ([70, None, 0.05, "yes", "south"], 1.95, "male is missing: took 0.25"),
    ([70, 1, "haemolysed", "yes", "south"], None, "troponin is not a number"),
    ([70, 1, 0.05, "former", "south"], None, "smoker is neither no nor yes"),
    ([70, 1, 0.05, None, "west"], 1.2, "smoker is missing: took the average; ward has a new"),
]


def training_table():
    rows = np.arange(240)
    troponin = np.random.default_rng(0).lognormal(-3.5, 1, 240).clip(0.01).round(3)
    smoker, ward = np.where(rows % 2, "yes", "no"), ["north", "north", "south", "east"] * 60
    cells = 30 + rows % 60 + (rows % 60 == 59), (rows % 4 == 0).astype(int), troponin, smoker, ward
    table = pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))
    return table.assign(unused=rows % 7, patient_id=rows)


def saved(formula):
    model = model_of(training_table(), formula)
    model.n_evaluations_, model.stop_reason_, model.logbook_ = 0, "", []
    evomed_learn.save(model, "m.json")
    return evomed_learn.load("m.json")


@pytest.fixture
def model(evomed):
    return saved(FORMULA)


def table_of(rows):
    return pd.DataFrame([cells for cells, _, _ in rows], columns=COLUMNS, dtype=object)


def assert_scored(evomed, name, rows):
    code, out, _ = evomed(f"predict m.json {name}")
    scored = pd.read_csv(StringIO(out)).fillna({"note": ""})
    assert (code, len(scored), scored.columns[-1]) == (0, len(rows), "note")
    scores = np.array([score for _, score, _ in rows], float)
    np.testing.assert_allclose(scored["probability_yes"], expit(0.7 * scores - 0.25))
    assert scored["prediction"].isna().tolist() == np.isnan(scores).tolist()
    for note, (_, _, expected) in zip(scored["note"], rows, strict=True):
        assert note.startswith(expected) if expected else not note


def test_each_kind_of_row_in_the_command_the_estimator_and_the_exports(evomed, model):
    table_of(ROWS).to_csv("new.csv", index=False)
    assert_scored(evomed, "new.csv", ROWS)
    notes = pd.read_csv(StringIO(evomed("predict m.json new.csv")[1]))["note"].fillna("")
    assert model.check(table_of(ROWS)).tolist() == notes.tolist()
    assert_exports_agree(model, table_of(ROWS))


@settings(
    max_examples=45,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.sampled_from([*ROWS, ROWS[0], ROWS[0]]), min_size=1, max_size=25),
    st.sampled_from(["csv", "xlsx", "parquet"]),
    st.sampled_from([1, 3, 200]),
)
def test_output_row_i_belongs_to_input_row_i(evomed, model, monkeypatch, rows, suffix, at_once):
    monkeypatch.setattr(source, "CELLS_AT_ONCE", 1)
    monkeypatch.setattr(source, "MIN_ROWS_AT_ONCE", at_once)
    # A sheet has no trace of empty rows at its end.
    table = table_of(rows := rows + [ROWS[1]] * (suffix == "xlsx"))
    if suffix == "parquet":
        table.astype("string").to_parquet("new.parquet")
    else:
        (table.to_csv if suffix == "csv" else table.to_excel)(f"new.{suffix}", index=False)
    assert_scored(evomed, f"new.{suffix}", rows)


def test_a_blank_line_is_a_row_in_a_table_of_one_column(evomed):
    saved("0.05 * (age - 60)")
    Path("new.csv").write_text('age\n\n70\n\n""\n80\n\n')
    empty = ROWS[0]
    assert_scored(evomed, "new.csv", [empty, ([], 0.5, ""), empty, empty, ([], 1, "")])


def test_an_estimator_scores_every_row_within_the_range_and_warns(model):
    with pytest.warns(DataNotice, match=r"male is neither 0 nor 1 \(data row 1\).*check\(X\)"):
        held = model.predict_proba(table_of([ROWS[4], ROWS[1]]))
    np.testing.assert_array_equal(held[0], held[1])


@pytest.mark.parametrize(
    ("name", "recode"),
    [
        ("troponin", lambda cells: cells * 1000),
        ("troponin", lambda cells: cells / 1000),
        ("age", lambda cells: cells * 12),
        ("male", lambda cells: cells + 1),
        ("smoker", lambda cells: cells.map({"no": "never", "yes": "current"})),
        ("smoker", lambda cells: cells.map({"no": "no", "yes": "current"})),
        ("ward", lambda cells: cells.str[0]),
    ],
)
def test_a_column_in_another_unit_or_coding_is_refused(evomed, model, name, recode):
    table = training_table().assign(ill=["no", "no", "yes"] * 80)
    table[name] = recode(table[name])
    message = f"'{name}' seems to be in another unit or coding"
    with pytest.raises(EvomedError, match=message):
        model.predict(table[:12])
    assert len(model.predict(table[:9])) == 9
    table.to_csv("new.csv", index=False)
    code, _, said = evomed("evaluate new.csv --target ill --model m.json --jobs 1")
    assert code == 2
    assert message in said
    code, _, said = evomed("predict m.json new.csv")
    assert code == 0
    assert message in said


def test_a_loaded_model_needs_just_its_columns_in_any_order(model):
    table = training_table()
    expected = model_of(table, FORMULA).predict_proba(table)
    np.testing.assert_array_equal(model.predict_proba(table[COLUMNS[::-1]].assign(x=1)), expected)
    with pytest.raises(EvomedError, match="no column 'age'"):
        model.predict(table.drop(columns="age"))


def test_a_file_has_only_the_names_of_unused_columns(evomed):
    saved("age")
    schema = json.loads(text := Path("m.json").read_text())["schema"]
    assert [column["name"] for column in schema["columns"]] == ["age"]
    assert "ward" in schema["names"]
    assert "north" not in text


def test_a_rare_finding_coded_1_and_2_is_refused():
    table = pd.DataFrame({"stroke": (np.arange(200) % 25 == 0).astype(int)})
    with pytest.raises(EvomedError, match="training had 0 or 1"):
        model_of(table, "stroke").predict(table + 1)


def test_notes_of_many_columns_and_ticks_agree_with_the_exports():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 25))).add_prefix("é").assign(tick=["x", None] * 30)
    model = model_of(table, " + ".join(f"`{name}`" for name in [*table.columns[:-1], "tick = yes"]))
    table.iloc[:, :-1] = table.iloc[:, :-1].mask(rng.random((60, 25)) < 0.2) * 1.5
    table.iloc[:2, :-1] = np.nan
    assert model.check(table)[1] == ROWS[0][2]
    assert model.check(table)[2].count("missing") == table.iloc[2].isna().sum()
    assert_exports_agree(model, table)


@pytest.mark.parametrize(
    ("trained", "near", "far"),
    [
        ([70, 120, 200], [40, 330], [5.5, 0, -1, 400]),
        ([0, 70, 200], [0, 40], [5.5, 450]),
        ([0.01, 0.1, 50], [0, 0.001, 300], [-1, 1000]),
        ([-3, 0, 3], [-9, 0.001, 9], [-10, 10]),
    ],
)
def test_which_values_are_far(trained, near, far):
    notes = model_of(pd.DataFrame({"c": trained}), "c").check(pd.DataFrame({"c": near + far}))
    assert notes.str.contains("far outside").tolist() == [False] * len(near) + [True] * len(far)
