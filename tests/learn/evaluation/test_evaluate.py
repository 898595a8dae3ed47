import json
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix, recall_score, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import evomed_learn
from evomed import EvomedError
from evomed_learn import OffspringSelectionClassifier, evaluate
from evomed_learn.evaluation.classes.baselines import Baseline
from evomed_learn.methods import BUILT_IN
from evomed_learn.notices import DataNotice, notify
from learn.contract import Interrupter, patients

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
TABLE, RISK = patients()
NUMBERS, Y = TABLE[["glucose", "age"]], np.where(RISK > 0, "yes", "no")
ONCE = {"folds": 3, "repeats": 1, "refit": False}


def tree():
    return DecisionTreeClassifier(min_samples_leaf=5)


def evolved(**settings):
    return OffspringSelectionClassifier(population_size=30, max_evaluations=600, **settings)


class Witness(ClassifierMixin, BaseEstimator):
    """Refuses a patient that it has seen, and groups that are not the patients."""

    def fit(self, X, y, groups=None):
        assert pd.crosstab(groups, X["who"].to_numpy()).astype(bool).sum().max() == 1
        self.classes_, self.seen_ = np.unique(y), set(X["who"])
        return self

    def predict_proba(self, X):
        assert not self.seen_ & set(X["who"])
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return np.repeat(self.classes_[0], len(X))


def visits():
    """Three near copies of each patient, with labels that only memory can give."""
    rng, who = np.random.default_rng(0), np.repeat(np.arange(80), 3)
    X = pd.DataFrame(
        rng.normal(size=(80, 4))[who] + rng.normal(0, 0.01, (240, 4)), columns=list("abcd")
    )
    return X, (rng.permutation(80) % 4 == 0).astype(int)[who], who


def test_no_patient_is_on_both_sides_and_folds_are_stratified():
    X, y, who = visits()
    found = evaluate(Witness(), X.assign(who=who / 7), y, groups=who.astype(str), refit=False)
    rows = found.predictions()
    assert (
        rows.groupby(["repeat", "fold"])["label"].agg(["size", "sum"]).to_numpy().tolist()
        == [[48, 12]] * 10
    )
    assert (rows["fold"].to_numpy()[:240] != rows["fold"].to_numpy()[240:]).any()
    assert "240 rows of 80 patients" in found.to_dict()["model"]["rows"]


def test_groups_take_the_gain_from_memorising_patients_away():
    X, y, who = visits()
    leaky, honest = (
        evaluate(DecisionTreeClassifier(), X, y, groups=groups, **ONCE).to_dict()["model"]["auc"]
        for groups in (None, who)
    )
    assert leaky > 0.8
    assert honest < 0.65
    with pytest.raises(EvomedError, match="'patient_id' looks like a patient's id"):
        evaluate(tree(), X.assign(patient_id=who), y)


def test_patients_with_one_label_are_also_scored_once_each():
    X, y, who = visits()
    X += np.random.default_rng(0).normal(size=X.shape) + y[:, None]
    model = GaussianNB().fit(X, y)
    row = evaluate(model, X, y, groups=who, external=True).tables()["patients"].loc["model"]
    risks = model.predict_proba(X)[:, 1].reshape(80, 3)
    assert row["auc"] == pytest.approx(roc_auc_score(y[::3], risks.mean(axis=1)))
    assert row["accuracy"] == pytest.approx(np.mean((np.median(risks, axis=1) > 0.5) == y[::3]))


def test_the_svm_rivals_inner_folds_keep_patients_whole():
    X, y, who = visits()
    leaky, honest = (
        np.mean(Baseline("svm", random_state=0).fit(X, y, groups).predict_proba(X)[y == 1, 1])
        for groups in (None, who)
    )
    # The labels are noise, so an honest calibration gives the cases the prevalence.
    assert leaky > 0.5
    assert honest == pytest.approx(y.mean(), abs=0.1)


def test_the_baselines_are_fitted_inside_the_same_folds():
    # Ends that many patients share, so that no value is held to a narrower range.
    X = NUMBERS.fillna(50).clip([100, 40], [140, 65], axis=1)
    found = evaluate(tree(), X, Y, **ONCE)
    folds = PredefinedSplit(found.predictions()["fold"])
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    for name, own in {
        "model": tree().set_params(random_state=0),
        "logistic": logistic,
        "majority": DummyClassifier(),
    }.items():
        expected = cross_val_predict(own, X, Y, cv=folds, method="predict_proba")
        np.testing.assert_allclose(found.predictions(name).iloc[:, -2:], expected, atol=1e-6)
    estimates = found.to_dict()
    assert (estimates["majority"]["auc"], estimates["majority"]["calibration_slope"]) == (0.5, None)
    difference = estimates["model"]["difference_from_logistic"]["auc"]
    assert difference == pytest.approx(estimates["model"]["auc"] - estimates["logistic"]["auc"])
    matrix = confusion_matrix(Y, found.predictions()["prediction"])
    assert estimates["model"]["confusion_matrix"] == matrix.tolist()


