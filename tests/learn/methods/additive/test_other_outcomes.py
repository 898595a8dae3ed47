"""Formulas for a time to an event, a number and ordered classes."""

import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evomed_learn
from evomed import EvomedError
from evomed_learn import FormulaClassifier, FormulaRegressor, FormulaSurvival
from evomed_learn.notices import DataNotice
from learn.contract import RegressorContract
from learn.outcomes.cohorts import STAGES, cohort, follow_up, stages

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
QUICK = {"interactions": False, "random_state": 0}
X, SCORE = cohort(1500)
NEW, NEW_SCORE = cohort(3000, seed=1)
Y = follow_up(SCORE)


class TestRegressor(RegressorContract):
    check_settings = {"interactions": False, "validation_fraction": 0}  # noqa: RUF012

    def make(self, **settings):
        small = {"population_size": 30, "max_generations": 2, "validation_fraction": 0.5}
        return FormulaRegressor(**{"random_state": 0, **small, **settings})

    def test_a_first_blank_is_filled_and_said(self, fitted):
        rows, _ = self.data()
        with pytest.warns(DataNotice, match="is missing"):
            blank = fitted.predict(rows.assign(glucose=np.nan))
        assert blank.mean() == pytest.approx(fitted.predict(rows).mean(), abs=0.01)


@pytest.fixture(scope="module")
def models():
    number = 50 + 10 * (SCORE + np.random.default_rng(5).normal(size=len(X)))
    return {
        "survival": FormulaSurvival(horizon=730, **QUICK).fit(X, Y),
        "number": FormulaRegressor(**QUICK).fit(X, number),
        "ordered": FormulaClassifier(ordered_classes=STAGES, **QUICK).fit(X, stages(SCORE)),
    }


def outputs(model, rows):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)
    more = model.predict_risk if hasattr(model, "predict_risk") else model.predict_interval
    return np.column_stack([model.predict(rows), more(rows)])


each_kind = pytest.mark.parametrize("kind", ["survival", "number", "ordered"])


@each_kind
def test_the_planted_effects_are_found(models, kind):
    model = models[kind]
    assert {"marker", "age", "smoker"} <= set(model.used_columns_)
    assert np.corrcoef(model.formula_values(NEW)[:, 0], NEW_SCORE)[0, 1] > 0.98
    np.testing.assert_allclose(
        model.contributions(NEW).sum(axis=1), model.formula_values(NEW)[:, 0]
    )


@each_kind
def test_files_and_the_python_export_give_the_same(models, kind, tmp_path):
    rows = NEW[:40].assign(age=NEW["age"][:40].where(np.arange(40) % 5 > 0))
    for model in models[kind], models[kind].pick(1):
        evomed_learn.save(model, tmp_path / "m.json")
        loaded = evomed_learn.load(tmp_path / "m.json")
        np.testing.assert_array_equal(outputs(loaded, rows), outputs(model, rows))
        assert loaded.describe() == model.describe()
    (tmp_path / "exported.py").write_text(models[kind].to_python(), "utf-8")
    module = runpy.run_path(tmp_path / "exported.py")
    exported = [list(module["outputs"](row).values()) for row in rows.to_dict("records")]
    np.testing.assert_allclose(exported, outputs(models[kind], rows), atol=1e-12)


@each_kind
def test_every_text_says_how_to_go_on_from_the_score(models, kind):
    model, link = models[kind], models[kind].model_.link
    number = {
        "survival": lambda: link.hazards[link.times.index(730)],
        "number": lambda: link.above,
        "ordered": lambda: link.cuts[-1],
    }[kind]()
    for text in model.describe(), model.to_latex(), model.to_dot():
        assert f"{number:g}" in text


@pytest.mark.parametrize("step", [0, 365], ids=["days", "whole years"])
def test_risks_are_the_true_ones(step):
    y = follow_up(SCORE, step=step)
    # Whoever is lost during a year is last known to be well at its start.
    y.loc[~y["died"], "days"] -= step
    found = FormulaSurvival(horizon=730, **QUICK).fit(X, y).predict_risk(NEW, [365, 730, 1460])
    errors = found + np.expm1(-np.outer(np.exp(NEW_SCORE), [0.365, 0.73, 1.46]))
    assert np.abs(errors).mean(axis=0).max() < 0.045


def test_the_baseline_holds_no_patients_time(models):
    times = models["survival"].model_.link.times
    assert len(times) <= 22
    assert all(time == float(f"{time:.2g}") for time in times)
    with pytest.raises(EvomedError, match="outside the model's follow-up"):
        models["survival"].predict_risk(NEW, 2600)


def test_the_target_may_be_spelt_in_several_ways(models):
    status = Y["died"].map({True: 2, False: 1})
    for y, label in [
        (Y.to_records(index=False), None),
        (Y[["days", "died"]], None),
        (Y.assign(died=Y["died"].map({True: "Yes", False: "No"})), None),
        (Y.assign(died=status), 2),
    ]:
        model = FormulaSurvival(horizon=730, pos_label=label, validation_fraction=0, **QUICK)
        assert model.fit(X, y).formula_ == models["survival"].formula_


