import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evomed_learn
from evomed_plugins.cli import main
from learn.contract import patients

QUICK = "--method offspring-selection --set population_size=100 --set max_evaluations=1e4 --jobs 1"


@pytest.fixture
def evomed(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds t.csv; returns its exit code and two streams."""
    monkeypatch.chdir(tmp_path)
    X, risk = patients()
    X.assign(ill=np.where(risk > 0, "yes", "no")).to_csv("t.csv", index=False)
    return lambda line: (main(line.split()), *capsys.readouterr())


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
    table = pd.read_csv("t.csv", keep_default_na=False, na_values=[""])
    table.loc[::5, "ill"] = table["ill"][::5].str.upper() + " "
    table.loc[len(table), "glucose"] = 1.0
    Path("t.csv").write_text(
        "Ward 3\n" + table.to_csv(sep=";", decimal=",", index=False, na_rep="?")
    )
    _, messy, said = evomed(f"fit t.csv --target ill -o m.json {QUICK}")
    assert messy == clean
    assert "left out 1 rows that have no 'ill'" in said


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
        ("fit t.csv --target ill -o m.json --set max_depth=deep", "max_depth"),
        ("fit t.csv --target ill -o m.json --set functions=3", "functions"),
        ("fit t.csv --target ill -o m.json --set plugins=3", "plugins"),
        ("fit t.csv --target ill -o m.json --positive maybe", "'maybe'"),
        ("fit t.csv --target ill -o m.json --group age", "group is blank"),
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
    figures = {name: float(value) for name, value in map(str.split, out.splitlines()[-4:])}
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