@pytest.mark.parametrize("positive", ["disease", "healthy"])
def test_sensitivity_is_of_the_stated_label(positive):
    y = np.where(RISK > 1, "disease", "healthy")
    with pytest.raises(EvomedError, match="--positive"):
        evaluate(tree(), NUMBERS, y)
    found = evaluate(evolved(), TABLE, y, pos_label=positive, folds=2, repeats=1)
    expected = recall_score(y, found.predictions()["prediction"], pos_label=positive)
    estimates = found.to_dict()["model"]
    assert estimates["sensitivity"] == pytest.approx(expected) != estimates["specificity"]
    assert found.model.pos_label == positive


def test_many_classes_give_means_unless_one_is_named():
    y = np.array(["low", "middle", "high"])[np.digitize(RISK, [-1, 1])]
    found = evaluate(tree(), NUMBERS, y, **ONCE)
    said, estimates = found.predictions()["prediction"], found.to_dict()["model"]
    recalls = recall_score(y, said, average=None)
    assert [each["sensitivity"] for each in estimates["by_class"].values()] == pytest.approx(
        recalls
    )
    assert estimates["sensitivity"] == pytest.approx(recalls.mean())
    named = evaluate(tree(), NUMBERS, y, pos_label="middle", **ONCE).to_dict()["model"]
    assert named["sensitivity"] == pytest.approx(recalls[2])


def test_a_class_of_two_rows_is_evaluated_and_one_of_one_is_named():
    y = Y.astype(object)
    y[[3, 40]] = "rare"
    found = evaluate(tree(), NUMBERS, y, compare=["svm"], **ONCE).to_dict()
    assert sum(found["compared"]["svm"]["confusion_matrix"][1]) == 2
    json.dumps(found, allow_nan=False)
    y[3] = "no"
    with pytest.raises(EvomedError, match="'rare' is too small"):
        evaluate(tree(), NUMBERS, y)


def test_a_search_that_ends_on_a_constant_says_so():
    noise = np.random.default_rng(1).integers(2, size=len(Y))
    with pytest.warns(DataNotice, match="constant"):
        found = evaluate(
            evomed_learn.FormulaClassifier(max_evaluations=400), NUMBERS, noise, **ONCE
        )
    assert "of 3 folds: the search found nothing" in str(found)


def test_a_column_that_gives_the_label_away_is_pointed_out():
    leaky = NUMBERS.assign(biopsy=np.where(Y == "yes", np.arange(len(Y)) % 5, np.nan))
    assert "the missing values in column 'biopsy'" in evaluate(tree(), leaky, Y, **ONCE).notes[0]


def test_subgroups_split_the_same_predictions():
    ward = TABLE["ward"].copy()
    ward[[1, 2]], ward[ward.index[ward == "north"][:5]] = "tiny", " NORTH"
    found = evaluate(tree(), NUMBERS, Y, subgroups=ward, **ONCE)
    groups = {each["name"]: each for each in found.to_dict()["subgroups"]}
    assert list(groups) == ["None", "north", "south", "(rare values)", "(missing)"]
    assert "tiny" not in str(found) + json.dumps(found.to_dict())
    right = found.predictions()["prediction"] == Y
    assert groups["north"]["accuracy"] == pytest.approx(
        right[ward.isin(["north", " NORTH"])].mean()
    )
    assert groups["south"]["n_events"] == (Y[ward == "south"] == "yes").sum()
    assert [groups["(rare values)"][k] for k in ("n_rows", "n_events", "intervals")] == [
        2,
        None,
        {},
    ]
    several = {"dose": np.arange(120) / 2.81, "ward": ward}
    tables = evaluate(tree(), NUMBERS, Y, subgroups=several, **ONCE).tables()
    assert tables["subgroups_dose"]["patients"].to_dict() == {
        "up to 10": 29,
        "over 10 up to 20": 28,
        "over 20 up to 30": 28,
        "over 30": 35,
    }
    assert len(tables["subgroups_ward"]) == 5


