"""Nothing that is written holds a patient's text or extreme value, and no name is learned."""

import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import evomed_learn
from evomed import EvomedError
from evomed_learn.checks.patients import check_patients, copies_as_patients, hidden_names
from evomed_learn.export.formats import METHODS
from evomed_learn.methods import BUILT_IN
from evomed_learn.notices import DataNotice
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.cli import main
from learn.contract import patients

FIRST, LAST = ["Bala", "Turo", "Émi", "Kato", "Nilu", "Sefa"], ["Aro", "O'Mek", "Du-Pal", "Vesk"]
NAMES = [f"{first} {last}{end}" for first, last, end in product(FIRST, LAST, ["", "son"])]
SPELLINGS = {
    "as written": str,
    "upper case": lambda name: ", ".join(name.upper().split()[::-1]),
    "lower case": str.lower,
    "one word": lambda name: name.replace(" ", "").lower(),
    "address": lambda name: name.replace(" ", ".").lower() + "@example.org",
}
SMALL = {"population_size": 20, "max_evaluations": 200, "random_state": 0}


def visits(count=6):
    rng, who = np.random.default_rng(0), np.arange(len(NAMES)).repeat(count)
    table = pd.DataFrame(rng.normal(size=(len(who), 3)).round(2), columns=["a", "b", "c"])
    return table, who, rng.integers(2, size=len(NAMES))[who]


def with_secrets():
    """Private notes that foretell the label, each in two rows; and one patient's extreme value."""
    table, risk = patients(160)
    table["note"] = np.where(risk > 0, "seen", "none").astype(object)
    ill = np.flatnonzero(risk > 0)[:20]
    table.loc[ill, "note"] = [f"PRIVATE call {name}" for name in NAMES[:10] * 2]
    table["code"] = ["1", "none", "other"] * 53 + ["PRIVATE"]
    table.loc[ill[0], "glucose"] = 263.7
    return table, np.where(risk > 0, "yes", "no")


@pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
@pytest.mark.parametrize("name", [m.estimator for m in BUILT_IN.values()])
def test_no_file_or_export_holds_them(name, tmp_path):
    model, (X, y) = getattr(evomed_learn, name)(**SMALL), with_secrets()
    if "n_networks" in model.get_params():
        model.set_params(n_networks=1, n_formulas=1)
    model.set_params(checkpoint=tmp_path / "journal")
    if hasattr(model, "predict_risk"):
        y = np.c_[y == "yes", X["glucose"]]
    elif not hasattr(model, "predict_proba"):
        y = (y == "yes") + X["glucose"] / 100
    model.fit(X, y)
    evomed_learn.save(model, tmp_path / "m.json")
    written = [path.read_bytes().decode("latin-1") for path in tmp_path.iterdir()]
    written += [getattr(model, method)() for method in METHODS.values() if hasattr(model, method)]
    for text in written:
        assert "private" not in text.lower()
        assert "263.7" not in text


