import numpy as np
import pytest

import evomed_plugins as ep
from evomed import EvomedError
from toy_problems import deme_of


def test_real_vectors_fill_each_genes_range():
    genes = ep.RealVectors([0, -10, 5], 5).evomed_populate(3000, deme_of([0]))
    np.testing.assert_allclose([genes.min(0), genes.max(0)], [[0, -10, 5], [5, 5, 5]], atol=0.05)


def test_all_permutations_and_bit_strings_occur():
    assert len(np.unique(ep.Permutations(4).evomed_populate(500, deme_of([0])), axis=0)) == 24
    assert len(np.unique(ep.BitStrings(4).evomed_populate(500, deme_of([0])), axis=0)) == 16


@pytest.mark.parametrize(
    "settings",
    [(0, 1), (1, 0, 2), ([0, 0], [1, 1, 1]), (0, np.inf, 2), ("a", 1, 2), ([0, 0], 1, 3), ([], [])],
)
def test_bad_bounds_are_refused(settings):
    with pytest.raises(EvomedError):
        ep.RealVectors(*settings)


@pytest.mark.parametrize(
    ("representation", "good", "bad"),
    [
        (ep.BitStrings(3), [1, 0, 1], [[1, 0, 2], [1, 0], "abc"]),
        (ep.Permutations(3), [2, 0, 1], [[1, 2, 3], [0, 0, 1], [0, 1.5, 2]]),
        (ep.RealVectors(0, 1, 3), [0.1, 0.0, 1.0], [[0, 0, 2], [0, 0, np.nan]]),
    ],
)
def test_encoding_keeps_the_valid_and_refuses_the_rest(representation, good, bad):
    assert repr(representation.decode(representation.encode([good])[0])) == repr(good)
    for individual in bad:
        with pytest.raises(EvomedError, match="each individual must be 3"):
            representation.encode([good, individual])
