"""The package in examples/evomed-example, which must be installed, as its users meet it."""

import io
import json
import runpy
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from evomed_example.fitness import HuberLoss
from evomed_example.primitives import softplus
from evomed_example.selection import LinearRanking
from evomed_example.stump import StumpClassifier
from scipy.special import huber

import evomed_learn
import evomed_plugins as ep
from evomed import Batch, Catalogue, Deme, EvomedError, catalogue, evolve
from evomed_plugins.cli import main
from evomed_plugins.expressions import lookup

EXAMPLES = Path(__file__).parents[2] / "examples"
X = np.random.default_rng(0).normal(size=(150, 2))


def test_its_own_tests_pass():
    tests = runpy.run_path(EXAMPLES / "evomed-example/tests/test_conformance.py")
    assert [test() for name, test in tests.items() if name.startswith("test_")] == [None, None]


def test_its_parts_compute_what_they_say():
    deme = Deme(3, np.random.default_rng(0), Batch(cost=np.array([[5.0], [1.0], [2.0]])))
    chosen = LinearRanking(1.5).evomed_select(30_000, 2, deme)
    assert np.bincount(chosen.ravel()) / 60_000 == pytest.approx([1 / 6, 1 / 2, 1 / 3], abs=0.01)
    found = HuberLoss(delta=0.7).cost(X.T, X[:, 0], np.ones(150))
    assert found == pytest.approx(huber(0.7, X.T - X[:, 0]).mean(axis=1))
    assert [softplus(x) for x in (-800, 0.3, 800)] == pytest.approx(
        np.logaddexp(0, [-800, 0.3, 800])
    )


def test_from_python():
    trees = ep.Trees(ep.primitive_set(2, ["add", "softplus"], weighted=False, constants=None))
    breeding = LinearRanking(), ep.TypedCrossover(), ep.TreeMutation(), ep.ElitistReplacement()
    fitness = HuberLoss(X, np.logaddexp(0, X[:, 0]) + X[:, 1])
    result = evolve([trees, *breeding, fitness], population_size=200, max_generations=10, seed=0)
    assert str(result.best) in ("add(softplus(x0), x1)", "add(x1, softplus(x0))")


def test_from_a_recipe(capsys):
    assert main(["run", str(EXAMPLES / "recipes/example_package.toml")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["best_fitness"] < found["logbook"][0]["best"]
    assert catalogue().entry("linear-ranking").package == "evomed-example"


def test_through_an_estimator_and_its_model_file(tmp_path, monkeypatch):
    def fit(*plugins):
        return evomed_learn.OffspringSelectionClassifier(
            functions=["add", "softplus"],
            plugins=plugins,
            population_size=100,
            max_evaluations=3000,
            random_state=0,
        ).fit(X[:100], X[:100, 0] > 0)

    model = fit(LinearRanking(), HuberLoss(delta=10))
    assert model.score(X[100:], X[100:, 0] > 0) > 0.85
    assert model.logbook_[0]["best"] != fit(LinearRanking()).logbook_[0]["best"]
    assert model.logbook_[1] != fit(HuberLoss(delta=10)).logbook_[1]
    assert "softplus(" in model.formula_

    evomed_learn.save(model, path := tmp_path / "model.json")
    script = (
        "import sys, evomed_learn as e; print(e.load(sys.argv[1]).predict_proba([[1, 2]])[0, 1])"
    )
    there = subprocess.check_output([sys.executable, "-c", script, path])
    assert float(there) == model.predict_proba([[1, 2]])[0, 1]

    without = Catalogue(p for p in entry_points(group="evomed") if p.dist.name != "evomed-example")
    monkeypatch.setattr(lookup, "catalogue", lambda: without)
    with pytest.raises(EvomedError, match="softplus' is neither built in nor installed"):
        evomed_learn.load(path)


def test_its_method_reader_and_exporter_serve_the_commands(tmp_path, capsys, monkeypatch):
    data, model = str(tmp_path / "table.JSONL"), str(tmp_path / "model.json")
    table = pd.DataFrame({"noise": X[:, 0], "crp": X[:, 1], "ward": ["a", None, "b"] * 50})
    table.assign(ill=np.where(X[:, 1] > 0.5, "yes", "no")).to_json(
        data, orient="records", lines=True
    )

    def printed(*words):
        assert main(list(words)) == 0
        return capsys.readouterr().out

    given = data, "--target", "ill", "--jobs", "1", "--set", "population_size=30"
    assert printed("fit", *given, "--method", "stump", "-o", model).startswith("Split at crp > 0.")
    assert printed("show", model, "--format", "columns") == '["crp"]\n'
    scored = pd.read_csv(io.StringIO(printed("predict", model, data)))
    assert np.mean((scored["prediction"] == "yes") == (X[:, 1] > 0.5)) > 0.95
    loaded = evomed_learn.load(model)
    assert isinstance(loaded, StumpClassifier)
    np.testing.assert_allclose(scored["probability_yes"], loaded.predict_proba(table)[:, 1])
    options = "--method", "stump", "--compare", "stump", "--folds", "2", "--repeats", "1"
    report = "--json", "--report", str(tmp_path / "report.html")
    found = json.loads(printed("evaluate", *given, *options, *report))
    assert min(found["model"]["auc"], found["compared"]["stump"]["auc"]) > 0.9

    monkeypatch.delitem(catalogue().offered["methods"], "stump")
    with pytest.raises(EvomedError, match="'StumpClassifier' of the package 'evomed-example'"):
        evomed_learn.load(model)
