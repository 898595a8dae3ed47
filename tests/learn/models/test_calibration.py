import numpy as np
import pytest
from scipy.special import softmax

from evomed_learn.models.calibration import Calibration


@pytest.mark.parametrize("n_classes", [3, 30])
def test_calibration_finds_the_true_probabilities(n_classes):
    rng = np.random.default_rng(0)
    scores = rng.uniform(0, 100, size=(20_000, n_classes))
    true = 0.04 * scores + rng.normal(size=n_classes) / 2
    y = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    found = Calibration.learn(scores, y, np.ones(len(y)), (0.0, 100.0)).probabilities(scores)
    np.testing.assert_allclose(found, softmax(true, axis=1), atol=0.04)
