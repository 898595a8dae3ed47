import html
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import evomed_learn
from evomed_plugins.cli import main
from learn.contract import patients
from learn.io.images.phantoms import write_study

QUICK = "evaluate t.csv --target ill --set max_evaluations=400 --folds 2 --repeats 1 --jobs 1"


@pytest.fixture
def evomed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["t.csv", "outside.csv"]):
        X, risk = patients(seed=seed)
        table = X.assign(ill=np.where(risk > 0, "yes", "no"), patient_id=np.arange(120) // 2)
        table.loc[5, "ill"] = None
        table.to_csv(name, index=False, sep=";", decimal=",")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_json_a_report_and_a_model_and_the_reports_command_repeats_them(evomed):
    options = "--group patient_id --drop ward --subgroup WARD --compare knn,svm --sensitivity 0.9"
    options += " --subgroup age --refits 2"
    code, out, said = evomed(f"{QUICK} {options} --json --report r.html -o m.json")
    found = json.loads(out)
    assert code == 0
    assert (
        min(found[name][key] for name in ("model", "logistic") for key in ("auc", "accuracy")) > 0.8
    )
    assert found["majority"]["auc"] == 0.5 <= found["majority"]["accuracy"] + 0.1
    assert list(found["compared"]) == ["knn", "svm"]
    assert (found["n_rows"], found["n_patients"]) == (119, 60)
    wards = patients()[0]["ward"].drop(5).fillna("(missing)").value_counts().to_dict()
    assert {
        row["name"]: row["n_rows"] for row in found["subgroups"] if row["column"] == "ward"
    } == wards
    assert sum(row["n_rows"] for row in found["subgroups"] if row["column"] == "age") == 119
    page = Path("r.html").read_text("utf-8")
    assert "left out 1 rows" in said
    assert "Left out 1 rows" in page
    assert "ward" not in evomed_learn.load("m.json").feature_names_in_
    command = html.unescape(re.sub("<.*?>", "", re.search("<pre>(.*?)</pre>", page)[1]))
    assert evomed(command.removeprefix("evomed ") + " --json --jobs 1")[1] == out


def test_a_saved_model_on_an_outside_table(evomed):
    text = evomed(f"{QUICK} --drop patient_id -o m.json")[1]
    assert "held-out rows of 2-fold cross-validation on 119 rows" in text
    table = pd.read_csv("outside.csv", sep=";", decimal=",").dropna(subset="ill")
    model = evomed_learn.load("m.json")
    risk = model.predict_proba(table[model.feature_names_in_])[:, 1]
    table[["ill", *model.used_columns_[::-1]]].to_csv("outside.csv", index=False)
    out = evomed("evaluate outside.csv --target ill --model m.json --json --report r.html")[1]
    assert json.loads(out)["model"]["auc"] == pytest.approx(roc_auc_score(table["ill"], risk))
    assert "External validation" in Path("r.html").read_text("utf-8")


def test_a_folder_of_images_is_split_by_patient(evomed):
    write_study(Path("scans"), patients=6)
    write_study(Path("more"), patients=3, first_seed=100)
    line = QUICK.replace("t.csv --target ill", "scans --positive tumour")
    found = json.loads(evomed(f"{line} --refits 0 --json -o m.json")[1])
    assert (found["n_rows"], found["n_patients"]) == (24, 12)
    assert found["logistic"]["auc"] > 0.8
    assert (
        "external validation on 12 rows of 6 patients"
        in evomed("evaluate more --model m.json --jobs 1")[1]
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--group 'patient_id'"),
        ("--report t.csv", "overwrite an input"),
        ("--report r.html -o r.html", "overwrite"),
        ("--report none/r.html", "no folder"),
        ("--target age", "--target takes one value"),
        ("--set max_evaluations=500 --group patient_id", "gives max_evaluations twice"),
        ("--group patient_id --threshold 0.2 --specificity 0.9", "give only one"),
        ("--group patient_id --threshold half", "unless 'prevalence'"),
        ("--group patient_id --compare-column ill", "the target 'ill' cannot also"),
        ("--model m.json", "leave out --set"),
        ("--group patient_id --subgroup wart", "did you mean 'ward'"),
        ("--group patient_id --compare forrest --report r.html", "did you mean 'forest'"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(evomed, options, cause):
    code, out, said = evomed(f"{QUICK} {options}")
    assert (code, out) == (2, "")
    assert cause in said
    assert sorted(path.name for path in Path().iterdir()) == ["outside.csv", "t.csv"]


def test_sites_and_scores_are_no_predictors_unless_kept(evomed):
    line = f"{QUICK} --drop patient_id --site ward --compare-column glucose --refits 0 -o m.json"
    out = evomed(line)[1]
    assert {"Leaving out each ward", "Against glucose"} <= set(out.splitlines())
    assert not {"ward", "glucose"} & set(evomed_learn.load("m.json").feature_names_in_)
    evomed(f"{line} --keep glucose")
    assert "glucose" in evomed_learn.load("m.json").used_columns_
    outside = "evaluate outside.csv --target ill --model m.json --drop patient_id"
    out = evomed(f"{outside} --site ward --compare-column glucose")[1]
    assert {"By ward", "Against glucose"} <= set(out.splitlines())


def test_the_commands_find_a_rare_disease_unless_told_another_threshold(evomed):
    rng = np.random.default_rng(0)
    marker = rng.normal(size=2000)
    pd.DataFrame({"marker": marker, "ill": (rng.random(2000) < 0.02 * np.exp(marker)) * 1}).to_csv(
        "t.csv", index=False
    )
    usual, half = (
        json.loads(evomed(f"{QUICK} --refits 0 --json {more}")[1])
        for more in ("", "--threshold 0.5")
    )
    for method in "model", "logistic":
        assert usual[method]["sensitivity"] > 0.55 > 0.05 > half[method]["sensitivity"]
    said = evomed("fit t.csv --target ill -o m.json --jobs 1")[1]
    assert f"from a probability of {pd.read_csv('t.csv')['ill'].mean():.3g} " in said


def test_numbers_with_decimal_commas_make_round_subgroups(evomed):
    out = evomed(f"{QUICK} --drop patient_id --subgroup glucose")[1]
    assert re.search(r"^up to 1\d0 .*^over 1\d0 +\d", out, re.M | re.S)
