"""--time, --regression and --ordered, from a file to a report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evomed_learn
from evomed_learn.checks.follow_up import follow_up_times
from evomed_plugins.cli import main
from learn.outcomes.cohorts import STAGES, cohort, follow_up, stages

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
QUICK = "--set interactions=false --jobs 1"
X, SCORE = cohort(400)
Y = follow_up(SCORE, step=1).astype(int)
KINDS = {
    "survival": (Y, "--target died --time days --horizon 730", "Survival by risk group"),
    "number": (
        {"los": SCORE + X["noise"][::-1].to_numpy()},
        "--target los --regression",
        "Residuals",
    ),
    "ordered": (
        {"stage": stages(SCORE)},
        f"--target stage --ordered {','.join(STAGES)}",
        "By class",
    ),
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        found, (out, err) = main(line.split()), capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_fit_predict_evaluate_and_validate(run, kind):
    outcome, options, heading = KINDS[kind]
    X.assign(**outcome).to_csv("t.csv", index=False)
    printed = run(f"fit t.csv {options} {QUICK} -o m.json")
    assert run("show m.json").strip() == printed.strip()
    run("predict m.json t.csv -o out.csv")
    scored, model = pd.read_csv("out.csv"), evomed_learn.load("m.json")
    if kind == "survival":
        np.testing.assert_allclose(scored["risk"], model.predict_risk(X, 730))
    elif kind == "number":
        np.testing.assert_allclose(scored[["lower", "upper"]], model.predict_interval(X))
    else:
        assert scored["prediction"].tolist() == model.predict(X).tolist()
    run(f"evaluate t.csv {options} {QUICK} --folds 2 --refits 2 --subgroup smoker --report r.html")
    assert heading in Path("r.html").read_text()
    found = json.loads(run(f"evaluate t.csv --target {next(iter(outcome))} --model m.json --json"))
    assert "external validation" in found["model"]["rows"]


def test_a_model_keeps_which_statuses_are_censored(run):
    status = np.where(Y["died"], np.where(Y.index % 4, "dead", "transplant"), "alive")
    X.assign(status=status, days=Y["days"]).to_csv("t.csv", index=False)
    fit = f"fit t.csv --target status --time days {QUICK} -o m.json"
    assert "--censored" in run(f"{fit} --positive dead", 2)
    run(f"{fit} --censored alive,transplant")
    assert evomed_learn.load("m.json").censored == ["alive", "transplant"]
    run("update m.json t.csv --target status -o new.json")
    run("evaluate t.csv --target status --model new.json")


def test_a_classification_stops_at_a_follow_up_time(run):
    X.assign(**Y).to_csv("t.csv", index=False)
    for line in f"fit t.csv --target died {QUICK} -o m.json", "evaluate t.csv --target died":
        assert "'days' looks like a follow-up time" in run(line, 2)
    for option in "--time", "--drop", "--keep":
        assert "No problems" in run(f"check t.csv --target died {option} days")


def test_follow_up_times_are_told_from_other_durations():
    short, unrelated = Y["days"], X["age"]
    timed = dict.fromkeys(["time", "rfstime", "Months", "time (days)"], short)
    timed |= dict.fromkeys(
        ["futime", "Follow-up (months)", "OS_MONTHS", "days_to_death"], unrelated
    )
    others = dict.fromkeys(["protime", "age_years", "diabetes duration", "platelets"], short)
    others |= {"years": unrelated, "days": -short}
    assert follow_up_times(pd.DataFrame(timed | others), Y["died"]) == list(timed)


def test_a_status_of_one_and_two_and_a_missing_time(run):
    table = X.assign(status=Y["died"] + 1, days=Y["days"].where(Y.index > 0))
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    line = f"t.csv --target status --time days {QUICK}"
    assert "--positive" in run(f"fit {line} -o m.json", 2)
    found = json.loads(run(f"evaluate {line} --positive 2 --folds 2 --refits 0 --json -o m.json"))
    assert (found["n_rows"], round(found["model"]["harrell_c"], 1)) == (399, 0.7)
    assert "C is 0.7" in run("evaluate t.csv --target status --model m.json")
    table.assign(days=table["days"].where(Y.index != 8, -3)).to_csv("t.csv", index=False)
    assert "negative in data row 9" in run(f"fit {line} --positive 2 -o m.json", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--drop days --horizon 5", "--horizon needs"),
        ("--time days --regression", "no --regression"),
        ("--time days --sensitivity 0.9", "has no threshold"),
        ("--time days --method network", "--time needs --method formula"),
        ("--time days --ordered 0,1", "--ordered is for classes"),
        ("--time died", "cannot also be the time"),
    ],
)
def test_options_that_do_not_go_together(run, options, message):
    X.assign(**Y).to_csv("t.csv", index=False)
    assert message in run(f"fit t.csv --target died {options} -o m.json", 2)
