import gzip
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evomed_learn
from evomed_learn.commands._output import as_text
from evomed_learn.io import source
from evomed_learn.notices import DataNotice

QUICK = "--method offspring-selection --set population_size=100 --set max_evaluations=1e4 --jobs 1"


def clean_table():
    return pd.read_csv("t.csv", keep_default_na=False, na_values=[""])


def scores(text):
    return pd.read_csv(StringIO(text), dtype=str, keep_default_na=False)


def test_scoring_matches_columns_by_name_and_needs_only_the_used_ones(evomed):
    assert evomed(f"fit t.csv --target ILL -o m.json {QUICK}")[0] == 0
    model, table = evomed_learn.load("m.json"), pd.read_csv("t.csv", keep_default_na=False)
    shuffled = table[model.used_columns_[::-1]].assign(id=range(len(table)))
    shuffled.rename(columns=str.upper).to_csv("new.csv", index=False)
    scored = pd.read_csv(StringIO(evomed("predict m.json new.csv")[1]))
    expected = model.predict_proba(table.drop(columns="ill"))[:, 1]
    np.testing.assert_allclose(scored["probability_yes"], expected)
    table.drop(columns="glucose").to_csv("new.csv", index=False)
    assert "no column 'glucose'" in evomed("predict m.json new.csv")[2]


def test_a_messy_copy_gives_the_same_model(evomed):
    clean = evomed(f"fit t.csv --target ill -o m.json {QUICK}")[1]
    table = clean_table()
    table.loc[::5, "ill"] = table["ill"][::5].str.upper() + " "
    table.loc[len(table), "glucose"] = 1.0
    Path("t.csv").write_text(
        "Ward 3\n" + table.to_csv(sep=";", decimal=",", index=False, na_rep="?")
    )
    _, messy, said = evomed(f"fit t.csv --target ill -o m.json {QUICK}")
    assert messy == clean
    assert "left out 1 rows that have no 'ill'" in said


def test_other_formats_give_the_same_model(evomed):
    clean = evomed(f"fit t.csv --target ill -o m.json {QUICK}")[1]
    clean_table().to_excel("t.xlsx", index=False, startrow=2)
    clean_table().to_parquet("t.parquet")
    expected = evomed("predict m.json t.csv")[1]
    for name in "t.xlsx", "t.parquet":
        assert evomed(f"fit {name} --target ill -o m.json {QUICK}")[1] == clean
        assert evomed(f"predict m.json {name}")[1] == expected


def test_without_a_header_columns_go_by_position(evomed):
    evomed(f"fit t.csv --target ill -o named.json {QUICK}")
    expected, table = evomed("predict named.json t.csv")[1], clean_table()
    table.insert(0, "id", 1_000_025 + 977 * table.index)
    table.to_csv("t.data", header=False, index=False, na_rep="?")
    table.iloc[:, 1:-1].to_csv("inputs.data", header=False, index=False)
    fit = f"fit t.data --target -1 -o m.json {QUICK}"
    assert "--no-header" in evomed(fit)[2]
    assert "'column_1' looks like row numbers, ids" in evomed(f"{fit} --no-header")[2]
    assert evomed(f"{fit} --no-header --drop 1 --categorical 3")[0] == 0
    assert evomed_learn.load("m.json").categorical == ["column_3"]
    for files in "m.json t.data", "m.json inputs.data", "named.json inputs.data":
        found = scores(evomed(f"predict {files} --no-header")[1])
        assert found.iloc[:, :-1].equals(scores(expected).iloc[:, :-1])
    assert "no header and 6 columns" in evomed("predict named.json t.data --no-header")[2]