def test_an_outside_table_is_scored_by_the_model_as_it_is():
    model, (X, risk) = evolved(random_state=0).fit(TABLE, Y), patients(seed=1)
    y = np.where(risk > 0, "YES ", "no")
    found = evaluate(model, X, y, external=True).to_dict()
    assert found["model"]["auc"] == pytest.approx(
        roc_auc_score(risk > 0, model.predict_proba(X)[:, 1])
    )
    assert "as it was saved" in found["model"]["rows"]
    assert "cross-validation" in found["logistic"]["rows"]
    cases = evaluate(model, X[risk > 0], y[risk > 0], external=True).to_dict()
    assert cases["model"]["sensitivity"] == pytest.approx(
        np.mean(model.predict(X[risk > 0]) == "yes")
    )
    assert (cases["model"]["auc"], cases["logistic"]) == (None, None)
    assert "no baseline" in cases["notes"][-1]
    with pytest.raises(EvomedError, match="'maybe'"):
        evaluate(model, X, np.where(risk > 0, "maybe", "no"), external=True)


def test_cores_and_checkpoints_change_nothing_and_the_last_fit_is_an_ordinary_one(tmp_path):
    plain = evaluate(evolved(), TABLE, Y, folds=2, repeats=1)
    saving = evolved(checkpoint=tmp_path / "journal")
    for n_jobs in 2, 1:
        assert (
            evaluate(saving, TABLE, Y, folds=2, repeats=1, n_jobs=n_jobs).to_dict()
            == plain.to_dict()
        )
    assert len(list(tmp_path.iterdir())) == 3
    assert plain.model.formula_ == evolved(random_state=0).fit(TABLE, Y).formula_
    assert not hasattr(saving, "model_")


def test_ctrl_c_gives_no_figures():
    with pytest.raises(KeyboardInterrupt):
        evaluate(evolved(plugins=[Interrupter()]), TABLE, Y, **ONCE)


@pytest.mark.parametrize(
    "method", [name for name in BUILT_IN if not name.endswith(("regressor", "survival"))]
)
def test_every_method(method, tmp_path):
    estimator = getattr(evomed_learn, BUILT_IN[method].estimator)(
        population_size=20, max_evaluations=200
    )
    special = {
        "offspring-selection": {"population_size": 100, "max_evaluations": 3000},
        "ensemble": {"n_networks": 2, "n_formulas": 2},
    }
    estimator.set_params(**special.get(method, {}))
    found = evaluate(estimator, TABLE, Y, groups=np.arange(120) // 2, folds=2, repeats=1, refits=2)
    assert found.to_dict()["model"]["auc"] > 0.7
    assert found.chosen["glucose"] == 2
    found.write_report(tmp_path / "report.html")
    assert "History of the search" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"folds": 1}, "folds must be"),
        ({"folds": 100}, "too many"),
        ({"repeats": 0}, "repeats must be"),
        ({"compare": ["forrest"]}, "did you mean 'forest'"),
        ({"compare": {"model": tree()}}, "cannot be called"),
        ({"estimator": LinearRegression()}, "must be finite numbers"),
        ({"estimator": StandardScaler()}, "takes a classifier"),
        ({"subgroups": [f"s{row}" for row in range(120)]}, "120 subgroups"),
        ({"sites": ["here"] * 120}, "takes two sites"),
        ({"compare_columns": ["glucos"]}, "did you mean 'glucose'"),
        ({"compare_columns": {"flat": [1] * 120}}, "'flat' must vary"),
        ({"y": ["yes"] * 120}, "only one class"),
        ({"X": NUMBERS.assign(age=[*range(99), "n.d.", *range(20)])}, "data row 100"),
    ],
    ids=range(13),
)
def test_bad_input_is_named(settings, cause):
    with pytest.raises(EvomedError, match=cause):
        evaluate(**{"estimator": tree(), "X": NUMBERS, "y": Y} | settings)


@pytest.mark.parametrize(
    "wrapped",
    [
        make_pipeline(FunctionTransformer(), Witness()),
        GridSearchCV(Witness(), {}, cv=3, error_score="raise"),
        GridSearchCV(make_pipeline(Witness()), {}, cv=KFold(2), error_score="raise"),
        make_pipeline(GridSearchCV(Witness(), {}, cv=GroupKFold(2), error_score="raise")),
    ],
    ids=range(4),
)
def test_wrappers_get_the_groups_at_every_depth(wrapped):
    X, y, who = visits()
    order = np.random.default_rng(0).permutation(240)
    X, y, who = X.assign(who=who / 7).iloc[order], y[order], who[order]
    assert evaluate(wrapped, X, y, groups=who, **ONCE).to_dict()["model"]["auc"] == 0.5
    assert not sklearn.get_config()["enable_metadata_routing"]


