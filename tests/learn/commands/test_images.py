import json
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from pydicom import dcmread
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evomed import EvomedError
from evomed_learn import GeneticSVC, TextureFeatures, load, read_images, save
from evomed_learn.notices import DataNotice
from learn.io.images.phantoms import phantom, write, write_study
from learn.saved_models.write_missing import FOLDER

pytestmark = pytest.mark.filterwarnings("default::evomed_learn.notices.DataNotice")
QUICK = "--method genetic-svm --set population_size=6 --set max_generations=2 --jobs 1"
FORMULA = "--set max_rounds=1 --set population_size=20 --jobs 1"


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
    np.testing.assert_allclose(scored.iloc[:, 2:4], load("m.json").predict_proba(new))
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


def test_a_folder_gets_all_features_and_each_patient_a_score(evomed, study):
    assert evomed(f"fit {study} -o m.json {FORMULA}")[0] == 0
    model, new = load("m.json"), write_study(Path("new"), patients=1, first_seed=100)
    assert (type(model[-1]).__name__, model[-1].n_features_in_) == ("FormulaClassifier", 36)

    noise = np.random.default_rng(0).integers(256, size=(256, 256), dtype=np.uint8)
    write(new / "normal/p100/noise.png", noise)
    write(new / "normal/p100/blank.png", noise * 0)
    for name, paper in ("dark", 30), ("light", 255):
        screen = Image.new("L", (640, 400), paper)
        ImageDraw.Draw(screen).text((9, 9), "Findings: none. Signed, the ward\n" * 12, 285 - paper)
        ImageDraw.Draw(screen).rectangle((500, 0, 640, 400), 90)
        screen.save(new / f"{name}.png")
    scored = pd.read_csv(StringIO(evomed("predict m.json new")[1]), index_col="image")
    odd = scored.index.str.contains("noise|blank|dark|light")
    assert scored["probability_tumour"].isna().tolist() == odd.tolist()
    assert scored["note"][odd].str.contains("blank|unlike").all()
    assert model.check(new).tolist() == scored["note"].fillna("").tolist()
    with pytest.warns(DataNotice, match="blank or unlike"):
        model[0].transform(new)

    for n in range(2):
        write(Path(f"wrong/{('normal', 'tumour')[n]}/a.png"), noise[n:])
    assert "all images of wrong are blank, or unlike" in evomed("evaluate wrong --model m.json")[2]

    shown = scored[~odd]
    means = shown.groupby("patient")["probability_tumour"].transform("mean")
    np.testing.assert_allclose(shown["patient_probability_tumour"], means)
    assert shown["patient"].tolist() == ["normal/p100"] * 2 + ["tumour/p101"] * 2
    assert shown["patient_prediction"].tolist() == ["normal"] * 2 + ["tumour"] * 2


def test_slices_without_a_patient_id_do_not_give_random_labels_away(evomed):
    rng = np.random.default_rng(0)
    for n in range(120):
        tissue = phantom(True, n // 4, 32) + rng.integers(2, size=(32, 32))
        path = write(Path(f"scans/{n // 4 % 2}/{n}.dcm"), tissue)
        tags = dcmread(path)
        tags.StudyInstanceUID = f"1.{n // 4}"
        tags.save_as(path)
    line = f"evaluate scans --folds 3 --repeats 1 --json --compare knn --texture size=32 {QUICK}"
    figures = json.loads(evomed(line)[1])
    assert figures["n_patients"] == 30
    assert max(figures["model"]["auc"], figures["compared"]["knn"]["auc"]) < 0.75


def test_a_model_of_format_1_keeps_its_diagonals():
    texture = load(FOLDER / "GeneticSVC-images.v1.model.json")[0]
    assert (texture.metric, len(texture.limits_)) == ("euclidean", 18)


def test_evaluating_a_folder(evomed, study):
    design = "--folds 4 --repeats 1 --refits 2"
    figures = json.loads(evomed(f"evaluate {study} {design} --json --positive tumour {FORMULA}")[1])
    assert figures["model"]["auc"] > 0.9
    assert figures["tables"]["patients"][0]["auc"] > 0.9
    assert figures["majority"]["accuracy"] == 0.5


def test_the_example_in_the_docs(evomed, study, capsys):
    Path("scans").symlink_to(study)
    page = (Path(__file__).parents[3] / "docs/images.md").read_text(encoding="utf-8")
    example = re.search("```python\n(.*?)```", page, re.DOTALL)[1]
    exec(example.replace("random_state=0", "random_state=0, max_rounds=1, population_size=20"), {})  # noqa: S102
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
    np.testing.assert_allclose(scored.iloc[:, 2:4], model.predict_proba(paths))

    with pytest.raises(EvomedError, match="only TextureFeatures may come before"):
        save(make_pipeline(step, StandardScaler(), svm), "m.json")
    with pytest.raises(EvomedError, match="not fitted on these texture features"):
        save(make_pipeline(TextureFeatures(), svm), "m.json")


def test_a_patients_prediction_follows_the_threshold_too(evomed, study):
    assert evomed(f"fit {study} -o m.json --positive tumour --threshold 0.999999 {QUICK}")[0] == 0
    scored = pd.read_csv(StringIO(evomed(f"predict m.json {study}")[1]))
    assert scored["probability_tumour"].max() > 0.5
    assert {*scored["prediction"], *scored["patient_prediction"]} == {"normal"}