def test_a_third_status_is_refused_until_it_is_censored_or_an_event():
    y = Y.assign(died=np.where(Y["died"], 1 + np.arange(len(Y)) % 2, 0))[:400]

    def risks(y, **settings):
        model = FormulaSurvival(horizon=730, validation_fraction=0, **settings, **QUICK)
        return model.fit(X[:400], y).predict_risk(NEW).tolist()

    for settings, cause in [
        ({"pos_label": 2}, "competing events.*--censored"),
        ({"pos_label": 2, "censored": 0}, "not censored is '1', '2'"),
        ({"censored": [0, 3]}, "censored names 3"),
    ]:
        with pytest.raises(EvomedError, match=cause):
            risks(y, **settings)
    with pytest.warns(DataNotice, match="count as censored.*overstates absolute risk"):
        assert risks(y, censored=[0, 1]) == risks(y.assign(died=y["died"] == 2))
    with pytest.warns(DataNotice, match="the event is any of '1', '2'"):
        assert risks(y, censored=0) == risks(Y[:400])


@pytest.mark.parametrize(
    ("y", "horizon", "message"),
    [
        (Y.assign(died=Y["died"] + 1), None, "values '1', '2'.*--positive"),
        (Y.assign(died=np.arange(len(Y)) % 3), None, "--censored"),
        (Y.rename(columns={"died": "censored"}), None, "--positive"),
        (Y.assign(days=Y["days"].where(Y.index != 6, -1)), None, "negative in data row 7"),
        (Y.assign(days=Y["days"].where(Y.index != 6)), None, "missing in data row 7"),
        (Y.assign(days=pd.to_timedelta(Y["days"], "D")), None, "must be numbers"),
        (Y.assign(died=0), None, "no events"),
        (Y, 9000, "horizon 9000 is past the longest follow-up"),
        (Y.assign(days=Y["days"] + 10), 5, "no events by the horizon 5"),
        (Y["days"], None, "event and then its follow-up time"),
    ],
)
def test_a_wrong_follow_up_is_refused_by_name(y, horizon, message):
    with pytest.raises(EvomedError, match=message):
        FormulaSurvival(horizon=horizon, **QUICK).fit(X, y)


@pytest.mark.parametrize("rows", [3, 30])
@pytest.mark.parametrize("censored", [0, 1])
def test_tiny_cohorts_with_times_of_zero(rows, censored):
    y = pd.DataFrame({"event": np.arange(rows) >= censored, "time": np.arange(rows) // 2})
    risks = FormulaSurvival(**QUICK).fit(X[:rows], y, groups=np.arange(rows) // 2).predict_risk(X)
    assert ((risks > 0) & (risks < 1)).all()


def test_a_weight_of_two_is_the_row_twice():
    weights = 1 + np.arange(300) % 2
    twice, model = np.arange(300).repeat(weights), FormulaSurvival(horizon=500, **QUICK)
    weighed = model.fit(X[:300], Y[:300], weights).predict_risk(NEW)
    copied = model.fit(X.iloc[twice], Y.iloc[twice], groups=np.arange(450)).predict_risk(NEW)
    assert np.abs(weighed - copied).mean() < 0.005


def test_survival_in_a_pipeline_under_cross_validation():
    pipeline = make_pipeline(StandardScaler(), FormulaSurvival(validation_fraction=0, **QUICK))
    y = Y.to_records(index=False)
    assert cross_val_score(pipeline, X.drop(columns="smoker"), y, cv=2).min() > 0.68


def test_a_direction_holds_for_each_outcome():
    against = {"monotonic_cst": {"age": -1}, "validation_fraction": 0, **QUICK}
    for model, y in [
        (FormulaSurvival(**against), Y),
        (FormulaRegressor(**against), SCORE),
        (FormulaClassifier(ordered_classes=STAGES, **against), stages(SCORE)),
    ]:
        assert "age" not in model.fit(X, y).used_columns_


@pytest.mark.parametrize("fraction", [0.2, 0])
def test_intervals_cover_at_both_ends_and_stay_positive(fraction):
    def stay(score, seed):
        return np.exp(0.4 * score) * np.random.default_rng(seed).gamma(3, size=len(score))

    model = FormulaRegressor(validation_fraction=fraction, **QUICK).fit(X, stay(SCORE, 7))
    (lower, upper), seen = model.predict_interval(NEW).T, stay(NEW_SCORE, 8)
    inside = ((lower <= seen) & (seen <= upper))[NEW_SCORE.argsort()]
    assert lower.min() >= 0
    assert 0.87 < inside.mean() < 0.93
    assert all(0.85 < part.mean() < 0.95 for part in np.split(inside, 3))


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_targets_unit_changes_nothing(unit):
    y = 1000 + SCORE + np.random.default_rng(5).normal(size=len(X))
    plain, scaled = (FormulaRegressor(**QUICK).fit(X, y * each) for each in (1, unit))
    np.testing.assert_allclose(outputs(scaled, NEW) / unit, outputs(plain, NEW), atol=0.01)


def test_ordered_probabilities_are_the_true_ones(models):
    found = pd.DataFrame(models["ordered"].predict_proba(NEW), columns=models["ordered"].classes_)
    true = np.diff(expit([-1, 0.5, 2] - NEW_SCORE[:, None]), prepend=0, append=1)
    assert np.abs(found[STAGES] - true).to_numpy().mean() < 0.025


def test_the_order_must_name_every_class_and_may_name_more():
    y = stages(SCORE)[:200].astype(object)
    with pytest.raises(EvomedError, match="lacks the class 'critical'"):
        FormulaClassifier(ordered_classes=STAGES[:3], **QUICK).fit(X[:200], y)
    y[0] = "dying"
    model = FormulaClassifier(ordered_classes=["well", *STAGES, "dying"], **QUICK).fit(X[:200], y)
    np.testing.assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)
    assert len(model.model_.link.cuts) == 4
