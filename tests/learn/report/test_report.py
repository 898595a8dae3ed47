import html
import re
import warnings
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from evomed_learn import FormulaClassifier, evaluate
from evomed_learn.report.charts import Drawing, house_style
from learn.contract import patients
from learn.export.engines import probed
from learn.export.models import model_of

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
NAME, WORD = '<b>"it\'s"</b> $\\x$', "<script>1</script>&amp;"
LABELS = np.array(["<i>_well</i>", "$\\ill$ 病", "=1+1"])

# Runs in a page around the report, which itself may run no script.
PROBE = """<iframe src="report.html" style="width: 800px; border: 0"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, root = page.documentElement;
  const drawn = [...page.images].filter(image => image.naturalWidth && image.height > 100).length;
  const strangers = page.querySelectorAll("script, b").length;
  document.querySelector("pre").textContent =
    `drawn ${drawn}, strangers ${strangers}, spills ${root.scrollWidth > root.clientWidth}\\n` +
    page.body.innerText;
};
</script>"""


@pytest.fixture(scope="module", params=[2, 3], ids=["two classes", "three classes"])
def report(request, tmp_path_factory):
    """An evaluation in which every name is awkward, and its report's folder."""
    X, risk = patients()
    X = X.assign(glucose=X["glucose"] + np.random.default_rng(0).random(120).round(5) / 10)
    X = X.rename(columns={"glucose": NAME}).replace({"smoker": {"yes": WORD}})
    X["note"] = [f"secret remark {row}" for row in range(120)]
    classes, smokes = LABELS[: request.param], "`smoker = no`"
    if request.param == 2:
        model = model_of(
            X, f"0.06 * `{NAME}` - 2 * {smokes} - log(age) / 9", classes=classes, thresholds=[6]
        )
    else:
        model = model_of(X, f"8 - `{NAME}` / 15", smokes, f"`{NAME}` / 15 - 9", classes=classes)
    y = pd.Series(classes[np.digitize(risk, [0, 2][: request.param - 1])], name=NAME)
    positive = classes[1] if request.param == 2 else None
    found = evaluate(model, X, y, external=True, pos_label=positive, subgroups=X["smoker"])
    folder = tmp_path_factory.mktemp("report")
    found.write_report(folder / "report.html", WORD, f"evomed evaluate --target '{NAME}'")
    return found, folder


def pictures(page):
    return [b64decode(each).decode() for each in re.findall('base64,([^"]+)', page)]


def test_it_stands_alone_and_holds_no_row(report):
    found, folder = report
    page = (folder / "report.html").read_text("utf-8")
    assert page.count("not a validated medical device") == 1
    assert all(url.startswith("data:") for url in re.findall('(?:src|href)="([^"]*)', page))
    everything = page + "".join(pictures(page))
    assert "secret" not in everything
    assert not [value for value in found.cohort.table[NAME] if f"{value:.5f}" in everything]


def test_names_and_labels_stay_text(report):
    found, folder = report
    page = (folder / "report.html").read_text("utf-8")
    for text in NAME, WORD, *found.assessment.labels:
        assert text in html.unescape(page)
    assert not re.search("<b>|<script>|<i>_well", page)
    drawn = " ".join(" ".join(ElementTree.fromstring(svg).itertext()) for svg in pictures(page))
    assert LABELS[1] in drawn


def test_drawing_letters_of_any_script_neither_warns_nor_swaps_the_warning_filters():
    filters = []
    with warnings.catch_warnings(action="error"), house_style():
        drawing, own = Drawing("病 रोग", "مرض"), warnings.filters
        canvas = drawing.axes.figure.canvas
        canvas.mpl_connect("draw_event", lambda _: filters.append(warnings.filters))
        (picture,) = pictures(drawing.finish("", "").picture)
    assert [each is own for each in filters] == [True]
    assert {"病 रोग", "مرض"} <= set(ElementTree.fromstring(picture).itertext())


def test_any_classifier_and_twelve_classes_and_the_same_bytes_again(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 12
    found = evaluate(LogisticRegression(), rng.normal(size=(120, 2)), y, folds=2, repeats=1)
    for name in "ab":
        found.write_report(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert "The 10 largest classes are drawn" in (tmp_path / "a").read_text("utf-8")


def test_chromium_shows_it_whole(report):
    found, folder = report
    (folder / "probe.html").write_text(PROBE, "utf-8")
    facts, *lines = probed(folder / "probe.html").split("\n")
    assert (
        facts == f"drawn {9 if len(found.assessment.labels) == 2 else 7}, strangers 0, spills false"
    )
    assert {f"Predicting {NAME}", "ROC curve", "Decision curve", "By smoker"} <= set(lines)
    assert lines[lines.index("AUC") + 1] == f"{found.to_dict()['model']['auc']:.3f}"


def test_without_a_last_fit_and_with_one_class_in_an_outside_table(tmp_path):
    X, risk = patients()
    y, path = np.where(risk > 0, "yes", "no"), tmp_path / "report.html"
    estimator = FormulaClassifier(max_evaluations=400)
    evaluate(estimator, X, y, folds=2, repeats=1, refit=False).write_report(path)
    assert "2 of 2" in path.read_text("utf-8")
    assert "<h2>The model" not in path.read_text("utf-8")
    evaluate(model_of(X, "glucose - 120"), X[risk > 0], y[risk > 0], external=True).write_report(
        path
    )
    assert "There is no baseline" in path.read_text("utf-8")
    assert "ROC curve" not in path.read_text("utf-8")
    assert "fold" not in re.sub('base64,[^"]+', "", path.read_text("utf-8")).split("</style>")[1]
