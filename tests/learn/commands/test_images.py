import json
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evomed import EvomedError
from evomed_learn import GeneticSVC, TextureFeatures, load, read_images, save
from learn.io.images.phantoms import write_study

pytestmark = pytest.mark.filterwarnings("default::evomed_learn.notices.DataNotice")
QUICK = "--method genetic-svm --set population_size=6 --set max_generations=2 --jobs 1"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


def test_from_synthetic_phantoms_to_a_diagnosis(evomed, study, monkeypatch):
    given, fit = {}, GeneticSVC.fit
    monkeypatch.setattr(GeneticSVC, "fit", lambda *a, **k: given.update(k) or fit(*a, **k))
    code, out, _ = evomed(f"fit {study} -o m.json --texture level=1 {QUICK}")
    assert code == 0
    assert given["groups"].tolist() == np.repeat(range(16), 2).tolist()
    assert "mean_contrast" in out
    assert "db2 wavelet, level 1" in out

    new = write_study(Path("new"), patients=3, first_seed=100)
    scored = pd.read_csv(StringIO(evomed("predict m.json new")[1]))
    assert scored["image"][0] == "normal/p100/a.png"
    assert scored["prediction"].tolist() == [name.split("/")[0] for name in scored["image"]]
    np.testing.assert_allclose(scored.iloc[:, 2:], load("m.json").predict_proba(new))
    assert evomed("predict m.json new/tumour/p101/b.dcm")[1].split()[1].startswith("b.dcm,tumour")

    Path("new/broken.png").write_text("no image")
    for line, cause in [
        ("predict m.json new", "broken.png"),
        ("predict m.json t.csv", "takes images, but t.csv holds a table"),
        (f"fit {study} -o m.json --group patient", "leave out --group"),
        (f"fit {study} -o m.json --texture levels=1", "did you mean 'level'"),
    ]:
        code, out, said = evomed(line)
        assert (code, out) == (2, "")
        assert cause in said


def test_evaluating_a_folder(evomed, study):
    figures = json.loads(
        evomed(f"evaluate {study} --folds 2 --repeats 1 --json --positive tumour {QUICK}")[1]
    )
    assert figures["model"]["auc"] > 0.9
    assert figures["majority"]["accuracy"] == 0.5


def test_the_example_in_the_docs(evomed, study, capsys):
    Path("scans").symlink_to(study)
    page = (Path(__file__).parents[3] / "docs/images.md").read_text(encoding="utf-8")
    example = re.search("```python\n(.*?)```", page, re.DOTALL)[1]
    exec(example.replace("random_state=0", "random_state=0, max_generations=1"), {})  # noqa: S102
    assert capsys.readouterr().out.endswith("['normal' 'normal']\n")


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_is_saved_whole(evomed, study, output):
    paths, labels, groups = read_images(study)
    svm = GeneticSVC(population_size=4, max_generations=1, random_state=0)
    step = TextureFeatures("all", wavelet="haar", size=np.int64(64)).set_output(transform=output)
    model = make_pipeline(step, svm).fit(paths, labels, geneticsvc__groups=groups)
    save(model, "m.json")
    np.testing.assert_array_equal(load("m.json").predict_proba(paths), model.predict_proba(paths))
    assert "mean_contrast" in load("m.json").describe()
    scored = pd.read_csv(StringIO(evomed(f"predict m.json {study}")[1]))
    np.testing.assert_allclose(scored.iloc[:, 2:], model.predict_proba(paths))

    with pytest.raises(EvomedError, match="only TextureFeatures may come before"):
        save(make_pipeline(step, StandardScaler(), svm), "m.json")
    with pytest.raises(EvomedError, match="not fitted on these texture features"):
        save(make_pipeline(TextureFeatures(), svm), "m.json")
