"""Codes that differ as text and are equal as numbers, from the file to every form of the model."""

import io
import json
import runpy
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evomed import EvomedError
from evomed_learn import load, read_table
from evomed_learn.io import source

RISKS = {"250": 0.1, "250.0": 0.9, "250.00": 0.5, "007": 0.9, "7": 0.1, "401.9": 0.7, "1": 0.3}
QUICK = "--set max_rounds=1 --set functions=[] --set population_size=20 --jobs 1"
FIT = f"fit codes.csv --target ill -o m.json {QUICK}"


@pytest.fixture
def codes(evomed):
    rows = [(code, n < 200 * risk) for code, risk in RISKS.items() for n in range(200)]
    table = pd.DataFrame(rows, columns=["icd", "ill"])
    table.to_csv("codes.csv", index=False)
    return table


def scored(evomed, cells, options=""):
    Path("new.csv").write_text("icd;n\n" + "".join(f"{cell};1\n" for cell in cells))
    status, out, _ = evomed(f"predict m.json new.csv {options}")
    assert status == 0
    return pd.read_csv(io.StringIO(out))["probability_True"].tolist()


@pytest.mark.parametrize("option", ["--categorical ICD", "--set categorical=[0]"])
def test_each_code_gets_its_own_risk(evomed, codes, option):
    status, _, said = evomed(f"{FIT} {option}")
    assert status == 0
    assert "kept '007', '250', '250.0', '250.00', '7' apart" in said
    assert scored(evomed, RISKS) == pytest.approx(list(RISKS.values()), abs=0.05)


def test_a_code_without_a_twin_matches_by_value(evomed, codes, monkeypatch):
    evomed(f"{FIT} --categorical icd")
    monkeypatch.setattr(source, "CELLS_AT_ONCE", 1)
    respelt = scored(evomed, ["1.0", "401.90", "401,9", "250,00"] * 100)
    assert respelt == scored(evomed, ["1", "401.9", "401.9", "250.00"] * 100)


def test_python_and_the_exports_agree(evomed, codes):
    evomed(f"{FIT} --categorical icd")
    model, cells = load("m.json"), [*RISKS, "1.0", " 250.0 "]
    expected = scored(evomed, cells)
    table = read_table("new.csv", categorical=["icd"])[["icd"]]
    np.testing.assert_allclose(model.predict_proba(table)[:, 1], expected)

    Path("exported.py").write_text(model.to_python())
    predict_proba = runpy.run_path("exported.py")["predict_proba"]
    np.testing.assert_allclose([predict_proba({"icd": cell})[1] for cell in cells], expected)

    database = sqlite3.connect(":memory:")
    pd.DataFrame({"icd": cells}).to_sql("patients", database)
    np.testing.assert_allclose(pd.read_sql(model.to_sql(), database)["probability_True"], expected)
    database.close()

    # A number no longer tells which of the codes it was.
    with pytest.raises(EvomedError, match="'icd', several codes equal the number 250"):
        model.predict(pd.DataFrame({"icd": [1.0, 250.0]}))
    with pytest.raises(ValueError, match="as text"):
        predict_proba({"icd": 250.0})


def test_an_outside_table_is_read_as_the_model_was_fitted(evomed, codes):
    evomed(f"{FIT} --categorical icd")
    _, out, _ = evomed("evaluate codes.csv --target ill --model m.json --json --jobs 1")
    best = np.mean([max(risk, 1 - risk) for risk in RISKS.values()])
    assert json.loads(out)["model"]["accuracy"] == pytest.approx(best)


def test_declared_codes_are_no_patients_ids(evomed):
    table = pd.DataFrame({"icd": [f"E{10 + n // 5}.9" for n in range(150)], "ill": [0, 1] * 75})
    table.assign(age=np.arange(150) % 7).to_csv("codes.csv", index=False)
    evaluate = f"evaluate codes.csv --target ill --folds 2 --repeats 1 {QUICK}"
    assert evomed(evaluate)[0] == 2
    assert evomed(f"{evaluate} --categorical icd")[0] == 0


def test_a_hidden_id_stops_the_fit_until_it_is_named(evomed):
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(180) // 3)
    columns = {"kind": who, "x": rng.normal(size=180), "ill": rng.integers(2, size=60)[who]}
    pd.DataFrame(columns).to_csv("codes.csv", index=False)
    status, _, said = evomed(FIT)
    assert status == 2
    assert "'kind' looks like row numbers, ids" in said
    assert evomed(f"{FIT} --group kind")[0] == 0
    assert load("m.json").schema_.names == ("x",)


def test_a_position_does_not_count_an_empty_column(evomed):
    lines = Path("t.csv").read_text().splitlines()
    Path("codes.csv").write_text("".join(f",{line},\n" for line in lines))
    assert evomed(f"fit codes.csv --target -1 --drop 1 -o m.json {QUICK}")[0] == 0
    assert load("m.json").schema_.names == tuple(lines[0].split(",")[1:-1])