def test_a_pickle_has_only_the_name_of_an_unused_column():
    table, _, _ = visits()
    table["clinic"] = ["PRIVATE east", "PRIVATE west"] * (len(table) // 2)
    model = evomed_learn.FormulaClassifier(**SMALL).fit(table, table["a"] > table["b"])
    stored = pickle.dumps(model)
    assert b"PRIVATE" not in stored
    np.testing.assert_equal(pickle.loads(stored).predict_proba(table), model.predict_proba(table))
    assert pickle.loads(stored).pick(1).describe() == model.pick(1).describe()


def test_no_report_holds_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = with_secrets()
    X.assign(ill=y).to_csv("t.csv", index=False)
    quick = "--folds 2 --repeats 1 --jobs 1 --set max_evaluations=200 --set population_size=20"
    line = f"evaluate t.csv --target ill --report r.html --subgroup note --json {quick}"
    assert main(line.split()) == main(["check", "t.csv", "--target", "ill"]) == 0
    for text in Path("r.html").read_text(), *capsys.readouterr():
        assert "private" not in text.lower()
    assert "263.7 " not in Path("r.html").read_text().split("<svg")[0]


@pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
def test_a_cell_that_a_baseline_refuses_stays_out_of_an_external_validation():
    table, who, _ = visits()
    table["grade"], ill = pd.Categorical((who % 3).astype(str)), who % 3 == 1
    model = evomed_learn.FormulaClassifier(**SMALL).fit(table, ill)
    table["grade"] = ["PRIVATE", *table["grade"][1:]]
    found = evomed_learn.evaluate(model, table, ill, external=True, folds=2, repeats=1)
    assert "no baseline" in found.notes[-1]
    assert "PRIVATE" not in str(found.to_dict())


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_names_are_known_by_their_content_under_any_header(spelling):
    table, who, ill = visits()
    table["status"] = [SPELLINGS[spelling](NAMES[each]) for each in who]
    with pytest.raises(EvomedError, match=r"--group 'status'.*--drop.*--categorical"):
        check_patients(table, labels=ill)
    with pytest.raises(EvomedError, match="--group 'status'"):
        evomed_learn.evaluate(evomed_learn.FormulaClassifier(), table, ill)
    check_patients(table, who, labels=ill)
    check_patients(table, codes={"status"}, labels=ill)
    with pytest.warns(DataNotice) as said:
        model = evomed_learn.FormulaClassifier(**SMALL).fit(table, ill)
    assert any("identifier or free text: column 'status'" in str(n.message) for n in said)
    assert "status" not in [column.name for column in model.schema_.columns]


def test_written_names_are_left_out_though_nothing_else_shows_them():
    table, who, _ = visits()
    with pytest.warns(DataNotice, match="identifier"):
        assert "client" in Schema.learn(table.assign(client=np.array(NAMES)[who])).left_out


@pytest.mark.parametrize("levels", [30, 500])
def test_a_strong_column_of_many_findings_is_no_id(levels):
    rng = np.random.default_rng(0)
    level = rng.integers(levels, size=levels * 12)
    finding = [f"finding {n} of the list" for n in level]
    table = pd.DataFrame({"finding": finding, "age": level % 50 + rng.normal(0, 10, len(level))})
    ill = rng.random(len(level)) < np.where(level % 2, 0.9, 0.1)
    order = np.argsort(ill, kind="stable")
    assert hidden_names(table, ill) == hidden_names(table.iloc[order], ill[order]) == []


def test_copies_are_one_patient_and_nothing_is_found_in_them():
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(80).repeat(5))
    X, y = pd.DataFrame(rng.normal(size=(80, 6)).round(2)[who]), rng.integers(2, size=80)[who]
    X = X.add_prefix("lab").assign(record_id=range(400))
    with pytest.warns(DataNotice, match="320 of the 400 rows repeat"):
        np.testing.assert_array_equal(copies_as_patients(X, y), pd.factorize(who)[0])
    with pytest.warns(DataNotice):
        assert evomed_learn.FormulaClassifier(random_state=0).fit(X, y).used_columns_ == []


def test_rows_that_may_agree_by_chance_stay_apart():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.integers(3, size=(2000, 6)))
    assert copies_as_patients(scores, scores[0].to_numpy() % 2) is None
    # A third of the patients have nothing to measure.
    sparse = pd.DataFrame(rng.lognormal(size=(3000, 6)) * (rng.random((3000, 1)) < 0.67))
    assert copies_as_patients(sparse, np.zeros(3000)) is None


def test_an_evaluation_does_not_test_on_copies_of_training_rows():
    rng, who = np.random.default_rng(0), np.arange(400) % 80
    X, y = rng.normal(size=(80, 6))[who], rng.integers(2, size=80)[who]
    with pytest.warns(DataNotice):
        found = evomed_learn.evaluate(KNeighborsClassifier(1), X, y, folds=4, repeats=1)
    assert found.to_dict()["model"]["accuracy"] < 0.7
