"""Each outcome's loss, derivatives and link agree with one another and with SciPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.continuous import Continuous
from evomed_learn.outcomes.recalibration import recalibrate
from evomed_plugins.expressions.expression import Input, compute

each_outcome = pytest.mark.parametrize("outcome", [Classes.of(2), Classes.of(4), Continuous()])


def rows(outcome, count=50):
    rng = np.random.default_rng(0)
    y = rng.integers(len(outcome.classes) or 9, size=count)
    return 3 * rng.normal(size=(count, outcome.n_scores)), y


@each_outcome
def test_the_loss_and_the_link_are_scipys(outcome):
    scores, y = rows(outcome)
    if not len(outcome.classes):
        expected, loss = scores, stats.norm.logpdf(0) - stats.norm.logpdf(y, scores[:, 0])
    else:
        expected = softmax(scores, 1) if outcome.n_scores > 1 else expit(scores * [-1, 1])
        loss = -np.log(expected[np.arange(len(y)), y])
    np.testing.assert_allclose(outcome.loss(scores, outcome.targets(y)), loss)
    link = outcome.link(list(map(Input, range(outcome.n_scores))), lambda _, value: value)
    np.testing.assert_allclose(np.transpose([compute(e, scores) for e in link]), expected)


@each_outcome
def test_the_derivatives_are_those_of_the_loss(outcome):
    scores, y = rows(outcome)
    step = np.random.default_rng(1).normal(size=scores.shape) / 1000
    below, at, above = (outcome.loss(scores + k * step, outcome.targets(y)) for k in (-1, 0, 1))
    means = outcome.mean(scores)
    slope = (outcome.gradient(means, outcome.targets(y)) * step).sum(axis=1)
    np.testing.assert_allclose(slope, (above - below) / 2, atol=1e-8)
    diagonal, outer = outcome.hessian(means)
    bend = (diagonal * step**2).sum(axis=1) - (0 if outer is None else (outer * step).sum(1) ** 2)
    np.testing.assert_allclose(bend, above + below - 2 * at, atol=1e-10)


def test_the_one_solver_gives_least_squares_for_each_weighting():
    scores, y = rows(Continuous())
    weights = np.random.default_rng(2).integers(1, 4, (3, len(y))).astype(float)
    slopes, intercepts = recalibrate(Continuous(), scores, y[:, None], weights, 0, 1e-9)
    expected = [np.polyfit(scores[:, 0], y, 1, w=np.sqrt(each)) for each in weights]
    np.testing.assert_allclose(np.column_stack([slopes, intercepts]), expected, atol=1e-6)
