import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed_learn.methods.svm.rows import SVMRows
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import stratified_folds
from evomed_learn.outcomes.classes import Classes


def subsample(counts, size):
    y, rng = np.repeat(np.arange(len(counts)), counts), np.random.default_rng(0)
    training = Dataset(
        np.zeros((len(y), 1)), y, np.ones(len(y)), np.arange(len(y)), Classes.of(len(counts))
    )
    return SVMRows.of(training, stratified_folds(training, 5, rng)).subsample(size, rng)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([1230, 1250, 1270, 1250], [123, 125, 127, 125]), ([40, 300, 4660], [40, 83, 377])],
)
def test_classes_keep_their_proportions_unless_they_are_rare(counts, expected):
    assert np.bincount(subsample(counts, 500).dataset.y).tolist() == expected


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(2, 900), min_size=2, max_size=8), st.integers(20, 600))
def test_a_subsample_has_each_class_in_its_folds_and_at_its_weight(counts, size):
    sample = subsample(counts, size)
    y, weights = sample.dataset.y, sample.dataset.weights
    assert min(size, sum(counts)) - len(counts) <= len(y) <= 1.2 * size + 5 * len(counts)
    np.testing.assert_allclose(np.bincount(y, weights) / len(y), np.divide(counts, sum(counts)))
    for label, count in enumerate(counts):
        assert len(set(sample.folds[y == label])) == min(count, 5)
