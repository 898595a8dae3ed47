import pytest

import evomed_plugins as ep
from evomed import EvomedError, evolve
from toy_problems import GA, bits, deme_of


def migrated(topology, count):
    """Island i begins with the costs 10i to 10i + 9."""
    demes = [deme_of(range(10 * i, 10 * i + 10)) for i in range(count)]
    return [sorted(d.population.genes[:, 0]) for d in topology.evomed_migrate(demes, None)]


def test_ring_copies_the_best_over_the_next_islands_worst():
    assert migrated(ep.Ring(3, rate=0.2), 3) == [
        [*range(8), 20, 21],
        [0, 1, *range(10, 18)],
        [10, 11, *range(20, 28)],
    ]


def test_fully_connected_sends_to_all_others():
    assert migrated(ep.FullyConnected(3), 3)[1] == [0, *range(10, 18), 20]


def test_arrivals_take_at_most_half_of_an_island():
    assert migrated(ep.FullyConnected(3, rate=1), 3)[2] == [*range(5), *range(20, 25)]


@pytest.mark.parametrize("topology", [ep.Ring(1), ep.Ring(2, rate=0)])
def test_nobody_moves(topology):
    assert migrated(topology, topology.islands)[0] == [*range(10)]


def test_graph_goes_both_ways_unless_directed():
    assert migrated(ep.Graph([[0, 2], [2, 0]]), 3) == [
        [*range(9), 20],
        [*range(10, 20)],
        [0, *range(20, 29)],
    ]
    assert migrated(ep.Graph([(0, 2)], directed=True), 3)[0] == [*range(10)]


def test_only_a_better_migrant_wakes_an_island():
    demes = [deme_of([1, 2]), deme_of([3, 4])]
    for deme in demes:
        deme.stalled = True
    assert [deme.stalled for deme in ep.Ring(2).evomed_migrate(demes, None)] == [True, False]


def test_among_several_objectives_the_front_migrates():
    demes = [deme_of([[2, 9], [1, 8], [8, 1], [9, 2]]), deme_of([[20, 20]] * 4)]
    genes = ep.Ring(2, rate=0.5).evomed_migrate(demes, None)[1].population.genes
    assert sorted(genes.tolist()) == [[1, 8], [8, 1], [20, 20], [20, 20]]


@pytest.mark.parametrize("edges", [[], [0, 1], [(0, 1, 2)], [(0, -1)], [(0, 1), (2,)], ["ab"], 3])
def test_bad_edges_are_refused(edges):
    with pytest.raises(EvomedError, match="pairs of island numbers"):
        ep.Graph(edges)


def test_too_small_a_population_is_refused():
    with pytest.raises(EvomedError, match="at least 8, not 7"):
        evolve([*bits(), *GA, ep.Ring(4)], population_size=7)
