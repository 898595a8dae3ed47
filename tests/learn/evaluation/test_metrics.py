"""Every figure against scikit-learn, statsmodels, SciPy or a closed form."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from scipy.stats import binomtest
from sklearn import metrics

from evomed_learn.evaluation.classes import curves
from evomed_learn.evaluation.classes.metrics import auc, overall
from evomed_learn.evaluation.classes.sample_size import riley
from evomed_learn.evaluation.cohort import Cohort, HeldOut, Predictions
from evomed_learn.evaluation.intervals import Statistic, ratio
from evomed_learn.evaluation.risks import Event
from evomed_learn.outcomes.classes import Classes


def predicted(rows, n_classes=2, seed=0, folds=1):
    """Labels, and overconfident predictions with many ties."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % (n_classes + 1) % n_classes)
    logits = rng.normal(0, 1.5, (rows, n_classes)).round() + 1.5 * np.eye(n_classes)[y]
    return y, Predictions(softmax(logits, axis=1), logits.argmax(1), rng.integers(folds, size=rows))


def from_risks(risks):
    return Predictions(np.c_[1 - risks, risks], (risks >= 0.5) * 1, np.zeros(len(risks), int))


def cohort_of(y, patients=None):
    return Cohort(None, y, Classes.of(2), np.arange(len(y)) if patients is None else patients, True)


def statistics(y, said, patients=None):
    return dict(cohort_of(y, patients).statistics(HeldOut([said]), partial(overall, positive=1)))


def figures(y, said, patients=None):
    return {name: each.estimate() for name, each in statistics(y, said, patients).items()}


def independent(y, said, c, weights):
    ill, risk, w = y == c, said.values[:, c], {"sample_weight": weights}
    z, flagged = logit(risk.clip(1e-6, 1 - 1e-6)), said.decisions == c
    squares = (said.values - np.eye(said.values.shape[1])[y]) ** 2
    glm = partial(sm.GLM, ill * 1.0, family=sm.families.Binomial(), freq_weights=weights)
    return {
        "auc": metrics.roc_auc_score(ill, risk, **w),
        "sensitivity": metrics.recall_score(ill, flagged, **w),
        "specificity": metrics.recall_score(~ill, ~flagged, **w),
        "ppv": metrics.precision_score(ill, flagged, **w),
        "npv": metrics.precision_score(~ill, ~flagged, **w),
        "accuracy": metrics.accuracy_score(y, said.decisions, **w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, said.decisions, **w),
        "brier": metrics.brier_score_loss(ill, risk, **w)
        if said.values.shape[1] == 2
        else np.average(squares.sum(axis=1), weights=weights),
        "observed_expected": weights @ ill / (weights @ risk),
        "calibration_slope": glm(sm.add_constant(z)).fit(tol=1e-13).params[1],
        "calibration_intercept": glm(np.ones(len(z)), offset=z).fit(tol=1e-13).params[0],
    }


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 9999), st.integers(2, 4))
def test_each_metric_and_its_influences_match_independent_values(seed, n_classes):
    y, said = predicted(240, n_classes, seed)
    c, nudge = seed % n_classes, 1e-4 * (np.arange(240) == seed % 240)
    expected, nudged = (independent(y, said, c, 1 + each) for each in (0 * nudge, nudge))
    found = dict(overall(said, y, c))
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert found[name].value == pytest.approx(value, abs=1e-6), name
        # The calibration line's influences are enlarged by their leverage.
        within = 0.15 if name.startswith("calibration") else 1e-3
        assert found[name].influence @ nudge == pytest.approx(nudged[name] - value, within, 1e-11)


def test_the_auc_and_its_curve_compare_rows_within_a_fold():
    y, said = predicted(300, folds=4)
    folds = [said.folds == fold for fold in range(4)]
    areas = [metrics.roc_auc_score(y[rows], said.values[rows, 1]) for rows in folds]
    expected = np.average(areas, weights=[np.prod(np.bincount(y[rows])) for rows in folds])
    assert figures(y, said)["auc"].value == pytest.approx(expected, abs=1e-12)
    area = np.trapezoid(curves.roc(HeldOut([said]), y == 1, 1), curves.GRID)
    assert area == pytest.approx(expected, abs=2e-3)


def test_the_curves_by_threshold_by_hand():
    risks, ill = np.array([0.1, 0.3, 0.4, 0.6, 0.9]), np.array([0, 1, 0, 1, 0], bool)
    found = Event(ill).at_thresholds(risks[None], np.array([0.4]))
    assert np.ravel(found) == pytest.approx([1 / 2, 1 / 3, 1 / 3, 1 / 2, (1 - 2 * 0.4 / 0.6) / 5])


def test_the_calibration_curve_is_statsmodels_spline_fit_and_finds_a_bend():
    rng = np.random.default_rng(0)
    z = rng.normal(-1, 1, 4000)
    y = (rng.random(4000) < expit(np.maximum(z, -1.5))) * 1
    curve = curves.calibration(cohort_of(y), HeldOut([from_risks(expit(z))]), 1)
    low, *knots, high = np.quantile(z, [0.05, 0.35, 0.65, 0.95]).tolist()
    spline = f"y ~ cr(z, knots={knots}, lower_bound={low}, upper_bound={high}) - 1"
    fitted = sm.GLM.from_formula(
        spline, pd.DataFrame({"y": y, "z": z}), family=sm.families.Binomial()
    ).fit()
    expected = fitted.get_prediction(pd.DataFrame({"z": logit(curve.predicted)})).summary_frame()
    np.testing.assert_allclose(curve.observed, expected["mean"], atol=1e-6)
    np.testing.assert_allclose(curve.low, expected["mean_ci_lower"], atol=0.004)
    assert curve.low[0] > 2 * curve.predicted[0]


