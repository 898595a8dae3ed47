from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import evomed_learn
from evomed import EvomedError
from evomed_learn import load, save, update
from evomed_learn.methods.saving import checksum_of
from evomed_plugins.cli import main
from learn.export.models import assert_exports_agree, model_of

WHATS = ["intercept", "slope", "coefficients"]


def site(kind, n=1500, seed=0, shift=0.0, slope=1.0, of_b=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.uniform(-2, 2, n), "b": rng.uniform(-2, 2, n)})
    score = shift + slope * (X["a"] - of_b * X["b"])
    if kind == "survival":
        event, end = rng.exponential(100 * np.exp(-score)), rng.uniform(50, 400, n)
        return X, pd.DataFrame({"died": event < end, "days": np.minimum(event, end)})
    noisy = (score + rng.logistic(size=n)).rename("y")
    if kind == "number":
        return X, 1000 * noisy
    if kind == "binary":
        return X, (noisy > 0).map({True: "ill", False: "well"})
    return X, pd.cut(noisy, [-np.inf, -1, 1, np.inf], labels=False).map(dict(enumerate("cab")))


@cache
def developed(kind):
    name, settings = {
        "binary": ("FormulaClassifier", {"pos_label": "ill", "threshold": "prevalence"}),
        "multiclass": ("FormulaClassifier", {}),
        "ordinal": ("FormulaClassifier", {"ordered_classes": list("cab")}),
        "number": ("FormulaRegressor", {}),
        "survival": ("FormulaSurvival", {"horizon": 100}),
    }[kind]
    settings |= {"functions": [], "validation_fraction": 0, "random_state": 0}
    return getattr(evomed_learn, name)(**settings).fit(*site(kind))


def elsewhere(kind, **changes):
    return site(kind, **{"seed": 1, "shift": -1.0, "slope": 0.6} | changes)


def coefficients(model):
    return np.array([term.coefficient for total in model.model_.sums for term in total.terms])


@pytest.mark.parametrize("what", WHATS)
@pytest.mark.parametrize("kind", ["binary", "multiclass", "ordinal", "number", "survival"])
def test_any_outcome_is_calibrated_again_and_stays_an_ordinary_model(kind, what, tmp_path):
    old, (X, y) = developed(kind), elsewhere(kind)
    text = old.describe()
    save(update(old, X, y, what), path := tmp_path / "new.json")
    new = load(path)
    before, after = (new.update_results_[when] for when in ("before", "after"))
    observed, expected = (after.filter(like=word).to_numpy() for word in ("observed", "expected"))
    np.testing.assert_allclose(expected, observed, rtol=0.05)
    assert after["mean gap over fifths"] < before["mean gap over fifths"]
    assert before["calibration slope"] == pytest.approx(0.6, abs=0.15)
    if what == "intercept":
        assert list(coefficients(new)) == list(coefficients(old))
    else:
        assert after["calibration slope"] == pytest.approx(1, abs=0.1)
    assert old.describe() == text
    assert "Updated on 1,500 rows" in new.describe()
    assert checksum_of(old) in new.describe()
    assert_exports_agree(new, X[:20])


def test_intercept_and_slope_are_those_of_statsmodels():
    old, (X, y) = developed("binary"), elsewhere("binary")
    score, ill = logit(old.predict_proba(X)[:, 0]), y == "ill"
    moved = sm.GLM(ill, np.ones(len(X)), sm.families.Binomial(), offset=score).fit()
    np.testing.assert_allclose(update(old, X, y).predict_proba(X)[:, 0], moved.mu, atol=1e-5)
    line = sm.Logit(ill, sm.add_constant(score)).fit(disp=False)
    new = update(old, X, y, "slope")
    np.testing.assert_allclose(new.predict_proba(X)[:, 0], line.predict(), atol=1e-3)
    assert new.update_results_.loc["calibration slope", "before"] == pytest.approx(
        line.params["x1"]
    )


def test_the_other_outcomes_slopes_are_those_of_statsmodels():
    def check(kind, fit):
        old, (X, y) = developed(kind), elsewhere(kind)
        ratios = coefficients(update(old, X, y, "slope")) / coefficients(old)
        np.testing.assert_allclose(ratios, np.asarray(fit(old.formula_values(X), y)), rtol=2e-3)

    check("survival", lambda s, y: sm.PHReg(y["days"], s, y["died"]).fit().params[0])
    check("number", lambda s, y: np.polyfit(s[:, 0], y, 1)[0])
    check(
        "ordinal",
        lambda s, y: (
            OrderedModel(y.map("cab".index).to_numpy(), s, distr="logit")
            .fit(method="bfgs", disp=False)
            .params[0]
        ),
    )


