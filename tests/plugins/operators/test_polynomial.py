from types import SimpleNamespace

import numpy as np
import pytest
from deap import tools
from scipy.stats import ks_2samp

import evomed_plugins as ep
from evomed_plugins.global_random import seeded_globals
from toy_problems import VARIABLES, deme_of

UNIT, COUNT = SimpleNamespace(representation=ep.RealVectors(0, 1, 1)), 4000


def test_sbx_draws_as_deaps_does():
    parents, deme = np.tile([0, 1], (COUNT, 1)), deme_of([0.05, 0.6])
    ours = ep.SimulatedBinaryCrossover(eta=2).evomed_cross(parents, deme, UNIT)[:, 0]
    with seeded_globals(0):
        theirs = [tools.cxSimulatedBinaryBounded([0.05], [0.6], 2, 0, 1)[0][0] for _ in ours]
    assert ks_2samp(ours, theirs).pvalue > 0.01


def test_polynomial_mutation_draws_as_deaps_does():
    ours = ep.PolynomialMutation(eta=3).evomed_mutate(np.full((COUNT, 1), 0.1), deme_of([0]), UNIT)
    with seeded_globals(0):
        theirs = [tools.mutPolynomialBounded([0.1], 3, 0, 1, 1)[0][0] for _ in ours]
    assert ks_2samp(ours[:, 0], theirs).pvalue > 0.01


@pytest.mark.parametrize("mutation", [ep.PolynomialMutation, ep.GaussianMutation])
@pytest.mark.parametrize("space", [ep.Integers(0, 2, 3), ep.Mixed(VARIABLES)])
def test_a_mutation_always_changes_whole_numbers_and_choices(mutation, space):
    genes = space.evomed_populate(500, deme := deme_of([0]))
    mutants = mutation(gene_rate=1).evomed_mutate(
        genes, deme, SimpleNamespace(representation=space)
    )
    assert (mutants != genes)[:, -3:].all()
    np.testing.assert_allclose(space.encode(space.decode_all(mutants)), mutants)


def test_sbx_takes_a_choice_from_a_parent():
    algorithm = SimpleNamespace(representation=ep.Mixed({"c": {"choice": range(9)}}))
    parents = np.tile([0, 1], (200, 1))
    children = ep.SimulatedBinaryCrossover(eta=0).evomed_cross(parents, deme_of([2, 6]), algorithm)
    assert set(children.flat) == {2, 6}
