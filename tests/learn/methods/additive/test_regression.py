import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from evomed_learn.methods.additive.regression import Design
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.recalibration import recalibrate
from evomed_plugins.losses import indicators, softmax


def empty(y, n_classes, weights):
    return Design.empty(Dataset(y[:, None], y, weights, y, Classes.of(n_classes)))


def problem(n_classes, rows=400, columns=5):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(rows, columns))
    scores = X[:, :3] @ rng.normal(size=(3, n_classes))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return X * 7 + 100, y, rng.integers(1, 3, rows).astype(float)


@pytest.mark.filterwarnings("ignore:.*penalty")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("lasso", "columns"), [(0, 5), (12, 5), (12, 80)])
def test_the_fit_is_scikit_learns_elastic_net(n_classes, lasso, columns):
    X, y, weights = problem(n_classes, columns=columns)
    design, ridge = empty(y, n_classes, weights).extended(X), 5.0
    fitted = design.in_units(design.fit(design.base_rates(), ridge, lasso))
    mean = np.average(X, 0, weights)
    scaled = (X - mean) / np.sqrt(np.average((X - mean) ** 2, 0, weights))
    settings = {"C": 1 / (ridge + lasso), "l1_ratio": lasso / (ridge + lasso), "tol": 1e-5}
    if "penalty" in (known := LogisticRegression().get_params()) and known["penalty"] == "l2":
        settings["penalty"] = "elasticnet"
    theirs = LogisticRegression(solver="saga", max_iter=500, random_state=0, **settings)
    expected = theirs.fit(scaled, y, weights).predict_proba(scaled)[:, int(n_classes == 2) :]
    np.testing.assert_allclose(softmax(fitted[0] + X @ fitted[1:]), expected, atol=0.005)


def test_a_barred_or_constant_term_stays_at_zero():
    X, y, weights = problem(2)
    X[:, 4] = 0.1
    design = empty(y, 2, weights).extended(X)
    barred = np.array([[0], [np.inf], [0], [0], [0], [0]])
    fitted = design.fit(np.ones((6, 1)) * [[1], [1], [1], [1], [1], [0]], 1.0, barred)
    assert (fitted[:, 0] != 0).tolist() == [True, False, True, True, True, False]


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
def test_the_hessian_is_the_loss_s_and_stays_positive_for_twin_columns(n_classes):
    X, y, weights = problem(n_classes, rows=3000)
    design = empty(y, n_classes, weights).extended(np.hstack([X, X[:, :1]]))
    model = np.random.default_rng(0).normal(size=design.base_rates().shape) / 3
    owners, terms = np.nonzero(model.T)
    hessian = design.hessian(softmax(design.columns @ model), terms, owners)
    step = np.random.default_rng(1).normal(size=model.shape) / 1000
    bend = design.loss(model + step) + design.loss(model - step) - 2 * design.loss(model)
    assert step[terms, owners] @ hessian @ step[terms, owners] == pytest.approx(bend, rel=1e-4)
    assert np.linalg.eigvalsh(hessian).min() > 0
