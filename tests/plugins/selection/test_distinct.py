from types import SimpleNamespace

import numpy as np
import pytest

from evomed import Batch, Brood, Deme, EvomedError
from evomed_plugins.selection.distinct import DistinctSurvival


def survivors(plugin, size):
    def batch(genes, cost, signature):
        return Batch(genes=np.array(genes), cost=np.c_[cost], signature=np.array(signature))

    deme = Deme(size, np.random.default_rng(0), batch([9, 2, 3], [1, 5, 7], [10, 20, 30]))
    brood = Brood()
    brood.add(batch([4, 5], [1, 6], [10, 40]))
    algorithm = SimpleNamespace(representation=SimpleNamespace(sizes=lambda genes: genes))
    return plugin.evomed_survive(brood, deme, algorithm).genes.tolist()


def test_the_smaller_of_two_repeats_stays_and_the_other_comes_last():
    assert survivors(DistinctSurvival(), 3) == [4, 2, 5]
    assert survivors(DistinctSurvival(), 5) == [4, 2, 5, 3, 9]


def test_a_missing_column_is_named():
    with pytest.raises(EvomedError, match="did you mean 'signature'"):
        survivors(DistinctSurvival("signatures"), 3)