@pytest.mark.parametrize("slope", [0.2, 2])
def test_the_average_risk_is_put_right_though_the_slope_is_wrong(slope):
    X, y = elsewhere("ordinal", slope=slope)
    shares = update(developed("ordinal"), X, y).predict_proba(X).mean(axis=0)
    np.testing.assert_allclose(shares, y.value_counts(normalize=True).sort_index(), atol=1e-4)
    X, y = elsewhere("survival", n=4000, slope=slope)
    risks = update(developed("survival"), X, y).predict_risk(X, times := np.array([30, 100, 250]))
    true = -np.expm1(-np.outer(np.exp(slope * (X["a"] - X["b"]) - 1), times / 100))
    np.testing.assert_allclose(risks.mean(axis=0), true.mean(axis=0), atol=0.02)


def test_calibration_before_is_that_of_external_validation():
    old, (X, y) = developed("survival"), elsewhere("survival")
    before = update(old, X, y).update_results_["before"]
    found = evomed_learn.evaluate(old, X, y, external=True).to_dict()["model"]
    ratio = before["observed risk by 100"] / before["expected risk by 100"]
    assert ratio == pytest.approx(found["observed_expected"], rel=1e-3)
    assert before["calibration slope"] == pytest.approx(found["calibration_slope"], rel=1e-2)


def test_a_new_baseline_gives_the_true_risk_at_any_horizon():
    X, y = site("survival", 4000, seed=2, shift=-1)
    for horizon in None, 222:
        new = update(developed("survival"), X, y, horizon=horizon)
        true = -np.expm1(-(horizon or 100) / 100 * np.exp(X["a"] - X["b"] - 1))
        assert np.abs(new.predict_risk(X) - true).mean() < 0.015
    with pytest.raises(EvomedError, match="unit of the follow-up"):
        update(developed("survival"), X, y.assign(days=y["days"] / 365))


def test_patients_of_high_risk_need_not_be_followed_to_the_horizon(tmp_path):
    X, y = elsewhere("survival")
    lost = (X["a"] > X["b"]) & (y["days"] > 50)
    y.loc[lost] = False, 50.0
    save(new := update(developed("survival"), X, y), tmp_path / "new.json")
    assert new.update_results_.notna().all(axis=None)


def test_new_intervals_hold_their_share():
    new, (X, y) = update(developed("number"), *elsewhere("number")), elsewhere("number", seed=2)
    lower, upper = new.predict_interval(X).T
    assert y.between(lower, upper).mean() == pytest.approx(0.9, abs=0.025)


@pytest.mark.filterwarnings("ignore:with .* patients")
def test_coefficients_move_only_as_far_as_the_rows_show():
    old = developed("binary")
    X, y = site("binary", 3000, seed=3, of_b=-0.3)
    risks = update(old, X, y, "coefficients").predict_proba(X)[:, 0]
    assert np.abs(risks - expit(X["a"] + 0.3 * X["b"])).mean() < 0.015
    shrunken, free = [], []
    for X, y in (site("binary", 80, seed) for seed in range(1, 11)):
        shrunken.append(np.divide(*coefficients(update(old, X, y, "coefficients"))))
        free.append(np.divide(*sm.Logit(y == "ill", sm.add_constant(X)).fit(disp=False).params[1:]))
    assert np.std(shrunken) < 0.7 * np.std(free)


def test_a_direction_that_was_demanded_is_kept():
    settings = developed("binary").get_params() | {"monotonic_cst": {"b": -1}}
    old = evomed_learn.FormulaClassifier(**settings).fit(*site("binary"))
    new = update(old, *site("binary", 3000, seed=3, of_b=-0.3), "coefficients")
    low, high = new.predict_proba(pd.DataFrame({"a": 0.0, "b": [-1.0, 1.0]}))[:, 0]
    assert high < low


