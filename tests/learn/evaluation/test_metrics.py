"""Every figure against scikit-learn, SciPy or a closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from evomed_learn.evaluation import intervals
from evomed_learn.evaluation.intervals import resample
from evomed_learn.evaluation.metrics import BY_CLASS, Predictions, Scorer
from evomed_learn.report import curves


def predicted(rows, n_classes=2, seed=0, folds=1, repeats=1):
    """Labels, and overconfident predictions with many ties."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % (n_classes + 1) % n_classes)
    logits = rng.normal(0, 1.5, (repeats, rows, n_classes)).round() + 1.5 * np.eye(n_classes)[y]
    dealt = rng.integers(folds, size=(repeats, rows))
    return y, Predictions(softmax(logits, axis=2), logits.argmax(axis=2), dealt)


def independent(y, probabilities, said, c, weights):
    ill, risk, w = y == c, probabilities[:, c], {"sample_weight": weights}
    z = logit(risk.clip(1e-6, 1 - 1e-6))
    squares = (probabilities - np.eye(probabilities.shape[1])[y]) ** 2
    line = LogisticRegression(C=1e12, tol=1e-10, solver="newton-cg").fit(z[:, None], ill, **w)
    return {
        "auc": metrics.roc_auc_score(ill, risk, **w),
        "sensitivity": metrics.recall_score(ill, said == c, **w),
        "specificity": metrics.recall_score(~ill, said != c, **w),
        "ppv": metrics.precision_score(ill, said == c, **w),
        "npv": metrics.precision_score(~ill, said != c, **w),
        "accuracy": metrics.accuracy_score(y, said, **w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, said, **w),
        "brier": metrics.brier_score_loss(ill, risk, **w)
        if probabilities.shape[1] == 2
        else np.average(squares.sum(axis=1), weights=weights),
        "calibration_slope": line.coef_[0, 0],
        "calibration_intercept": brentq(lambda a: weights @ (ill - expit(z + a)), -20, 20),
    }


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 9999), st.integers(2, 4))
def test_the_estimate_and_a_resample_match_independent_values(seed, n_classes):
    y, predictions = predicted(240, n_classes, seed)
    patients, c = np.arange(240) // 3, seed % n_classes
    scorer = Scorer(predictions, y, patients, 80, [c])
    counts = np.bincount(np.random.default_rng(seed).integers(80, size=80), minlength=80)
    for found, weights, tolerance in [
        (scorer.estimate(), np.ones(240), 1e-5),
        (scorer(counts[:, None] * 1.0), counts[patients], 2e-3),
    ]:
        expected = independent(
            y, predictions.probabilities[0], predictions.decisions[0], c, weights
        )
        assert found.keys() == expected.keys()
        for name, value in expected.items():
            within = tolerance if name.startswith("calibration") else 1e-12
            assert found[name].item() == pytest.approx(value, abs=within), name


def test_the_auc_and_its_curve_compare_rows_within_a_fold():
    y, predictions = predicted(300, folds=4, repeats=2)
    areas, pairs = [], []
    for probabilities, _, folds in zip(*predictions, strict=True):
        for rows in (folds == fold for fold in range(4)):
            areas.append(metrics.roc_auc_score(y[rows], probabilities[rows, 1]))
            pairs.append(np.prod(np.bincount(y[rows])))
    expected = np.average(areas, weights=pairs)
    auc = Scorer(predictions, y, np.arange(300), 300, [1]).estimate()["auc"].item()
    assert auc == pytest.approx(expected, abs=1e-12)
    area = np.trapezoid(curves.roc(predictions, y == 1, 1), curves.GRID)
    assert area == pytest.approx(expected, abs=2e-3)


