import numpy as np
import pytest

from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.screening import rank_features
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.continuous import Continuous


def ranked(X, y, n_classes=0, weights=None, rows=None):
    weights = np.ones(len(y)) if weights is None else weights
    training = Dataset(
        X, y, weights, np.arange(len(y)), Classes.of(n_classes) if n_classes else Continuous()
    )
    return rank_features(training, np.ones(len(y), bool) if rows is None else rows).tolist()


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(2000, 300))


def test_straight_and_u_shaped_effects_come_first_in_any_unit(X):
    y = X[:, 250] + X[:, 7] ** 2 / 2 + X[:, 140] / 4
    X[:, 140], X[:, 0] = 1e9 + X[:, 140] / 1000, 0.1
    assert ranked(X, y)[:3] == [250, 7, 140]
    assert ranked(X, y)[-1] == 0


def test_a_rare_class_counts_like_any_other(X):
    y = np.where(X[:, 5] > 2, 2, X[:, 9] > 0)
    assert set(ranked(X, y, n_classes=3)[:2]) == {5, 9}


def test_rows_outside_the_mask_or_of_little_weight_have_no_say(X):
    is_early = np.arange(len(X)) < 500
    y = np.where(is_early, X[:, 1], X[:, 2])
    assert ranked(X, y)[0] == 2
    assert ranked(X, y, rows=is_early)[0] == 1
    assert ranked(X, y, weights=np.where(is_early, 1, 0.01))[0] == 1
