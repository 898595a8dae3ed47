from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from evomed import Batch, Brood
from evomed_plugins.selection.plus import PlusReplacement
from evomed_plugins.selection.rank import RankSelection, rank_weights
from toy_problems import deme_of


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([-np.inf, -1, 0, 0.5, 3, 1e300, np.inf]), min_size=1))
def test_weights_are_ranks_from_the_worst(cost):
    assert rank_weights(np.array(cost)).tolist() == rankdata(np.negative(cost)).tolist()


def test_parents_are_drawn_by_rank_however_far_apart_the_costs_are():
    parents = RankSelection().evomed_select(20_000, 2, deme_of([1e30, 1, np.inf, 1.001]))
    assert np.bincount(parents.ravel()) / 40_000 == pytest.approx([0.2, 0.4, 0.1, 0.3], abs=0.01)


def test_plus_replacement_keeps_the_best_of_parents_and_children():
    deme, brood, scheme = deme_of([5, 1, 3]), Brood(), PlusReplacement()
    algorithm = SimpleNamespace(population_size=3)
    assert scheme.evomed_demand(brood, deme, algorithm) == 3
    brood.add(Batch(**deme_of([4, 2, 9]).population.columns))
    assert scheme.evomed_demand(brood, deme, algorithm) == 0
    assert scheme.evomed_survive(brood, deme, None).cost[:, 0].tolist() == [1, 2, 3]