def test_a_repeated_patient_must_be_named(evomed):
    clean_table().assign(patient_id=np.arange(120) // 3).to_csv("t.csv", index=False)
    fit = f"fit t.csv --target ill -o m.json {QUICK}"
    code, _, said = evomed(fit)
    assert (code, Path("m.json").exists()) == (2, False)
    assert "--group 'patient_id'" in said
    for option in "--group", "--drop":
        assert evomed(f"{fit} {option} patient_id")[0] == 0
        assert "patient_id" not in evomed_learn.load("m.json").feature_names_in_


def test_a_measurement_that_looks_like_row_numbers_can_be_kept(evomed):
    clean_table().assign(dose=range(120)).to_csv("t.csv", index=False)
    assert "--keep" in evomed(f"fit t.csv --target ill -o m.json {QUICK}")[2]
    code, _, said = evomed(f"fit t.csv --target ill -o m.json --keep dose {QUICK}")
    assert code == 0
    assert "'dose' is used as a measurement" in said


def test_a_leak_is_pointed_out(evomed):
    table = clean_table()
    table.assign(size=table["age"].where(table["ill"] == "yes")).to_csv("t.csv", index=False)
    assert (
        "missing values in column 'size'" in evomed(f"fit t.csv --target ill -o m.json {QUICK}")[2]
    )


def test_a_stray_is_named_by_its_row_in_the_file_until_it_is_declared(evomed):
    table = clean_table().astype(object)
    table.loc[2, "ill"], table.loc[[7, 9], "glucose"] = None, ["n.d.", "<=5"]
    table.to_csv("t.csv", index=False)
    fit = f"fit t.csv --target ill -o m.json {QUICK}"
    assert "'n.d.' (first in data row 8)" in evomed(fit)[2]
    assert evomed(f"{fit} --missing glucose=N.D. --missing <=5")[0] == 0
    assert evomed("predict m.json t.csv")[0] == 0


def test_a_value_that_is_blank_in_all_columns_is_still_a_label(evomed):
    clean_table().replace({"ill": {"no": "0", "yes": "1"}}).to_csv("t.csv", index=False)
    assert "on 120 rows" in evomed(f"fit t.csv --target ill -o m.json --missing 0 {QUICK}")[2]


def test_scoring_in_pieces_keeps_order_ids_and_row_numbers(evomed, monkeypatch):
    evomed(f"fit t.csv --target ill -o m.json {QUICK}")
    monkeypatch.setattr(source, "CELLS_AT_ONCE", 1)
    new = pd.concat([clean_table().drop(columns="ill")] * 5, ignore_index=True)
    new.loc[[3, 450], "glucose"] = 5.5, 9000
    new.loc[[10, 300, 599], "glucose"] = np.nan
    ids = ["=A1", 'a,"b"', *(f"{n:04}" for n in range(598))]
    new.assign(id=ids).to_csv("new.csv", index=False)
    _, out, said = evomed("predict m.json new.csv --id ID --flag")
    scored = scores(out)
    assert scored["id"].tolist() == ["'=A1", *ids[1:]]
    with pytest.warns(DataNotice):
        expected = evomed_learn.load("m.json").predict_proba(new)[:, 1]
    expected[[3, 450]] = np.nan
    np.testing.assert_array_equal(scored["probability_yes"].replace("", "nan").map(float), expected)
    flags = scored["outside_training_range"]
    assert flags[flags != ""].to_dict() == {3: "glucose", 450: "glucose"}
    assert len(said.splitlines()) == 1
    assert "(data rows 11, 301, 600)" in said
    assert "(data rows 4, 451)" in said


@pytest.mark.parametrize("cell", ["=1+1", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0", " =1", "\t1"])
def test_a_formula_is_escaped_and_a_number_is_not(cell):
    assert as_text(cell) == f"'{cell}"
    assert [as_text(each) for each in ("-1", "+", "++", "-1.5e-3")] == ["-1", "+", "++", "-1.5e-3"]


def test_a_risk_formula_by_sensitivity_size_and_term(evomed):
    Path("t.csv").write_text(Path("t.csv").read_text().replace("yes\n", "disease\n"))
    fit = "fit t.csv --target ill -o m.json --jobs 1 --set max_evaluations=2000 --sensitivity 0.9"
    assert "--positive" in evomed(fit)[2]
    assert "--positive" in evomed("fit t.csv --target ill -o m.json --method kernel")[2]
    assert evomed(f"{fit} --positive disease")[0] == 0
    model, X = evomed_learn.load("m.json"), clean_table().drop(columns="ill")
    assert (model.sensitivity, model.pos_label) == (0.9, "disease")
    scored = pd.read_csv(StringIO(evomed("predict m.json t.csv --terms 1 --contributions")[1]))
    risk = model.pick(1).predict_proba(X)[:, 0]
    np.testing.assert_allclose(scored["probability_disease"], risk)
    assert scored.shape[1] == 6
    np.testing.assert_allclose(scored.iloc[:, 3:-1].sum(axis=1), np.log(risk / (1 - risk)))
    assert evomed("show m.json --terms 1")[1].strip() == model.pick(1).describe()
    assert evomed("show m.json --front")[1].split()[0] == model.front_.columns[0]

    evomed(f"fit t.csv --target ill -o m.json {QUICK}")
    assert "--method formula" in evomed("predict m.json t.csv --contributions")[2]


def test_regression(evomed):
    table = clean_table().assign(dose=lambda t: (t["glucose"] / 7 + 1).round(2))
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    quick = "--method self-configuring --set max_evaluations=2000 --jobs 1"
    assert evomed(f"fit t.csv --target dose -o m.json --regression {quick}")[0] == 0
    scored = pd.read_csv(StringIO(evomed("predict m.json t.csv")[1]))
    np.testing.assert_allclose(scored["prediction"], table["dose"], atol=0.1)


def test_scores_are_utf_8_whatever_the_locale(evomed, monkeypatch):
    clean_table().replace({"ill": {"yes": "sévère"}}).to_csv("t.csv", index=False)
    evomed(f"fit t.csv --target ill -o m.json {QUICK}")
    with monkeypatch.context() as patch, Path("out.csv").open("w", encoding="ascii") as out:
        patch.setattr(sys, "stdout", out)
        evomed("predict m.json t.csv")
    assert "probability_sévère" in Path("out.csv").read_text(encoding="utf-8")


def test_a_label_stays_text_in_a_spreadsheet(evomed):
    Path("t.csv").write_text(Path("t.csv").read_text().replace("yes\n", "=1+1\n"))
    evomed(f"fit t.csv --target ill -o m.json {QUICK}")
    assert set(pd.read_csv(StringIO(evomed("predict m.json t.csv")[1]))["prediction"]) == {
        "no",
        "'=1+1",
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit none.csv --target ill -o m.json", "none.csv: No such file"),
        ("fit t.csv --target il -o m.json", "did you mean 'ill'"),
        ("fit t.csv -o m.json", "--target"),
        ("fit t.csv --target glucose -o m.json", "continuous"),
        ("fit t.csv --target ill -o none/m.json", "no folder none"),
        ("fit t.csv --target ill -o t.csv", "overwrite an input"),
        ("fit t.csv --target ill -o m.json --set population=9", "did you mean 'population_size'"),
        ("fit t.csv --target ill -o m.json --set max_time=long", "max_time"),
        ("fit t.csv --target ill -o m.json --set functions=3", "functions"),
        ("fit t.csv --target ill -o m.json --set plugins=3", "plugins"),
        ("fit t.csv --target ill -o m.json --positive maybe", "'maybe'"),
        ("fit t.csv --target ill -o m.json --group age", "group is missing"),
        ("fit t.csv --target ill -o m.json --drop ill", "cannot also"),
        ("fit t.csv --target 9 -o m.json", "no column 9"),
        ("fit t.csv --target ill -o m.json --missing agee=0", "did you mean 'age'"),
        ("fit t.csv --target ill -o m.json --sheet a", "no workbook"),
        ("fit t.csv --target ill -o m.json --texture level=1", "folder of images"),
        ("fit t.csv --target ill -o m.json --sensitivity 90", "from 0.01 to 1"),
        (
            "fit t.csv --target glucose -o m.json --regression --method kernel",
            "--regression needs --method formula or",
        ),
        ("fit t.csv --target ill -o m.json --regression", "'ill' should hold plain numbers"),
        ("predict t.csv t.csv -o out.xlsx", "written as CSV"),
        ("predict t.csv t.csv -o out.csv", "no evomed model"),
        ("show .", "directory"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(evomed, line, cause):
    before = Path("t.csv").read_bytes()
    code, out, error = evomed(line)
    assert (code, out, len(error.splitlines())) == (2, "", 1)
    assert cause in error
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
    assert Path("t.csv").read_bytes() == before


def test_demo(evomed):
    code, out, _ = evomed("demo")
    figures = {name: float(value) for name, value, *_ in map(str.split, out.splitlines()[-4:])}
    assert code == 0
    assert list(figures) == ["accuracy", "AUC", "sensitivity", "specificity"]
    assert min(figures.values()) > 0.8


def test_help_imports_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evomed_plugins", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert all(command in shown.stdout for command in ("fit", "predict", "show", "demo", "plugins"))
    assert "pluggy" in imported
    assert not imported & {"numba", "sklearn", "pandas", "scipy", "scoop", "matplotlib"}


def test_cells_as_clinics_type_them_give_the_same_model_and_scores(evomed):
    fit = f"--target ill -o m.json {QUICK}"
    model, scored = evomed(f"fit t.csv {fit}")[1], evomed("predict m.json t.csv")[1]
    table = clean_table()
    highest = table["glucose"] == table["glucose"].max()
    table["glucose"] = np.where(highest, ">", "") + table["glucose"].map("{} mg/dl".format)
    table["age"] = table["age"].fillna(999)
    table["smoker"] = table["smoker"].map({"yes": "x"})
    table.loc[::3, "ill"] = table["ill"][::3].map({"yes": "Y", "no": "0"})
    text = table.to_csv(index=False) + "\n* Größe: see the protocol\n"
    Path("messy.gz").write_bytes(gzip.compress(text.encode("cp850")))
    assert (
        evomed(f"fit messy.gz --encoding cp850 {fit}")[1].split("\n\n")[0] == model.split("\n\n")[0]
    )
    again = evomed("predict m.json messy.gz --encoding cp850")[1]
    pd.testing.assert_frame_equal(scores(again), scores(scored))


def test_scikit_learn_is_imported_without_scipy_stats_and_can_still_use_it():
    program = """
import sys
from evomed_learn.commands.fit import import_scikit_learn
import_scikit_learn()
assert "sklearn.base" in sys.modules and "scipy.stats" not in sys.modules
from sklearn.impute import SimpleImputer
assert SimpleImputer(strategy="most_frequent").fit([[1], [2], [2]]).statistics_ == [2]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
