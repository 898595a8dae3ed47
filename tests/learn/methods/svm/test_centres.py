import numpy as np

from evomed_learn.methods.svm.centres import _clusters


def test_a_centre_averages_five_patients_though_their_own_rows_are_nearer():
    rng, patients = np.random.default_rng(0), np.arange(23).repeat(6)
    rows = rng.normal(size=(23, 3))[patients] + rng.normal(0, 0.01, (138, 3))
    clusters = np.array(list(_clusters(rows, patients, 5)))
    assert {len(set(patients[each])) for each in clusters} == {5}
    assert len(np.unique(clusters)) == clusters.size > 100
