import json
import os

import numpy as np
import pytest

from evomed import EvomedError
from evomed_learn import OffspringSelectionClassifier, load, save
from learn.contract import patients


@pytest.fixture(scope="module")
def model():
    X, risk = patients()
    settings = {"population_size": 50, "max_evaluations": 3000, "missing_values": {3: [0, -1]}}
    return OffspringSelectionClassifier(random_state=0, **settings).fit(X, risk > 0)


@pytest.fixture
def path(model, tmp_path):
    save(model, tmp_path / "model.json")
    return tmp_path / "model.json"


def test_settings_and_labels_come_back(model, path):
    loaded = load(path)
    assert loaded.classes_.dtype == bool
    assert loaded.formula_ == model.formula_
    assert list(loaded.logbook_) == list(model.logbook_)
    X, risk = patients()
    assert loaded.fit(X, risk > 0).formula_ == model.formula_


def test_a_failed_save_leaves_the_old_file(model, path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save(model, path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_the_file_holds_no_patient_rows(path):
    glucose = patients()[0]["glucose"]
    summaries = [glucose.min(), glucose.max(), glucose.median()]
    stored = set()
    json.loads(path.read_text(), parse_float=lambda text: stored.add(float(text)))
    assert len(stored & set(np.setdiff1d(glucose[glucose % 1 > 0], summaries))) == 0


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["version"], 99, "version 99; upgrade"),
        (["estimator"], "os.system", "no estimator 'os.system'"),
        (["estimator"], "load", "no estimator 'load'"),
        (["classes"], [1, 2, 3], "damaged"),
        (["settings", "surprise"], 1, "damaged"),
        (["preparation", "columns", 0, "position"], 99, "damaged"),
        (["model", "thresholds"], [], "damaged"),
        (["model", "formulas", 0], ["add", 1.0], "damaged"),
        (["model", "formulas", 0], ["exp"] * 5000 + [1.0], "nested too deeply"),
        (["model", "formulas", 0], [{"input": -1, "weight": 1.0, "offset": 0.0}], "damaged"),
        (["model", "formulas", 0], ["hill_curve", 1.0], "'hill_curve' is neither built in nor"),
    ],
)
def test_a_wrong_file_is_refused(path, place, value, message):
    holder = document = json.loads(path.read_text())
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    path.write_text(json.dumps(document))
    with pytest.raises(EvomedError, match=message):
        load(path)


@pytest.mark.parametrize(
    "content", ["", "[]", '{"format": "evomed-model", "version": 1', '{"a":' * 10**5], ids=len
)
def test_a_broken_file_is_refused(tmp_path, content):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(EvomedError, match="damaged"):
        load(tmp_path / "model.json")
