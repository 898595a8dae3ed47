from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from toy_problems import deme_of

COUPLES = st.integers(1, 6).flatmap(lambda n: st.tuples(*[st.permutations(range(n))] * 2))


def stretches(length):
    return [(a, b + 1) for a, b in combinations(range(length), 2)] or [(0, 1)]


def order_crossover(mother, father, start, stop):
    others = [gene for gene in father[stop:] + father[:stop] if gene not in mother[start:stop]]
    tail = len(mother) - stop
    return (*others[tail:], *mother[start:stop], *others[:tail])


@settings(derandomize=True, max_examples=30, deadline=None)
@given(COUPLES)
def test_order_crossover_makes_exactly_the_textbooks_children(couple):
    deme = deme_of([0, 0], np.array(couple, dtype=np.int32))
    made = ep.OrderCrossover().evomed_cross(np.tile([0, 1], (400, 1)), deme)
    expected = {order_crossover(*couple, *ends) for ends in stretches(len(couple[0]))}
    assert set(map(tuple, made.tolist())) == expected


@settings(derandomize=True, max_examples=15, deadline=None)
@given(COUPLES)
def test_inversion_reverses_any_stretch(couple):
    tour = couple[0]
    genes = np.tile(np.int32(tour), (400, 1))
    made = ep.Inversion(rate=1).evomed_mutate(genes, deme_of([0]))
    expected = {(*tour[:a], *tour[a:b][::-1], *tour[b:]) for a, b in stretches(len(tour))}
    assert set(map(tuple, made.tolist())) == expected
    assert (genes == tour).all()
