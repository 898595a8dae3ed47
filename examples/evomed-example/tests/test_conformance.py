import numpy as np
from evomed_example.fitness import HuberLoss
from evomed_example.selection import LinearRanking

from evomed.testing import check_plugin
from evomed_plugins import TreeMutation, Trees, primitive_set


def test_linear_ranking():
    check_plugin(LinearRanking())


def test_huber_loss_on_formulas_with_softplus():
    X = np.random.default_rng(0).normal(size=(30, 2))
    trees = Trees(primitive_set(2, ["add", "mul", "softplus"]))
    check_plugin(HuberLoss(X, X[:, 0] * X[:, 1]), [trees, TreeMutation(rate=1)])
