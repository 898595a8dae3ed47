from collections import Counter
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import call
from toy_problems import deme_of

MANY = 6000
SPACE = SimpleNamespace(representation=ep.RealVectors([-100, 0], [100, 3]))


def children(crossover, mother, father):
    deme, parents = deme_of([0, 0], [mother, father]), np.tile([0, 1], (MANY, 1))
    return call(crossover, "cross", parents=parents, deme=deme, algorithm=SPACE)


def mutants(mutation, individual):
    genes = np.tile(individual, (MANY, 1))
    genes.flags.writeable = False
    return call(mutation, "mutate", genes=genes, deme=deme_of([0]), algorithm=SPACE)


@pytest.mark.parametrize("kind", [bool, float])
@pytest.mark.parametrize("points", [1, 2, 3, 9])
def test_point_crossover_draws_every_set_of_cuts_evenly(points, kind):
    made = children(ep.PointCrossover(points=points), np.zeros(5, kind), np.ones(5, kind))
    cuts = Counter(tuple(np.flatnonzero(np.diff(row)).tolist()) for row in made)
    assert not made[:, 0].any()
    assert set(cuts) == set(combinations(range(4), min(points, 4)))
    assert min(cuts.values()) > 0.85 * MANY / len(cuts)


def test_a_single_gene_has_no_cut():
    assert not children(ep.PointCrossover(), [False], [True]).any()


def test_uniform_crossover_draws_genes_independently():
    made = children(ep.UniformCrossover(), [False] * 16, [True] * 16).sum(axis=1)
    assert (made.mean(), made.var()) == pytest.approx((8, 4), rel=0.05)


@pytest.mark.parametrize("kind", [ep.PointCrossover, ep.ArithmeticCrossover])
def test_rate_is_the_share_that_differs_from_the_first_parent(kind):
    made = children(kind(rate=0.3), [0.0, 1.0], [1.0, 2.0])
    assert (made != [0, 1]).any(axis=1).mean() == pytest.approx(0.3, abs=0.02)


def test_arithmetic_crossover_stays_on_the_line_and_in_bounds():
    x, y = children(ep.ArithmeticCrossover(extension=0.5), [0.0, 0.0], [10.0, 2.0]).T
    assert (x.min(), x.max()) == pytest.approx((-5, 15), abs=0.05)
    np.testing.assert_allclose(y, np.maximum(x / 5, 0), atol=1e-12)


@pytest.mark.parametrize(
    ("mutation", "share"),
    [(ep.BitFlip(), 1 / 8), (ep.BitFlip(0.5, 0.4), 0.2), (ep.BitFlip(1, 1), 1), (ep.BitFlip(0), 0)],
)
def test_bits_flip_at_their_rate(mutation, share):
    original = np.arange(8) < 4
    flipped = mutants(mutation, original) != original
    np.testing.assert_allclose(flipped.mean(axis=0), share, atol=0.02)


def test_gaussian_noise_scales_with_the_bounds_and_keeps_them():
    x, y = mutants(ep.GaussianMutation(gene_rate=1, scale=0.05), [0.0, 3.0]).T
    assert x.std() == pytest.approx(10, rel=0.03)
    assert y.max() == 3
    assert (y == 3).mean() == pytest.approx(0.5, abs=0.03)
