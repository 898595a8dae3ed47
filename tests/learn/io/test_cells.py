"""Cells as people type them mean the same in a file, a DataFrame and the exports."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_learn import FormulaClassifier, read_table
from evomed_learn.checks.leakage import find_leaks
from evomed_learn.io.labels import clean_labels, target_numbers
from evomed_learn.io.measurements import find_sentinels
from evomed_learn.notices import DataNotice
from evomed_learn.outcomes.labels import positive_class
from evomed_learn.preprocessing.schema import Schema, as_table
from learn.export.models import assert_exports_agree, in_sqlite, model_of

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")

RNG, ROWS = np.random.default_rng(0), np.arange(120)
CLEAN = pd.DataFrame(
    {
        "age": np.where(ROWS % 10, RNG.integers(20, 90, 120), np.nan),
        "troponin": RNG.lognormal(-3.5, 1, 120).round(3).clip(0.01),
        "egfr": RNG.integers(20, 110, 120).clip(max=90),
        "smoker": RNG.choice(["no", "yes"], 120),
        "sex": RNG.choice(["female", "male"], 120),
    }
)
WIDE = {code: code + 0xFEE0 for code in b"0123456789."}


def respelt(name, spell):
    return CLEAN.assign(**{name: [spell(cell, row) for row, cell in enumerate(CLEAN[name])]})


def in_turn(**spellings):
    return lambda cell, row: spellings[cell][row % len(spellings[cell])]


def blank_as(*cells):
    return lambda age, row: cells[row // 10 % len(cells)] if np.isnan(age) else age


MESSY = {
    "below a limit": respelt("troponin", lambda x, _: "<0.01" if x == 0.01 else x),
    "above a limit": respelt("egfr", lambda x, n: (">90", "≥ 90", ">=90")[n % 3] if x == 90 else x),
    "percent": respelt("egfr", lambda x, n: f"{x}{' ' * (n % 2)}%"),
    "a unit": respelt("egfr", lambda x, n: f"{x}{(' mmHg', 'mm Hg', ' MMHG')[n % 3]}"),
    "a long unit": respelt("egfr", lambda x, _: f"{'>' * (x == 90)}{x}mL/min/1.73m²"),
    "a power as unit": respelt("troponin", lambda x, _: f"{x} 10^9/L"),
    "a forgotten unit": respelt("egfr", lambda x, n: f"{x} µg/l" if n else x),
    "a unit and codes": respelt("age", lambda x, _: f"{np.nan_to_num(x, nan=999):g} years"),
    "footnote marks": respelt("egfr", lambda x, n: f"{x}{'*†'[n % 2]}" if n % 7 == 0 else x),
    "yes and no": respelt("smoker", in_turn(no=["N", "0", "FALSE"], yes=["Y", "1", "TRUE", "ja"])),
    "mostly 0 and 1": respelt("smoker", in_turn(no=["0"] * 9 + ["no"], yes=["1"])),
    "M and male": respelt("sex", in_turn(female=["F", "female", "w"], male=["M", "m", "male"])),
    "ticks": respelt("smoker", in_turn(no=[None], yes=["x", "X", "✓"])),
    "ones as ticks": respelt("smoker", in_turn(no=[np.nan], yes=[1])),
    "999": respelt("age", blank_as(999)),
    "several codes": respelt("age", blank_as(-9, 998, 999.9, -1, 9999)),
    "errors": respelt("age", blank_as("#DIV/0!", "#VALUE!", "#REF!", "#NV")),
    "full width": respelt("troponin", lambda x, _: str(x).translate(WIDE)),
}


def features(table):
    schema = Schema.learn(as_table(table))
    return pd.DataFrame(schema.transform(as_table(table)), columns=schema.feature_names)


@pytest.mark.parametrize("form", MESSY)
def test_a_messy_table_has_the_features_of_the_clean_one(tmp_path, form):
    table, path = MESSY[form], tmp_path / "t.csv"
    pd.testing.assert_frame_equal(features(table), features(CLEAN))
    table.to_csv(path, index=False)
    pd.testing.assert_frame_equal(features(read_table(path)), features(CLEAN))
    text = table.to_csv(index=False, sep=";").replace("0.", "0,").replace("0,0\n", "0\n")
    path.write_text(text.replace(".0;", ";").replace(".0\n", "\n"), encoding="utf-8")
    pd.testing.assert_frame_equal(features(read_table(path, decimal=",")), features(CLEAN))


@pytest.mark.parametrize("form", MESSY)
def test_scoring_and_the_exports_read_as_training_did(form):
    formula = "age / 50 + 9 * troponin - egfr / 70 + `smoker = yes` - `sex = male`"
    table, clean = MESSY[form], model_of(CLEAN, formula)
    model, expected = model_of(table, formula), clean.predict_proba(CLEAN)
    np.testing.assert_array_equal(model.predict_proba(table), expected)
    np.testing.assert_array_equal(model.predict_proba(CLEAN), expected)
    if form == "full width":
        assert in_sqlite(model.to_sql(), table)["prediction"].isna().all()
    else:
        assert_exports_agree(model, table)
    if "limit" in form or form in ("yes and no", "M and male", "errors", "footnote marks"):
        np.testing.assert_array_equal(clean.predict_proba(table), expected)
        assert_exports_agree(clean, table)


def test_another_unit_gets_no_score():
    table = MESSY["a unit"][["egfr"]]
    model, new = model_of(table, "egfr"), pd.DataFrame({"egfr": ["50 kPa", "50 mmHg", "50"]})
    assert model.check(new).tolist() == ["egfr is not a number in mmhg", "", ""]
    assert_exports_agree(model, new)


def test_a_row_of_nothing_has_no_score_though_no_tick_is_an_answer():
    table = MESSY["ticks"][["egfr", "smoker"]]
    new = pd.DataFrame({"egfr": [50, None, 50], "smoker": [None, None, "?!"]})
    both, alone = (model_of(table, f"{start}`smoker = yes`") for start in ("egfr + ", ""))
    assert [bool(note) for note in both.check(new)] == [False, True, True]
    assert [bool(note) for note in alone.check(new)] == [False, False, True]
    assert_exports_agree(both, new)
    assert_exports_agree(alone, new)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*"<>=≤ 59.-e*%s\uff15", "mg", "999"]), max_size=5)))
def test_sql_reads_a_cell_as_the_schema_does_or_withholds_its_row(parts):
    trained = pd.DataFrame({"x": [f"{n - 10} mg" for n in range(110)] + ["999 mg"] * 3})
    trained["kind"] = np.resize(["5", "9", "e"], 113)
    cells = ["5", *map("".join, parts)]
    for formula, new in [
        ("x / 50", pd.DataFrame({"x": cells, "kind": "5"})),
        ("x / 50 + `kind = 5`", pd.DataFrame({"x": 1, "kind": cells})),
    ]:
        model = model_of(trained, formula, categorical=["kind"])
        values, remarks = model._read(new)
        expected = np.where(remarks.withheld, np.nan, model.model_.probabilities(values)[:, 1])
        scored = in_sqlite(model.to_sql(), new)["probability_yes"].astype(float)
        np.testing.assert_allclose(scored.dropna(), expected[scored.notna()])
        assert scored.notna()[0]


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("below a limit", "'<0.01' in .* rows; read as the limit"),
        ("999", "'999' in 12 rows.*read as missing.*--missing 'age='"),
        ("ticks", "or nothing; read as yes or no"),
        ("M and male", "read as two answers"),
    ],
)
def test_what_was_assumed_is_said(form, said):
    with pytest.warns(DataNotice, match=said):
        features(MESSY[form])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["70 kg", "150 lb"] * 3 + [f"{n} kg" for n in range(60, 80)], "'150 lb'"),
        ([f"{n}%" for n in range(20, 60)] + ["0.32"], "0.32 in data row 41 has no unit"),
        ([*map(str, range(20, 60)), "100 mg/dl"], "'100 mg/dl'"),
        (["1", "2", "no", "yes"] * 6, "'no', 'yes'"),
    ],
)
def test_mixed_units_and_codings_are_refused(cells, message):
    with pytest.raises(EvomedError, match=message):
        features(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize(
    "levels",
    [
        ["<40", "40-60", ">60"],
        ["<5 mm", "5-10 mm", ">10 mm"],
        ["2 weeks", "3 months", "4 years"],
        ["1st", "2nd", "3rd"],
        ["1A", "2A", "3A"],
        ["A", "F", "N", "T", "Y"],
        ["no", "x", "yes"],
    ],
)
def test_bands_and_codes_stay_categories(levels):
    assert set(features(pd.DataFrame({"x": levels * 6}))) == {f"x = {each}" for each in levels}


@pytest.mark.parametrize(
    ("values", "more", "codes"),
    [
        (range(18, 97), [99] * 5, ()),
        (range(18, 97), [99, 999], ("999",)),
        (range(60), [99] * 5, ("99",)),
        (range(20, 600), [999], ()),
        (range(20, 600), [999] * 9, ("999",)),
        ([0, 1] * 20, [9] * 3, ("9",)),
        ([0, 1, 2, 3] * 20, [9], ()),
        ([1, 3] * 20, [9] * 20, ()),
        ([0, 1] * 20, [-1] * 20, ()),
        ([1, 2, 3] * 20, [-1], ("-1",)),
        (range(-8, 30), [-9], ()),
        (range(-8, 30), [-99], ("-99",)),
        (range(20), [np.float32(99.9)], ("99.9",)),
    ],
)
def test_a_code_is_told_from_an_extreme(values, more, codes):
    assert find_sentinels(np.array([*values, *more], float)) == codes


def test_a_code_can_be_declared_a_measurement_and_a_limit_is_none():
    def missing(table, **options):
        return Schema.learn(table[["age"]], **options).columns[0].missing

    assert missing(MESSY["999"], missing_values="NA") == ("999",)
    assert "999" not in missing(MESSY["999"], missing_values={"age": ""})
    assert missing(respelt("age", blank_as(">999"))) == ()


def test_targets():
    labels = pd.Series(["Y", "no", "1", "FALSE", "yes", "N", None])
    assert clean_labels(labels).tolist() == [*["yes", "no"] * 3, None]
    assert clean_labels(pd.Series(["Y", "N"])).tolist() == ["Y", "N"]
    assert positive_class(np.array(["N", "Y"]), None) == 1
    assert positive_class(np.array(["no", "yes"]), "N") == 0
    assert positive_class(np.array(["F", "M"]), None) is None
    np.testing.assert_array_equal(target_numbers(MESSY["a unit and codes"]["age"]), CLEAN["age"])
    with pytest.raises(EvomedError, match="'no', 'N', 'FALSE' are one answer"):
        FormulaClassifier().fit(CLEAN, np.resize(labels[:6].to_numpy(object), 120))


def test_a_leak_is_found_through_its_unit():
    leaks = find_leaks(MESSY["percent"][["egfr"]], (CLEAN["egfr"] > 60).to_numpy())
    assert ["'egfr'" in leak.message for leak in leaks] == [True]


@pytest.mark.parametrize("separator", "\t|;,")
def test_points_that_may_part_thousands_are_asked_about(tmp_path, separator):
    path = tmp_path / "t.txt"
    path.write_text("a,b\n950,1\n1.250,2\n12.400,3\n".replace(",", separator))
    with pytest.raises(EvomedError, match="--decimal"):
        read_table(path)
    assert read_table(path, decimal=",")["a"].tolist() == [950, 1250, 12400]


def test_arrow_tables_and_durations(tmp_path):
    stay = pd.to_timedelta(RNG.integers(9, size=120), "D")
    table = CLEAN.assign(stay=stay, at=(pd.Timestamp(0) + stay / 9).time)
    table.to_parquet(tmp_path / "t.parquet")
    arrow = pa.Table.from_pandas(table)
    for X in read_table(tmp_path / "t.parquet"), arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype):
        pd.testing.assert_frame_equal(features(X), features(CLEAN))


def test_a_few_dates_as_day_numbers_are_pointed_out():
    with pytest.warns(DataNotice, match="'seen'.*look like ids or dates"):
        features(CLEAN.assign(seen=45_301 + 7 * (ROWS % 9)))
