import copy
import json
import os

import msgspec
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from evomed import EvomedError
from evomed_learn import FormulaClassifier, GeneticSVC, OffspringSelectionClassifier, load, save
from evomed_learn.models import files
from evomed_learn.models.formula import Formula
from installed_packages import installed
from learn.contract import patients


def table():
    """Smoking weighs so much that any search takes that column."""
    X, risk = patients()
    return X, risk + np.where(X["smoker"] == "yes", 1.5, -1.5) > 0


@pytest.fixture(scope="module")
def model():
    settings = {"population_size": 50, "max_evaluations": 3000, "missing_values": {3: [0, -1]}}
    return OffspringSelectionClassifier(random_state=0, **settings).fit(*table())


@pytest.fixture
def path(model, tmp_path):
    save(model, tmp_path / "model.json")
    return tmp_path / "model.json"


def test_settings_and_labels_come_back(model, path):
    loaded = load(path)
    assert loaded.classes_.dtype == bool
    assert loaded.formula_ == model.formula_
    assert list(loaded.logbook_) == list(model.logbook_)
    assert loaded.fit(*table()).formula_ == model.formula_


@pytest.mark.parametrize(
    "estimator",
    [
        GeneticSVC(class_weight={1: 5}, population_size=4, max_generations=0),
        FormulaClassifier(monotonic_cst={0: -1}, reference={2: "south"}, interactions=False),
    ],
)
def test_settings_by_position_or_label_hold_when_a_loaded_model_is_refitted(estimator, tmp_path):
    X, y = table()
    save(estimator.set_params(random_state=0).fit(X, y.astype(int)), tmp_path / "model.json")
    again = load(tmp_path / "model.json").fit(X, y.astype(int))
    assert again.describe() == estimator.describe()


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
        (["classes"], [True, True], "damaged"),
        (["settings", "surprise"], 1, "damaged"),
        (["surprise"], 1, "damaged"),
        (["schema", "columns", 1, "shares"], [1.0], "categories of column 'smoker'"),
        (["schema", "columns", 0, "fill"], 121.5, "does not match its checksum"),
        (["model", "formulas", 0], ["read-table", 1.0], "not a function for formulas"),
        (["schema", "columns", 0, "position"], 99, "damaged"),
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


def test_a_file_may_be_laid_out_anew(model, path):
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load(path).formula_ == model.formula_


def test_a_file_cannot_choose_where_a_fit_writes(path):
    document = json.loads(path.read_text())
    del document["checksum"]
    document["settings"]["checkpoint"] = "elsewhere"
    path.write_text(json.dumps(document))
    assert load(path).checkpoint is None


def test_an_oversized_model_is_neither_read_nor_written(model, path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(files, "MAX_FILE_BYTES", len(before) - 1)
    for attempt in lambda: load(path), lambda: save(model, path):
        with pytest.raises(EvomedError, match="larger than a model may be"):
            attempt()
    assert path.read_bytes() == before


def test_what_would_not_load_is_not_saved(model, tmp_path):
    broken = copy.copy(model)
    broken.model_ = msgspec.structs.replace(model.model_, thresholds=(np.nan,))
    for wrong, message in (broken, "cannot be saved"), (LogisticRegression(), "LogisticRegression"):
        with pytest.raises(EvomedError, match=message):
            save(wrong, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_missing_plugin_is_named_with_its_package(model, tmp_path):
    source = """
import evomed
def hill(a):
    return a * a / (1 + a * a)
@evomed.hookimpl
def evomed_components():
    return {"hill": hill}
"""
    with installed(tmp_path, {"evomed-curves": source}):
        curved, nodes = copy.copy(model), ["hill", {"input": 0, "weight": 1.0, "offset": 0.0}]
        curved.model_ = msgspec.structs.replace(model.model_, formulas=(Formula.from_json(nodes),))
        save(curved, tmp_path / "model.json")
        assert "hill(" in load(tmp_path / "model.json").formula_
    with pytest.raises(EvomedError, match="'hill' of the package 'evomed-curves'"):
        load(tmp_path / "model.json")


def test_a_checkpoint_knows_changed_settings_and_takes_a_higher_budget(tmp_path):
    X, risk = patients()

    def fit(journal, **changed):
        settings = {"population_size": 50, "max_evaluations": 600, "random_state": 0} | changed
        estimator = OffspringSelectionClassifier(checkpoint=journal and tmp_path / journal)
        return estimator.set_params(**settings).fit(X, risk > 0)

    fit("default")
    fit("changed", pos_label=False)
    for journal, changed in ("default", {"pos_label": False}), ("changed", {}):
        with pytest.raises(EvomedError, match="changed settings"):
            fit(journal, **changed)
    longer = {"max_evaluations": 2000}
    assert fit("default", **longer).formula_ == fit(None, **longer).formula_


def test_a_subclass_is_saved_as_its_method_unless_it_scores_otherwise(model, tmp_path):
    class Mine(OffspringSelectionClassifier):
        pass

    class Softened(OffspringSelectionClassifier):
        def predict_proba(self, X):
            return super().predict_proba(X) / 2 + 0.25

    other = copy.copy(model)
    other.__class__ = Mine
    save(other, tmp_path / "model.json")
    assert load(tmp_path / "model.json").formula_ == model.formula_
    other.__class__ = Softened
    with pytest.raises(EvomedError, match="predict_proba of its own"):
        save(other, tmp_path / "model.json")


def test_a_file_cannot_name_a_module_as_a_package(path):
    document = json.loads(path.read_text()) | {"estimator": "Popen"}
    path.write_text(json.dumps(document | {"packages": {"Popen": "subprocess"}}))
    with pytest.raises(EvomedError, match="needs the method 'Popen' of the package"):
        load(path)
