import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from evomed_learn import GeneticSVC
from evomed_learn.methods.svm.centres import _clusters


def test_a_centre_averages_five_patients_though_their_own_rows_are_nearer():
    rng, patients = np.random.default_rng(0), np.arange(23).repeat(6)
    rows = rng.normal(size=(23, 3))[patients] + rng.normal(0, 0.01, (138, 3))
    clusters = _clusters(rows, patients, 5)
    assert min(len(set(patients[each])) for each in clusters) >= 5
    assert len(clusters) > 20
    assert sorted(np.concatenate(clusters)) == list(range(138))


def cohort(sizes, seed=0):
    y = np.repeat(range(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 6)) + 4 * np.eye(6)[y], y


def fitted(X, y):
    return GeneticSVC(population_size=4, max_generations=0, random_state=0).fit(X, y)


def test_the_means_less_the_centres_leave_no_patients_row():
    X, y = cohort([10, 11])
    model = fitted(X, y).model_
    rest = 21 * np.array(model.kernel.means) - 5 * np.sum(model.support_vectors, axis=0)
    assert np.abs(X - rest).max(axis=1).min() > 0.1


@pytest.mark.filterwarnings("ignore:centres in place")
@pytest.mark.parametrize("sizes", [(4, 4), (4, 4, 4)])
def test_classes_of_fewer_than_five_patients_are_told_apart_and_stay_hidden(sizes):
    (X, y), (new, truth) = cohort(sizes), cohort([100] * len(sizes), seed=1)
    model = fitted(X, y)
    risks = model.predict_proba(new)
    assert min(roc_auc_score(truth == k, each) for k, each in enumerate(risks.T)) > 0.8
    for k, centre in enumerate(model.model_.support_vectors):
        own = model.model_.kernel.standardised(X[y == k])
        unshrunk = model.model_.kernel.standardised(np.array(centre)) * 5 / 4
        assert np.abs(np.vstack([own, own.mean(axis=0)]) - unshrunk).max(axis=1).min() > 0.1
