"""The outcomes with nuisance parameters, against statsmodels and against counting pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.api import OLS, PHReg
from statsmodels.miscmodels.ordinal_model import OrderedModel

from evomed_learn.evaluation.survival.cox import fit_cox
from evomed_learn.methods.additive.regression import regress
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.outcomes.concordance import harrell_c, pair_weights
from evomed_learn.outcomes.continuous import Continuous
from evomed_learn.outcomes.ordinal import Ordinal
from evomed_learn.outcomes.survival import Survival
from learn.outcomes.cohorts import follow_up

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
SCORE, ONES = X @ [0.8, -0.5, 0], np.ones(300)
RANKS = np.digitize(SCORE + RNG.logistic(size=300), [-1, 0, 2])


def times(step=0):
    return follow_up(SCORE, step=step).to_numpy(float)


def unpenalised(outcome, y):
    """The search's own solver, on given linear terms."""
    dataset, zeros = Dataset(X, y, ONES, np.arange(300), outcome), np.zeros(4)
    return regress(dataset, np.vstack([ONES, X.T]), np.zeros(4, int), zeros, zeros, zeros, 1e-13)


@pytest.mark.parametrize("step", [0, 300], ids=["distinct", "tied"])
def test_proportional_hazards_are_statsmodels(step):
    y = times(step)
    y[:5, 1] = 0
    peer = PHReg(y[:, 1] + 1, X, y[:, 0], ties="efron").fit()
    fit = unpenalised(Survival(), y)
    np.testing.assert_allclose(fit.coefficients[1:], peer.params, atol=1e-5)
    np.testing.assert_allclose(fit_cox(X, y), peer.params, atol=1e-5)
    assert fit.objective == pytest.approx(-peer.llf)


def test_the_baseline_is_breslows():
    y = times()
    peer = PHReg(y[:, 1], X, y[:, 0]).fit()
    at, before, _ = peer.baseline_cumulative_hazard[0]
    found = Survival().cumulative_hazard(X @ peer.params, y, ONES, at - 1e-9)
    np.testing.assert_allclose(found, before, atol=1e-10)


def test_proportional_odds_are_statsmodels():
    peer = OrderedModel(RANKS, X, distr="logit").fit(method="newton", disp=0)
    fit = unpenalised(Ordinal(), RANKS)
    np.testing.assert_allclose(fit.coefficients[1:], peer.params[:3], atol=1e-3)
    assert fit.objective == pytest.approx(-peer.llf)
    cuts = Ordinal().cut_points((X @ peer.params[:3])[:, None], RANKS, ONES)
    np.testing.assert_allclose(cuts, peer.model.transform_threshold_params(peer.params)[1:-1], 1e-3)


def test_least_squares_and_its_likelihood_are_statsmodels():
    y = SCORE + np.random.default_rng(1).normal(size=300)
    peer, fit = OLS(y, np.c_[ONES, X]).fit(), unpenalised(Continuous(), y)
    np.testing.assert_allclose(fit.coefficients, peer.params)
    assert fit.objective == pytest.approx(-peer.llf, rel=1e-5)


@pytest.mark.parametrize(
    ("outcome", "y"), [(Survival(), times(300)), (Ordinal(), RANKS), (Continuous(), RANKS * 1.0)]
)
def test_the_gradient_is_that_of_the_profiled_loss_under_weights(outcome, y):
    weights, change = np.random.default_rng(2).uniform(0.2, 3, (2, 300))
    below, at, above = (
        outcome.derivatives((SCORE + step * change)[:, None], outcome.targets(y), weights)
        for step in (-1e-3, 0, 1e-3)
    )
    assert change @ at.gradient[:, 0] == pytest.approx((above.loss - below.loss) / 2e-3, rel=2e-3)


@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.booleans(), st.integers(0, 4), st.integers(1, 3)),
        min_size=1,
    )
)
def test_concordance_is_that_of_all_pairs(rows):
    scores, events, days, weights = np.array(rows, float).T
    later = (days[:, None] < days) | ((days[:, None] == days) & (events == 0))
    counted = later * np.outer(events * weights, weights)
    ordered = counted * (np.sign(scores[:, None] - scores) + 1) / 2
    y = np.c_[events, days]
    found = pair_weights(scores, y, (events * weights)[:, None], weights[:, None])[..., 0]
    np.testing.assert_allclose(found, [each.sum(0) + each.sum(1) for each in (ordered, counted)])
    np.testing.assert_allclose(
        harrell_c(scores, y, weights), ordered.sum() / (counted.sum() or np.nan)
    )
