import numpy as np
import pytest

import evomed_plugins as ep
from evomed import AskTell, EvomedError, evolve
from toy_problems import GA, VARIABLES, deme_of, sphere

SPACE = ep.Mixed(VARIABLES)
SCHEMES = [
    [ep.SimulatedBinaryCrossover(), ep.PolynomialMutation(), *GA],
    [ep.UniformCrossover(), ep.GaussianMutation(), ep.PlusReplacement()],
    [ep.DifferentialEvolution()],
]


def distance(x):
    numbers = np.abs(np.log10(x["rate"]) + 3) + np.abs(x["depth"] - 7) + np.abs(x["units"] - 40)
    return numbers + (x["kernel"] != "poly")


def test_the_first_population_is_even_on_each_scale():
    x = SPACE.present(SPACE.evomed_populate(9000, deme_of([0])))
    assert np.median(x["rate"]) == pytest.approx(10**-2.5, rel=0.2)
    assert np.bincount(x["depth"])[1:] == pytest.approx([1000] * 9, rel=0.1)
    assert np.unique(x["kernel"], return_counts=True)[1] == pytest.approx([3000] * 3, rel=0.1)
    assert (x["units"].min(), x["units"].max() <= 1000, np.median(x["units"]) < 40) == (1, 1, 1)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "fitness", [ep.BatchFitness(distance), ep.from_deap(distance, weights=[-1])]
)
def test_named_variables_reach_their_optimum(scheme, fitness):
    best = evolve([SPACE, fitness, *scheme], population_size=50, max_generations=60, seed=0).best
    assert best == {"rate": pytest.approx(1e-3, rel=0.1), "depth": 7, "units": 40, "kernel": "poly"}
    assert type(best["depth"]) is int


@pytest.mark.parametrize("scheme", SCHEMES)
def test_integers_reach_their_optimum_outside_the_start(scheme):
    space = ep.Integers(-50, 50, 4, initial=(-20, 20))
    fitness = ep.BatchFitness(lambda x: sphere(x - [-30, 0, 3, 60]))
    result = evolve([space, fitness, *scheme], max_generations=120, seed=0)
    assert (result.best, result.population.genes.dtype) == ([-30, 0, 3, 50], np.int64)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("high", [2**53 - 1, np.inf])
def test_the_largest_integers_are_exact(scheme, high):
    space = ep.Integers(2**53 - 40, high, 2, initial=(2**53 - 40, 2**53 - 20))
    fitness = ep.BatchFitness(lambda x: abs(x[:, 0] - (2**53 - 7)) + (2**53 - x[:, 1]))
    result = evolve([space, fitness, *scheme], population_size=30, max_generations=60, seed=0)
    assert result.best == [2**53 - 7, 2**53 - 1]


def test_the_largest_integers_on_a_log_scale_are_exact():
    space = ep.Mixed({"a": {"integer": (1, 10**13), "log": True}})
    individuals = [{"a": 10**13 - n} for n in range(500)]
    assert space.decode_all(space.encode(individuals)) == individuals


def test_choices_of_any_kind_are_asked_for_as_they_are():
    choices = [None, (1, 2), "auto", 3]
    first = ep.StartFrom([{"c": (1, 2)}])
    asked = AskTell([ep.Mixed({"c": {"choice": choices}}), first, *GA], seed=0).ask()
    assert (asked[0]["c"], set(asked["c"])) == ((1, 2), set(choices))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ep.Mixed({"a": (0, 1)}), "the variable 'a' must be like"),
        (lambda: ep.Mixed({"a": {"real": (0, 1), "log": True}}), "above 0 on a log scale"),
        (lambda: ep.Mixed({"a": {"integer": (0, 1.5)}}), "two finite integers"),
        (lambda: ep.Mixed({"a": {"choice": "abc"}}), "needs a list of values"),
        (lambda: SPACE.encode([{"rate": 9.0}]), "needs rate as in"),
        (lambda: ep.Integers(0, 1.5, 2), "range of whole numbers"),
        (lambda: ep.Integers(0.5, 9, 2, initial=(1, 2)), "range of whole numbers"),
        (lambda: ep.Integers(0, 2**53 + 1, 2), "within ±9,007,199,254,740,991"),
        (lambda: ep.Integers(-np.inf, 0, 2, initial=(-(2**60), 0)), "within ±9,007,199"),
        (lambda: ep.Integers(0, 2**53 - 1, 1).encode([[2**53 + 1]]), "within the bounds"),
        (lambda: ep.Mixed({"a": {"integer": (0, 2**60)}}), "within ±9,007,199"),
        (lambda: ep.Mixed({"a": {"integer": (1, 10**15), "log": True}}), "within ±10,000,000"),
        (lambda: ep.RealVectors(0, np.inf, 2), "or a finite initial range"),
        (lambda: ep.RealVectors(0, 1, 2, initial=(0, 2)), "within the bounds"),
        (lambda: ep.RealVectors(0, 1, 2, initial=0.5), r"initial must be \(low, high\)"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(EvomedError, match=message):
        make()