def test_a_fixed_models_intervals_are_clopper_pearsons_delongs_and_statsmodels():
    y, said = predicted(900)
    found, risk = figures(y, said), said.values[:, 1]
    exact = binomtest(int(said.decisions[y == 1].sum()), 300).proportion_ci()
    assert found["sensitivity"].interval == pytest.approx(exact, abs=2e-4)
    wins = (np.sign(risk[y == 1, None] - risk[y == 0]) + 1) / 2
    variance = wins.mean(axis=1).var(ddof=1) / 300 + wins.mean(axis=0).var(ddof=1) / 600
    assert statistics(y, said)["auc"].variance == pytest.approx(variance, rel=0.002)
    patients, model = np.arange(900) // 3, sm.Logit(y, sm.add_constant(logit(risk)))
    robust = model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": patients}).conf_int()[1]
    assert figures(y, said, patients)["calibration_slope"].interval == pytest.approx(
        robust, abs=0.003
    )


def test_more_visits_of_the_same_patients_do_not_narrow_an_interval():
    y, once = predicted(100)
    visits = np.repeat(np.arange(100), 3)
    single, several = figures(y, once), figures(y[visits], once.take(visits), visits)
    for name, figure in single.items():
        assert several[name].interval == pytest.approx(figure.interval, abs=0.02), name


def test_a_perfect_result_on_few_patients_keeps_a_wide_interval():
    y = np.repeat([0, 1], [30, 8])
    found = statistics(y, from_risks(0.1 + 0.8 * y))
    for name, n in {"sensitivity": 8, "specificity": 30, "accuracy": 38, "auc": 8}.items():
        assert found[name].estimate().interval == pytest.approx(binomtest(n, n).proportion_ci())
        assert found[name].minus(found[name]).interval[1] > 2 / n
    assert found["calibration_slope"].estimate().value is None


@pytest.mark.parametrize(("n_patients", "share"), [(6, 0.5), (8, 0.95), (30, 0.98)])
def test_shares_near_one_and_few_clusters_are_covered(n_patients, share):
    rng, patients, covered = np.random.default_rng(0), np.arange(n_patients).repeat(10), 0
    for _ in range(400):
        right = rng.random(len(patients)) < rng.beta(3 * share, 3 - 3 * share, n_patients)[patients]
        measure = ratio(right, np.ones(len(right)), "share")
        low, high = Statistic.of([measure], patients, None).estimate().interval
        covered += low <= share <= high
    assert covered / 400 >= 0.93


def test_cross_validated_intervals_cover_the_truth_on_noise_where_fixed_ones_do_not():
    rng, covered = np.random.default_rng(0), np.zeros(2)
    cohort = cohort_of(np.arange(400) % 2)
    for _ in range(150):
        X, repeats = rng.normal(size=(400, 6)), []
        signed = X * (2 * cohort.y[:, None] - 1)
        for folds in (splits := cohort.split(5, 2, rng)):
            directions = np.array([signed[folds != fold].sum(axis=0) for fold in range(5)])
            repeats.append(auc((X * directions[folds]).sum(axis=1), cohort.y == 1, folds))
        ends = [
            Statistic.of(repeats, cohort.patients, k).estimate().interval for k in (splits, None)
        ]
        covered += [low <= 0.5 <= high for low, high in ends]
    assert covered[0] / 150 >= 0.92 > 0.88 >= covered[1] / 150


def test_folds_whose_models_decide_quite_differently_give_a_wide_interval():
    cohort = cohort_of(np.arange(2000) % 2)
    splits = cohort.split(5, 2, np.random.default_rng(0))
    flagged = [ratio(folds < 3, np.ones(2000), "share") for folds in splits]
    low, high = Statistic.of(flagged, cohort.patients, splits).estimate().interval
    assert low < 0.05 < 0.95 < high


def test_a_difference_is_paired():
    y, said = predicted(200)
    flipped = said.decisions.copy()
    flipped[np.flatnonzero(flipped != y)[:16]] ^= 1
    better, worse = (
        statistics(y, each)["accuracy"] for each in (said._replace(decisions=flipped), said)
    )
    value, (low, high) = better.minus(worse)
    # Bonett and Price's interval. Apart, the two accuracies' intervals overlap.
    assert (value, low, high) == pytest.approx((0.08, 0.0395, 0.119), abs=0.003)
    assert worse.estimate().interval[1] > better.estimate().interval[0]


def test_one_class_alone_has_only_the_figures_that_it_can_have():
    y, said = predicted(90)
    found = figures(y[y == 1], said.take(y == 1))
    undefined = {name for name, each in found.items() if each.value is None}
    assert undefined == {
        "auc",
        "specificity",
        "balanced_accuracy",
        "calibration_slope",
        "calibration_intercept",
    }
    assert found["sensitivity"].value == said.decisions[y == 1].mean()


def test_rileys_sample_size_is_that_of_his_example():
    """Chagas disease: 24 parameters, a prevalence of 0.174 and an R² of 0.288."""
    assert list(riley(24, 0.174, 0.288).needed.values()) == [623, 662, 221]
