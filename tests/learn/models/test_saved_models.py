"""Files of every kind and format version: they open for good, and damage to them is refused."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest

from evomed import EvomedError
from evomed_learn import load
from evomed_learn.export.formats import METHODS
from evomed_learn.methods import BUILT_IN
from evomed_learn.models.files import VERSION
from evomed_plugins.cli import main
from learn.saved_models.write_missing import ESTIMATORS, FOLDER, KINDS, inputs, outputs

pytestmark = pytest.mark.filterwarnings(
    "ignore::evomed_learn.notices.DataNotice", "ignore::RuntimeWarning"
)
each_file = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*.model.json")), ids=lambda p: p.name
)
WRONG = [None, -1, 0, 10**9, 2**70, 0.0, -1e308, "", "add", "read-table", True, [], [[]], {}]


def expected_of(path):
    return json.loads(path.with_name(path.name.replace(".model.", ".expected.")).read_text())


def test_each_kind_has_a_file():
    assert sorted(method.estimator for method in BUILT_IN.values()) == ESTIMATORS
    lacking = [kind for kind in KINDS if not (FOLDER / f"{kind}.v{VERSION}.model.json").exists()]
    assert not lacking, "run tests/learn/saved_models/write_missing.py"


@each_file
def test_a_saved_model_predicts_as_it_did(path):
    expected = expected_of(path)
    found = outputs(load(path), inputs(expected))
    if "predict_proba" in expected:
        assert found["predict"] == expected["predict"]
        np.testing.assert_allclose(found["predict_proba"], expected["predict_proba"], atol=1e-9)
    else:
        np.testing.assert_allclose(found["predict"], expected["predict"], atol=1e-9)


@each_file
def test_the_command_shows_what_the_estimator_does(path, capsys):
    model = load(path)
    for form, method in METHODS.items():
        has_form = hasattr(model, method)
        assert main(["show", str(path), "--format", form]) == (0 if has_form else 2)
        shown = capsys.readouterr().out
        assert not has_form or shown.strip() == getattr(model, method)().strip()


@pytest.mark.parametrize(
    "kind", ["FormulaClassifier", "EnsembleClassifier", "NetworkRegressor", "GeneticSVC"]
)
def test_models_are_scored_and_shown_without_the_libraries_of_the_search(kind, tmp_path):
    path, rows = FOLDER / f"{kind}.v1.model.json", tmp_path / "rows.csv"
    inputs(expected_of(path)).to_csv(rows, index=False)
    code = (
        "import sys; from evomed_plugins.cli import main\n"
        "assert main(['predict', *sys.argv[1:]]) == main(['show', sys.argv[1]]) == 0\n"
        "assert not {'sklearn', 'sympy', 'matplotlib'} & set(sys.modules)\n"
        f"assert ('numba' in sys.modules) == {kind == 'GeneticSVC'}"
    )
    subprocess.run([sys.executable, "-c", code, path, rows], check=True, capture_output=True)


def places(holder):
    """The containers and keys of a document; of a list, the first two entries and the last."""
    keys = list(holder) if isinstance(holder, dict) else sorted({0, 1, len(holder) - 1})
    for key in keys if isinstance(holder, dict) else [k for k in keys if 0 <= k < len(holder)]:
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def damaged(document, count):
    """The document's text with one value replaced, again and again."""
    cases = [(place, wrong) for place in places(document) for wrong in WRONG]
    for (holder, key), wrong in random.Random(0).sample(cases, min(count, len(cases))):
        right, holder[key] = holder[key], wrong
        yield json.dumps(document)
        holder[key] = right


@each_file
def test_any_change_is_refused(path, tmp_path):
    document = json.loads(path.read_text())
    for text in set(damaged(document, 15)) - {json.dumps(document)}:
        (tmp_path / "m.json").write_text(text)
        with pytest.raises(EvomedError, match=r"m\.json"):
            load(tmp_path / "m.json")


@each_file
def test_a_hostile_file_is_refused_or_predicts_numbers(path, tmp_path):
    """Whoever alters a file can take its checksum out."""
    document, X, refused = json.loads(path.read_text()), inputs(expected_of(path)), 0
    del document["checksum"]
    for text in damaged(document, 25):
        (tmp_path / "m.json").write_text(text)
        assert main(["show", str(tmp_path / "m.json")]) in (0, 2)
        try:
            found = outputs(load(tmp_path / "m.json"), X)
        except EvomedError:
            refused += 1
        else:
            assert np.isfinite(found.get("predict_proba", found["predict"])).all()
    assert refused
