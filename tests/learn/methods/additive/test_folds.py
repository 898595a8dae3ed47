import time
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from evomed_learn import FormulaClassifier
from evomed_learn.methods.additive import working_model
from evomed_learn.model_selection import sampling
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.notices import DataNotice
from evomed_learn.outcomes.classes import Classes

SMALL = {"population_size": 60, "max_generations": 2, "max_rounds": 2, "random_state": 0}


def table(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    return X, (2 * X[:, 0] + X[:, 1] * X[:, 2] + rng.logistic(size=rows) > 0).astype(int)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in regressions: a second for 10,000 rows."""
    FormulaClassifier(max_time=0, **SMALL).fit(*table(50))
    began, spent, fit = time.time(), [0.0], working_model.regress

    def slow_fit(dataset, *arguments):
        spent[0] += len(dataset.weights) / 10_000
        return fit(dataset, *arguments)

    monkeypatch.setattr(working_model, "regress", slow_fit)
    monkeypatch.setattr(time, "time", lambda: began + spent[0])
    return spent


@pytest.mark.parametrize(("limit", "all_rows"), [(2, False), (6, False), (20, True), (60, True)])
def test_the_whole_fit_keeps_its_limit_and_says_if_rows_were_left_out(clock, limit, all_rows):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", DataNotice)
        model = FormulaClassifier(max_time=limit, **SMALL).fit(*table())
    assert clock[0] <= 1.1 * limit
    assert model.stop_reason_ == "time"
    assert any("of the 4,000 rows" in str(each.message) for each in heard) != all_rows
    X, y = table(seed=1)
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.8


def test_a_limit_that_is_not_reached_changes_nothing(clock):
    limited = FormulaClassifier(max_time=1e4, **SMALL).fit(*table())
    assert limited.stop_reason_ != "time"
    assert limited.describe() == FormulaClassifier(**SMALL).fit(*table()).describe()


@pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
@pytest.mark.parametrize("limit", [2, 20, 60])
def test_a_fit_that_was_short_of_time_resumes_to_the_whole_model(clock, limit, tmp_path):
    model = FormulaClassifier(checkpoint=tmp_path / "fit", **SMALL)
    model.set_params(max_time=limit).fit(*table())
    model.set_params(max_time=None).fit(*table())
    assert model.describe() == FormulaClassifier(**SMALL).fit(*table()).describe()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(1, 200), min_size=2, max_size=5), st.integers(1, 300))
def test_a_sample_weighs_each_class_as_all_rows_do(sizes, count):
    y = np.repeat(np.arange(len(sizes)), sizes)
    training = Dataset(
        y[:, None], y, np.ones(len(y)), np.zeros(len(y), int), Classes.of(len(sizes))
    )
    sample = sampling.sample(training, count, np.random.default_rng(0))
    assert abs(len(sample.y) - min(count, len(y))) <= len(sizes) + count / 4
    shares = np.bincount(sample.y, sample.weights) / sample.weights.sum()
    np.testing.assert_allclose(shares, np.divide(sizes, len(y)))


@pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
class TestWithNoTime:
    X = np.random.default_rng(0).normal(size=(4000, 4))

    def fit(self, y, **given):
        return FormulaClassifier(max_time=0, random_state=0).fit(self.X, y, **given)

    def test_a_tiny_second_group_stays_in_the_sample(self):
        assert self.fit(self.X[:, 0] > 0, groups=np.arange(4000) < 2).stop_reason_ == "time"

    def test_a_rare_class_is_still_found(self):
        y = self.X[:, 0] > 2.3
        assert roc_auc_score(y, self.fit(y).predict_proba(self.X)[:, 1]) > 0.99

    def test_the_risk_of_a_very_rare_class_is_not_inflated(self):
        risks = self.fit(np.arange(4000) < 1).predict_proba(self.X)[:, 1]
        assert risks.mean() == pytest.approx(1 / 4000, rel=0.2)
