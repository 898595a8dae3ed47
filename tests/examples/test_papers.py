"""The papers' scripts in quick mode, and their tables' way in from a folder and from OpenML."""

import importlib
import re
import runpy
import sys
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evomed_plugins as ep

PAPERS = Path(__file__).parents[2] / "examples" / "papers"
# Two made-up patients, as the UCI codes them and as OpenML spells them.
HEART_CSV = """a,b,c,d,e,f,g,h,i,j,k,l,m,disease
50,1,4,120,200,1,2,140,0,1.5,3,0,7,present
60,0,2,130,250,0,0,160,1,0.5,1,,,absent
"""
HEART_OPENML = {
    "age": [50, 60],
    "sex": ["male", "female"],
    "cp": ["asympt", "atyp_angina"],
    "trestbps": [120, 130],
    "chol": [200, 250],
    "fbs": ["t", "f"],
    "restecg": ["left_vent_hyper", "normal"],
    "thalach": [140, 160],
    "exang": ["no", "yes"],
    "oldpeak": [1.5, 0.5],
    "slope": ["down", "up"],
    "ca": [0, None],
    "thal": ["reversable_defect", None],
    "num": [">50_1", "<50"],
}


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    """Stands in for OpenML: put columns here by id, the label last. Other ids are unreachable."""
    offered = {}

    def fetch_openml(*, data_id, as_frame, return_X_y, parser):
        if data_id not in offered:
            raise URLError("no network")
        table = pd.DataFrame(offered[data_id])
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        return table.iloc[:, :-1], table.iloc[:, -1]

    monkeypatch.setattr(datasets, "fetch_openml", fetch_openml)
    monkeypatch.syspath_prepend(PAPERS)
    return offered


@pytest.fixture
def script(monkeypatch, capsys):
    def run(name, *options):
        monkeypatch.setattr(sys, "argv", [name, *map(str, options)])
        runpy.run_path(str(PAPERS / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def tables_in(output):
    """Each Markdown table, with the first number of a cell in place of the cell."""

    def value(cell):
        number = re.match(r"[+−]?\d+(\.\d+)?", cell)
        return float(number[0].replace("−", "-")) if number else cell

    for block in re.findall(r"(?:^\|.*\n)+", output, re.MULTILINE):
        headings, _, *rows = (line[2:-2].split(" | ") for line in block.splitlines())
        yield pd.DataFrame([[*map(value, row)] for row in rows], columns=headings)


def logistic_accuracy(folds):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    X, y = datasets.load_breast_cancer(return_X_y=True)
    cv = StratifiedKFold(folds, shuffle=True, random_state=0)
    return cross_val_score(model, X, y, cv=cv).mean()


def test_offspring_selection_comes_near_logistic_regression(script):
    (table,) = tables_in(script("offspring_selection"))
    row, logistic = table.iloc[0], 100 * logistic_accuracy(3)
    assert row["Logistic regression"] == pytest.approx(logistic, abs=0.01)
    assert logistic - 10 < row["Test"] < 100
    assert logistic - 10 < row["Standard GP"] < 100
    assert row["Evaluations, millions"] == 0.06


def test_self_configuring_gp_finds_a_function_and_combines_members(script):
    variants, _, operators, ensembles = tables_in(script("self_configuring"))
    assert variants["Reliability"].mean() > 0.5
    assert (variants.loc[variants["Reliability"] == 1, "Error"] < 0.01).all()
    # One distribution over the crossovers, and one over the mutations.
    assert operators["Probability"].sum() == pytest.approx(2, abs=0.07)
    assert len(ensembles) == 15
    assert ensembles["Members"].between(1, 4).all()
    # Calling everyone well would be wrong for 212 of 569.
    assert (ensembles["breast_cancer"] < 100 * 212 / 569 / 3).all()


def test_evolved_kernels_are_valid_and_come_near_logistic_regression(script):
    scores, valid, race = tables_in(script("evolved_kernels"))
    assert scores["Accuracy"].tolist() == pytest.approx([logistic_accuracy(2)] * 6, abs=0.06)
    assert (scores["AUC"] > 0.95).all()
    random, bred = valid["Here"]
    assert 0 < random < 2 < 5 < bred
    assert race["Time ÷ the other's"].prod() == pytest.approx(1, rel=0.1)


def test_the_genetic_svm_sees_lesions_but_not_shuffled_labels(script):
    (table,) = tables_in(script("genetic_svm"))
    held_out, majority = table.set_index("Data")["Held out"], 100 * 54 / 83
    assert (held_out["phantoms"] > majority + 15).all()
    assert (held_out["phantoms, shuffled"] < majority + 5).all()


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("sin(x) + x", "exact"),
        ("1.002*x + sin(x) + 3e-05", "rounded"),
        ("x + sin(x) + cos(x)", "approximate"),
    ],
)
def test_a_formula_is_told_from_the_function_that_it_is_close_to(formula, verdict):
    recovery = importlib.import_module("common.formulas").recovery
    assert recovery(ep.parse_formula(formula, ["x"]), 17, np.random.default_rng(0)) == verdict


def test_openmls_heart_table_reads_as_the_ucis(openml, tmp_path):
    read = importlib.import_module("common.tables").read
    openml[49] = HEART_OPENML
    (tmp_path / "heart.csv").write_text(HEART_CSV)
    for X, y in read("heart"), read("heart", tmp_path):
        np.testing.assert_array_equal(X, pd.read_csv(tmp_path / "heart.csv").iloc[:, :-1])
        assert y.tolist() == [1, 0]


def test_only_pimas_impossible_zeros_become_blanks(openml):
    names = ["preg", "plas", "pres", "skin", "insu", "mass", "pedi", "age"]
    openml[37] = {name: [0, 1] for name in names}
    openml[37]["class"] = ["tested_positive", "tested_negative"]
    X, y = importlib.import_module("common.tables").load("pima")
    assert X.columns[X.isna().any()].tolist() == ["plas", "pres", "skin", "insu", "mass"]
    assert y.tolist() == [1, 0]


def test_full_mode_reads_openml_and_skips_what_it_lacks(script, openml):
    level = np.linspace(0, 1, 90)
    openml[40497] = {"V1": level, "Class": np.repeat(["1", "2", "3"], 30)}
    options = "--tables", "thyroid", "skin_lesions", "--folds", 2, "--evaluations", 5000
    output = script("offspring_selection", "--full", *options, "--runs", 1)
    assert "Skipped skin_lesions: OpenML lacks it" in output
    table, settings = tables_in(output)
    assert settings["Cap on nodes"].tolist() == [50] * 3 + [200] * 3
    assert settings["Training"].min() > 80
    assert table["Table"].tolist() == ["thyroid, 90 rows"]
    assert table["Test"][0] > 80


def test_a_source_that_fails_is_named_before_any_search(script, tmp_path):
    with pytest.raises(SystemExit, match=r"wisconsin from OpenML \(--data.*no network"):
        script("self_configuring", "--full")
    (tmp_path / "heart.csv").write_text(HEART_CSV.replace("absent", "well"))
    with pytest.raises(SystemExit, match="disease holds 'well'"):
        script("evolved_kernels", "--data", tmp_path)
