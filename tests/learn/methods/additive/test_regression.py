import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from evomed_learn.methods.additive.regression import regress, scores_of
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.recalibration import recalibrate
from evomed_plugins.losses import indicators, softmax


def fit(X, y, weights, ridge):
    """Every column in every score, after the intercepts."""
    dataset = Dataset(X, y, weights, y, Classes.of(y.max() + 1))
    n_scores = dataset.outcome.n_scores
    columns = np.vstack([np.ones(len(y)), X.T]).repeat(n_scores, axis=0)
    owners, zeros = np.arange(len(columns)) % n_scores, np.zeros(len(columns))
    ridges = np.where(np.arange(len(columns)) < n_scores, 1e-9, ridge)
    found = regress(dataset, columns, owners, zeros, ridges, zeros, 1e-10)
    return found, lambda coefficients: scores_of(columns, owners, coefficients), dataset


def problem(n_classes, rows=400, columns=5):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(rows, columns))
    scores = X[:, :3] @ rng.normal(size=(3, n_classes))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return X, y, rng.integers(1, 3, rows).astype(float)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_fit_is_scikit_learns_ridge_regression(n_classes):
    X, y, weights = problem(n_classes)
    found, scores, _ = fit(X, y, weights, 5.0)
    theirs = LogisticRegression(C=1 / 5, tol=1e-9, max_iter=500).fit(X, y, weights)
    expected = theirs.predict_proba(X)[:, int(n_classes == 2) :]
    np.testing.assert_allclose(softmax(scores(found.coefficients)), expected, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_recalibration_undoes_a_known_distortion(n_classes):
    rng = np.random.default_rng(0)
    true = rng.normal(size=(20_000, n_classes))
    y = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    expected = special.softmax(true, axis=1)[:, int(n_classes == 2) :]
    distorted = 2.5 * (np.diff(true) if n_classes == 2 else true)
    distorted[:, 0] += 3
    slope, shift = recalibrate(
        Classes.of(n_classes), distorted, indicators(y, n_classes), np.ones(len(y)), 1.0
    )
    assert slope == pytest.approx(0.4, abs=0.02)
    np.testing.assert_allclose(softmax(slope * distorted + shift), expected, atol=0.025)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_hessian_is_the_loss_s(n_classes):
    found, scores, dataset = fit(*problem(n_classes, rows=3000), 1e-9)
    step = np.random.default_rng(1).normal(size=len(found.coefficients)) / 1000
    up, down, level = (
        dataset.weights @ dataset.outcome.loss(scores(found.coefficients + move), dataset.targets)
        for move in (step, -step, 0)
    )
    assert step @ found.hessian @ step == pytest.approx(up + down - 2 * level, rel=1e-3)