def test_the_threshold_follows_the_models_rule_or_a_new_one():
    old, (X, y) = developed("binary"), elsewhere("binary")
    assert update(old, X, y).threshold_ == pytest.approx(np.mean(y == "ill"), abs=1e-3)
    assert update(old, X, y, threshold=0.1).threshold_ == pytest.approx(0.1)
    new, (X, y) = update(old, X, y, sensitivity=0.9), elsewhere("binary", n=6000, seed=2)
    assert np.mean(new.predict(X)[y == "ill"] == "ill") == pytest.approx(0.9, abs=0.03)


@pytest.mark.filterwarnings("ignore:with .* patients")
def test_calibration_after_is_from_rows_that_the_update_did_not_see():
    old, (X, y) = developed("binary"), site("binary", 60, seed=4)
    new = update(old, X, y, "coefficients")
    risks = new.predict_proba(X)[:, 0]
    seen = -np.log(np.where(y == "ill", risks, 1 - risks)).mean()
    assert new.update_results_.loc["log-loss", "after"] > seen + 0.005


def test_a_formula_of_any_shape_gets_a_new_calibration():
    X, y = elsewhere("binary")
    old = model_of(X, "3 * (b - a)", classes=["ill", "well"], thresholds=[0])
    new = update(old, X, y, "slope", threshold=0.5)
    line = sm.Logit(y == "ill", sm.add_constant(old.formula_values(X))).fit(disp=False)
    np.testing.assert_allclose(new.predict_proba(X)[:, 0], line.predict(), atol=2e-3)
    assert list(new.predict(X) == "ill") == list(new.predict_proba(X)[:, 0] > 0.5)


def test_a_point_score_keeps_its_points_and_gets_new_risks(tmp_path):
    settings = {"pos_label": "ill", "validation_fraction": 0, "max_evaluations": 300}
    old = evomed_learn.PointsClassifier(**settings, random_state=0).fit(*site("binary"))
    X, y = elsewhere("binary")
    save(update(old, X, y, "slope"), path := tmp_path / "new.json")
    new = load(path)
    pd.testing.assert_frame_equal(new.score_card_, old.score_card_)
    line = sm.Logit(y == "ill", sm.add_constant(old.points(X))).fit(disp=False)
    risks = new.risk_table_.set_index("total")["risk"][new.points(X)]
    np.testing.assert_allclose(risks, line.predict(), atol=2e-3)
    assert "Updated on" in new.describe()
    with pytest.raises(EvomedError, match="no coefficients"):
        update(old, X, y, "coefficients")


def test_what_cannot_be_updated_is_refused_with_the_cause():
    old, (X, y) = developed("binary"), elsewhere("binary")
    few = (y == "well") | ((y == "ill").cumsum() < 4)
    for arguments, settings, cause in [
        ((old, X, y, "slop"), {}, "did you mean 'slope'"),
        ((old, X, y.replace("ill", "dead")), {}, "'dead'"),
        ((old, X[few], y[few]), {}, "5 patients of the class 'ill', and there are 3"),
        ((old, -X, y, "slope"), {}, "do not rise"),
        ((old, X.assign(a=1000 + X["a"]), y), {}, "another unit"),
        ((old, X, y), {"horizon": 5}, "horizon"),
        ((developed("number"), X, X["a"]), {"threshold": 0.5}, "two classes"),
        ((model_of(X, "a"), X, y, "coefficients"), {}, "no coefficients"),
        ((evomed_learn.GeneticSVC(), X, y), {}, "not this GeneticSVC"),
    ]:
        with pytest.raises(EvomedError, match=cause):
            update(*arguments, **settings)


@pytest.mark.parametrize(("kind", "target"), [("binary", "y"), ("survival", "died")])
def test_the_command_leaves_out_unsupported_rows_and_keeps_the_history(
    kind, target, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    X, y = elsewhere(kind, n=400)
    X.loc[:1, "a"] = 500
    X.join(y).rename(columns={"a": "A"}).to_csv("site.csv", index=False)
    save(developed(kind), "0.json")
    for n, what in enumerate(["intercept", "slope"]):
        given = f"update {n}.json site.csv --target {target} --what {what} -o {n + 1}.json"
        assert main(given.split()) == 0
        said = capsys.readouterr()
        assert "calibration slope" in said.out
        assert "2 rows get no score" in said.err
    history = [(each.rows, each.source) for each in load("2.json").origin_.updates]
    assert history == [(398, checksum_of(load(f"{n}.json"))) for n in range(2)]
    assert main(f"update 0.json site.csv --target {target} -o 0.json".split()) == 2