def test_the_curves_by_threshold_and_of_calibration_by_hand():
    risks, ill = np.array([0.1, 0.3, 0.4, 0.6, 0.9]), np.array([0, 1, 0, 1, 0], bool)
    predictions = Predictions(np.c_[1 - risks, risks][None], None, np.zeros((1, 5), int))
    found = curves.at_thresholds(predictions, ill, 1, np.array([0.4]))
    assert np.ravel(found) == pytest.approx([1 / 2, 1 / 3, 1 / 3, 1 / 2, (1 - 2 * 0.4 / 0.6) / 5])
    risks, ill = np.repeat([0.2, 0.7], 40), np.r_[np.arange(40) < 10, np.arange(40) < 20]
    predictions = Predictions(np.c_[1 - risks, risks][None], None, np.zeros((1, 80), int))
    np.testing.assert_allclose(curves.calibration(predictions, ill, 1), [[0.2, 0.7], [0.25, 0.5]])


def figures(y, predictions, patients):
    n = patients.max() + 1
    (draws,) = resample([Scorer(predictions, y, patients, n, [1])], n, np.random.default_rng(0))
    return draws.estimates([0])


def test_intervals_match_the_binomial_and_delongs():
    y, predictions = predicted(900)
    found, risk = figures(y, predictions, np.arange(900)), predictions.probabilities[0, :, 1]
    exact = binomtest(int(predictions.decisions[0, y == 1].sum()), 300).proportion_ci(
        method="wilson"
    )
    assert found["sensitivity"].interval == pytest.approx(exact, abs=0.01)
    wins = (np.sign(risk[y == 1, None] - risk[y == 0]) + 1) / 2
    error = np.sqrt(wins.mean(axis=1).var() / 300 + wins.mean(axis=0).var() / 600)
    assert found["auc"].interval == pytest.approx(
        wins.mean() + np.array([-1.96, 1.96]) * error, abs=0.004
    )


def test_more_visits_or_repeats_of_the_same_patients_do_not_narrow_an_interval():
    y, once = predicted(100)
    visits = np.repeat(np.arange(100), 3)
    repeated = Predictions(*(np.concatenate([each, each]) for each in once.take(visits)))
    single, several = figures(y, once, np.arange(100)), figures(y[visits], repeated, visits)
    for name, figure in single.items():
        assert several[name].interval == pytest.approx(figure.interval), name


def test_resampling_in_pieces_changes_nothing(monkeypatch):
    y, predictions = predicted(100)
    whole = figures(y, predictions, np.arange(100))
    monkeypatch.setattr(intervals, "WEIGHTS_AT_ONCE", 30_000)
    for name, figure in figures(y, predictions, np.arange(100)).items():
        assert figure.interval == pytest.approx(whole[name].interval, abs=1e-5)


def test_a_perfect_result_on_few_patients_keeps_a_wide_interval():
    y = np.repeat([0, 1], [30, 8])
    perfect = Predictions(0.1 + 0.8 * np.eye(2)[y][None], y[None], 0 * y[None])
    found = figures(y, perfect, np.arange(38))
    for name, n in {"sensitivity": 8, "specificity": 30, "accuracy": 38}.items():
        assert found[name].interval == pytest.approx(tuple(binomtest(n, n).proportion_ci()))
    assert found["calibration_slope"].value is None


def test_a_difference_is_paired():
    y, predictions = predicted(200)
    flipped = predictions.decisions.copy()
    flipped[0, np.flatnonzero(flipped[0] != y)[:8]] ^= 1
    scorers = [
        Scorer(each, y, np.arange(200), 200, [1])
        for each in (predictions._replace(decisions=flipped), predictions)
    ]
    better, worse = resample(scorers, 200, np.random.default_rng(0))
    value, (low, high) = better.difference(worse, [0])["accuracy"]
    # Apart, the two accuracies' intervals overlap widely.
    assert (value, low, high) == pytest.approx((0.04, 0.015, 0.07), abs=0.006)


def test_one_class_alone_has_only_the_figures_that_it_can_have():
    y, predictions = predicted(90)
    found = figures(y[y == 1], predictions.take(y == 1), np.arange(30))
    undefined = {name for name in BY_CLASS if found[name].value is None}
    assert undefined == {"auc", "specificity", "calibration_slope", "calibration_intercept"}
    assert found["sensitivity"].value == predictions.decisions[0, y == 1].mean()
