"""The evaluation of a time to an event and of a number, against independent values."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score
from statsmodels.api import OLS, PHReg, SurvfuncRight, add_constant

from evomed_learn import FormulaClassifier, FormulaSurvival, evaluate
from evomed_learn.evaluation.cohort import Predictions
from evomed_learn.evaluation.survival.cox import trends_in_time
from evomed_learn.evaluation.survival.metrics import Horizon, kaplan_meier, overall
from learn.outcomes.cohorts import STAGES, cohort, follow_up, stages

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
QUICK = {"interactions": False, "validation_fraction": 0}
X, SCORE = cohort(800)


def true_predictions(score, time=1000):
    values = np.c_[-np.expm1(-np.exp(score) * time / 1000), score]
    return Predictions(values, *np.zeros((2, len(score)), int))


@pytest.mark.parametrize("step", [0, 250])
def test_the_observed_risk_is_kaplan_and_meiers_with_greenwoods_error(step):
    y = follow_up(SCORE, step=step).to_numpy(float)
    peer = SurvfuncRight(y[:, 1], y[:, 0])
    at = np.searchsorted(peer.surv_times, 1000, "right") - 1
    horizon = Horizon(y, 1000)
    found = horizon.mean(horizon.cases)
    assert 1 - found.value == pytest.approx(peer.surv_prob[at])
    assert np.linalg.norm(found.influence) == pytest.approx(peer.surv_prob_se[at], rel=0.02)
    np.testing.assert_allclose(kaplan_meier(y, peer.surv_times), peer.surv_prob)


def test_metrics_under_censoring_are_those_without_it():
    _, score = cohort(20_000)
    said, rng = true_predictions(score), np.random.default_rng(3)
    event, end = rng.exponential(1000 * np.exp(-score)), rng.uniform(0, 1500, len(score))
    whole = dict(overall(said, np.c_[event <= 1000, np.minimum(event, 1000)], 1000))
    assert whole["auc"].value == pytest.approx(roc_auc_score(event <= 1000, score))
    assert whole["brier"].value == pytest.approx(
        np.mean((said.values[:, 0] - (event <= 1000)) ** 2)
    )
    censored = dict(overall(said, np.c_[event < end, np.minimum(event, end)], 1000))
    for name in "uno_c", "auc", "brier":
        assert censored[name].value == pytest.approx(whole[name].value, abs=0.008)
    for name in "observed_expected", "calibration_slope":
        assert censored[name].value == pytest.approx(1, abs=0.03)


def test_the_decision_curve_under_censoring_is_that_without_it():
    _, score = cohort(20_000)
    risks, rng = true_predictions(score).values[:, 0], np.random.default_rng(3)
    event, end = rng.exponential(1000 * np.exp(-score)), rng.uniform(0, 1500, len(score))
    horizon = Horizon(np.c_[event < end, np.minimum(event, end)], 1000)
    curve = horizon.at_thresholds(risks[None], thresholds := np.array([0.3, 0.6])).net_benefit
    for t, found in zip(thresholds, curve, strict=True):
        uncensored = np.mean((risks >= t) * np.where(event <= 1000, 1, -t / (1 - t)))
        assert found == pytest.approx(uncensored, abs=0.015)
        assert found == pytest.approx(horizon.net_benefit(risks, t).value)


def test_the_standard_errors_are_the_spread_between_cohorts():
    found = []
    for seed in range(150):
        score = np.random.default_rng(seed).normal(size=300)
        y = follow_up(score, seed).to_numpy(float)
        measures = dict(overall(true_predictions(score), y, 1000)).values()
        found.append([(each.value, np.linalg.norm(each.influence)) for each in measures])
    values, errors = np.transpose(found)
    np.testing.assert_allclose(errors.mean(axis=1), values.std(axis=1), rtol=0.17)


def test_the_calibration_slope_is_a_cox_coefficient():
    y = follow_up(SCORE).to_numpy(float)
    peer = PHReg(np.minimum(y[:, 1], 1000), SCORE / 2, y[:, 0] * (y[:, 1] <= 1000)).fit()
    found = dict(overall(true_predictions(SCORE / 2), y, 1000))["calibration_slope"]
    assert found.value == pytest.approx(peer.params[0])


def test_a_fading_effect_is_found_and_a_steady_one_is_not():
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        columns, draws = rng.normal(size=(300, 2)), rng.exponential(size=300)
        steady, early = np.exp(columns[:, 0]), np.exp(columns.sum(axis=1))
        fading = np.where(draws < early / 2, draws / early, 0.5 + (draws - early / 2) / steady)
        found.append(
            [trends_in_time(columns, np.c_[np.ones(300), t]) for t in (draws / early, fading)]
        )
    null, faded = np.transpose(found, (1, 0, 2))
    assert np.std(null) == pytest.approx(1, abs=0.15)
    assert np.median(faded[:, 1]) < -3


def test_a_survival_evaluation_gives_the_true_hazard_ratio():
    y = follow_up(SCORE)
    result = evaluate(FormulaSurvival(**QUICK), X, y, horizon=730, folds=3, refits=8)
    smoker, found = result.effects().loc["smoker"], result.to_dict()
    assert smoker["hazard_ratio_low"] < np.exp(0.7) < smoker["hazard_ratio_high"] < 3.5
    assert found["model"]["harrell_c"] > found["cox"]["harrell_c"] > 0.68
    assert found["horizon"] == result.model.horizon_ == 730
    groups = result.tables()["risk_groups"]
    np.testing.assert_allclose(groups["observed"], groups["predicted"], atol=0.1)


def test_constant_models_of_the_folds_leave_c_uncertain():
    said = true_predictions(0 * SCORE)._replace(folds=np.arange(len(SCORE)) % 2)
    found = dict(overall(said, follow_up(SCORE).to_numpy(float), 1000))["harrell_c"]
    assert found.value == 0.5
    assert 0.01 < np.linalg.norm(found.influence) < 0.04


def test_any_regressor_gets_scikit_learns_figures():
    table, y = X[["marker", "age"]], SCORE + np.random.default_rng(4).normal(size=len(X))
    model = LinearRegression().fit(table[:200], y[:200])
    found = evaluate(model, table[200:], y[200:], external=True).to_dict()["model"]
    predicted = model.predict(table[200:])
    assert found["r2"] == pytest.approx(r2_score(y[200:], predicted))
    assert found["mae"] == pytest.approx(mean_absolute_error(y[200:], predicted))
    line = OLS(y[200:], add_constant(predicted)).fit(cov_type="HC1")
    assert found["calibration_slope"] == pytest.approx(line.params[1])
    np.testing.assert_allclose(
        found["intervals"]["calibration_slope"], line.conf_int()[1], atol=0.05
    )
    assert found["coverage"] is None


def test_ordered_classes_have_one_odds_ratio():
    model = FormulaClassifier(ordered_classes=STAGES, **QUICK)
    result = evaluate(model, X, stages(SCORE), folds=2, repeats=1, refits=0)
    terms = result.model.contributions(X.iloc[[0, 0]].assign(smoker=["no", "yes"])).sum(axis=1)
    ratio = result.effects().loc["smoker", "odds_ratio_of a higher class"]
    assert abs(np.log(ratio)) == pytest.approx(np.ptp(terms))