def test_a_pipeline_that_takes_no_groups_is_evaluated_with_them():
    X, y, who = visits()
    pipeline = make_pipeline(VarianceThreshold(0.0), StandardScaler(), LogisticRegression())
    found = evaluate(pipeline, X, y, groups=who, **ONCE).to_dict()
    assert found["model"]["auc"] == pytest.approx(found["logistic"]["auc"], abs=0.02)


@pytest.mark.parametrize("rule", [{"threshold": 0.1}, {"sensitivity": 0.95}, {"specificity": 0.95}])
def test_every_other_method_gets_the_models_rule_for_the_threshold(rule):
    y = np.where(RISK + np.random.default_rng(0).normal(0, 3, 120) > 0, "yes", "no")
    found = evaluate(
        make_pipeline(evolved(**rule)),
        NUMBERS.fillna(50),
        y,
        compare={"bayes": GaussianNB()},
        **ONCE,
    )
    ((name, target),) = rule.items()
    for method in "logistic", "bayes":
        said = found.predictions(method)
        if name == "threshold":
            assert ((said["probability_yes"] >= 0.1) == (said["prediction"] == "yes")).all()
        else:
            assert found.scores[method].estimates[name].value > target - 0.06
    assert f"{target}" in found.methods()


def test_an_existing_score_is_compared_on_the_rows_that_have_it_and_is_no_predictor():
    score = pd.Series(-(RISK + np.random.default_rng(0).normal(0, 3, 120)).round())
    score[:20] = np.nan
    X = NUMBERS.assign(score=score)
    model = LogisticRegression().fit(NUMBERS.fillna(50), Y)
    found = evaluate(
        model, X.fillna({"age": 50, "glucose": 50}), Y, external=True, compare_columns=["score"]
    )
    table, ill = found.tables()["score_score"], Y[20:] == "yes"
    risk = model.predict_proba(NUMBERS.fillna(50))[20:, 1]
    ours, theirs = roc_auc_score(ill, risk), roc_auc_score(ill, -score[20:])
    assert list(table.loc["AUC", ["model", "score", "difference"]]) == pytest.approx(
        [ours, theirs, ours - theirs]
    )
    benefit = np.mean((risk >= 0.2) * np.where(ill, 1, -0.25))
    assert table.loc["Net benefit at a risk of 20%", "model"] == pytest.approx(benefit)
    assert "AUC is lower than that of score" in found.summary()[-1]
    inside = evaluate(tree(), X, Y, compare_columns="score", folds=2, repeats=1)
    assert list(inside.model.feature_names_in_) == ["glucose", "age"]


def test_each_site_is_scored_by_a_model_of_the_others():
    site, X = np.arange(120) % 3, NUMBERS.fillna(50)
    table = evaluate(GaussianNB(), X, Y, sites=site, **ONCE).tables()["sites"]
    risk = cross_val_predict(GaussianNB(), X, Y, cv=PredefinedSplit(site), method="predict_proba")
    areas = [roc_auc_score(Y[site == each], risk[site == each, 1]) for each in range(3)]
    assert list(table["auc"]) == pytest.approx([*areas, np.mean(areas)])
    assert list(table["events"][:3]) == list(np.bincount(site, Y == "yes"))
    # A patient who was seen at two sites trains neither's model.
    X, y, who = visits()
    evaluate(Witness(), X.assign(who=who / 7), y, groups=who, sites=np.arange(240) // 70, **ONCE)


def test_a_running_evaluation_leaves_other_threads_warnings_alone():
    inside, done = threading.Event(), threading.Event()

    class Waiting(DummyClassifier):
        def fit(self, X, y):
            notify("from the fit")
            inside.set()
            assert done.wait(60)
            return super().fit(X, y)

    with (
        warnings.catch_warnings(record=True, action="always") as heard,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(evaluate, Waiting(), NUMBERS, Y, **ONCE)
        assert inside.wait(60)
        notify("from another thread")
        said = [str(each.message) for each in heard]
        done.set()
        assert running.result().notes == ["model, in 3 of 3 folds: from the fit"]
    assert said == ["from another thread"]


def test_a_notebook_shows_evaluations_and_models_with_names_as_text():
    X = NUMBERS.rename(columns={"glucose": "<b>"})
    found = evaluate(evolved(), X, Y, subgroups={"<i>": TABLE["ward"]}, folds=2, repeats=1)
    assert "By &lt;i&gt;" in found._repr_html_()
    assert f"{found.scores['model'].estimates['auc'].value:.3f}" in found._repr_html_()
    assert "&lt;b&gt;" in found.model._repr_mimebundle_()["text/html"]
    assert "OffspringSelectionClassifier" in evolved()._repr_mimebundle_()["text/html"]
