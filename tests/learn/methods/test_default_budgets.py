import numpy as np
import pytest

import evomed_learn
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.outcomes.classes import Classes


def budget(name, rows, n_classes, **settings):
    y = np.arange(rows) % n_classes
    training = Dataset(
        np.zeros((rows, 10)), y, np.ones(rows), np.arange(rows), Classes.of(n_classes)
    )
    return getattr(evomed_learn, name)(**settings)._default_evaluations(training)


@pytest.mark.parametrize("name", ["NetworkClassifier", "KernelClassifier", "GeneticSVC"])
def test_ten_times_the_classes_get_a_tenth_of_the_candidates(name):
    assert budget(name, 10_000, 80) == budget(name, 10_000, 8) // 10


def test_many_formulas_share_the_budget_of_eight():
    assert budget("SelfConfiguringClassifier", 10_000, 100) == 8 * 20_000


def test_a_huge_population_of_svms_gets_no_more_than_one_of_100():
    assert budget("GeneticSVC", 5000, 2, population_size=10_000) == 100 * 10
