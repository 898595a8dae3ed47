from dataclasses import dataclass

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed
import evomed_plugins as ep
from evomed import EvomedError, hookimpl
from evomed.testing import check_plugin
from evomed_plugins.operators.choices import updated
from evomed_plugins.operators.self_configuring import SelfConfiguring
from evomed_plugins.selection.plus import PlusReplacement
from toy_problems import GA, PROBLEMS, bits, outcome, reals, sphere, trees


@dataclass(frozen=True)
class Scale:
    """A stranger's mutation, with a column and an `adapt` hook of its own."""

    factor: float

    @hookimpl
    def evomed_mutate(self, genes, columns):
        columns[f"scaled by {self.factor}"] = np.ones(len(genes), bool)
        return genes * self.factor

    @hookimpl
    def evomed_adapt(self, deme):
        deme.log["stranger"] = deme.generation


class Midpoint:
    """A stranger's crossover, which is no dataclass."""

    def __init__(self, n_parents):
        self.n_parents = n_parents

    @hookimpl
    def evomed_cross(self, parents, deme):
        assert parents.shape[1] == self.n_parents
        return deme.population.genes[parents].mean(axis=1)


class Broods:
    def __init__(self):
        self.seen = []

    @hookimpl
    def evomed_survive(self, brood, deme):
        self.seen.append((deme.population, brood.children()))
        return brood.children()

    @hookimpl
    def evomed_demand(self, brood, deme):
        return deme.size - brood.born


def run(defaults, *plugins, **limits):
    return evomed.evolve(evomed.override(defaults, plugins), **{"seed": 0} | limits)


def logged(row, kind):
    return [value for name, value in row.items() if name.startswith(f"{kind}: ")]


def test_the_worked_figure():
    factors = 2, 3, 0.01, 4, 5
    mutations = SelfConfiguring(mutations=[*map(Scale, factors)], generations=100)
    result = run([*GA, *reals()], mutations, max_generations=1)
    assert logged(result.logbook[1], "mutation") == pytest.approx(
        [0.196, 0.196, 0.216, 0.196, 0.196]
    )


def test_losers_sink_to_the_floor_over_the_planned_generations():
    mutations = SelfConfiguring(mutations=[Scale(9), Scale(0.5)])
    result = run([*GA, *reals()], mutations, max_generations=20)
    expected = np.maximum(0.15, 0.5 - np.arange(1, 21) / 20)
    assert result.logbook.select("mutation: Scale(factor=9)")[1:] == pytest.approx(expected)
    assert result.logbook.select("stranger")[1:] == list(range(1, 21))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 9), st.floats(0, 5), st.integers(0, 1000))
def test_updates_keep_the_sum_and_the_floor(count, step, seed):
    probabilities = [1 / count] * count
    assert updated(probabilities, [0] * count, step) == pytest.approx(probabilities)
    for merits in np.random.default_rng(seed).integers(3, size=(20, count)).tolist():
        probabilities = updated(probabilities, merits, step)
        assert sum(probabilities) == pytest.approx(1)
        assert min(probabilities) >= 0.3 / count - 1e-12


def test_one_exploding_child_does_not_ruin_its_operator():
    class MostlyGood:
        @hookimpl
        def evomed_mutate(self, genes):
            return genes * np.where(np.arange(len(genes)) == 0, 1e150, 0.1)[:, None]

    result = run(
        [*GA, *reals()], SelfConfiguring(mutations=[Scale(1), MostlyGood()]), max_generations=5
    )
    assert result.logbook[-1]["mutation: MostlyGood"] == pytest.approx(0.85)


@pytest.mark.parametrize(("merit", "winner"), [("rank", 0), ("records", 1)])
def test_copies_win_by_rank_and_a_gamble_by_records(merit, winner):
    class Gamble:
        @hookimpl
        def evomed_mutate(self, genes, deme):
            return genes * deme.rng.choice([0.1, 50, 50, 50], size=(len(genes), 1))

    mutations = SelfConfiguring(mutations=[Scale(1), Gamble()], merit=merit)
    result = run([*GA, *reals()[::3]], mutations, population_size=300, max_generations=8)
    assert logged(result.logbook[-1], "mutation")[winner] == pytest.approx(0.85)


def test_the_probabilities_are_plotted():
    matplotlib.use("agg")
    result = run(trees(), SelfConfiguring.for_trees(), max_generations=3)
    axes = ep.plot_history(result, "operators").axes
    assert [len(axis.lines) for axis in axes] == [5, 7, 6, 2]
    assert axes[0].get_ylabel() == "selection probability"
    assert axes[0].lines[0].get_ydata()[-1] == result.logbook[-1]["selection: Roulette"]


def test_each_child_comes_from_the_operators_and_parents_that_its_columns_name():
    crossovers, mutations, broods = [Midpoint(2), Midpoint(4)], [Scale(1), Scale(-2)], Broods()
    choices = SelfConfiguring([ep.RandomSelection(), ep.Tournament(9)], crossovers, mutations)
    run(reals(), choices, broods, population_size=3000, max_generations=1)
    ((population, children),) = broods.seen
    assert np.bincount(children["crossover"]) / 3000 == pytest.approx([0.45, 0.45, 0.1], abs=0.03)
    for row in range(200):
        count, parents = (2, 4, 1)[children["crossover"][row]], children["parents"][row]
        factor = (1, -2)[children["mutation"][row]]
        expected = factor * population.genes[parents[:count]].mean(axis=0)
        np.testing.assert_allclose(children.genes[row], expected)
        assert set(parents) == set(parents[:count])
    assert (children["scaled by -2"] == children["mutation"]).all()
    places = population.cost[:, 0].argsort().argsort()[children["parents"][:, 0]] / 3000
    means = [places[children["selection"] == number].mean() for number in (0, 1)]
    assert means == pytest.approx([0.5, 0.1], abs=0.03)


def test_the_survival_scheme_after_which_the_search_gains_is_favoured():
    class Shrinking(PlusReplacement):
        @hookimpl
        def evomed_survive(self, brood, deme):
            return deme.population.replace(genes=brood.children().genes / 1e3)

    class Wrecking(PlusReplacement):
        @hookimpl
        def evomed_survive(self, deme):
            return deme.population.replace(genes=deme.population.genes + 100)

    schemes = SelfConfiguring(survivals=[Wrecking(), Shrinking()])
    result = run([*GA, *reals()], schemes, max_generations=40)
    assert logged(result.logbook[-1], "survival") == pytest.approx([0.15, 0.85])


def test_the_papers_setting():
    result = run(trees(), SelfConfiguring.for_trees(speed=0), max_generations=1)
    first = result.logbook[1]
    assert logged(first, "selection") == pytest.approx([1 / 5] * 5)
    assert logged(first, "crossover") == pytest.approx([0.15] * 6 + [0.1])
    assert logged(first, "mutation") == pytest.approx([1 / 6] * 6)
    assert logged(first, "survival") == [0.5, 0.5]
    assert run(trees(), SelfConfiguring.for_trees(), ep.Target(1e-3)).stop_reason == "target"


@pytest.mark.parametrize("population_size", [30, 6000])
def test_one_compiled_pass_gives_what_each_tree_operator_would(population_size):
    def subclassed(operator):
        return type(type(operator).__name__, (type(operator),), {})(**vars(operator))

    paper = SelfConfiguring.for_trees()
    lists = {
        "crossovers": [*paper.crossovers, ep.TypedCrossover(rate=0.5), ep.TypedCrossover(0.2)],
        "mutations": [ep.GrowMutation(2), ep.TreeMutation(1), *paper.mutations],
    }
    apart = {name: [*map(subclassed, operators)] for name, operators in lists.items()}
    limits = {"population_size": population_size, "max_generations": 4}
    fused = run(trees(), SelfConfiguring.for_trees(**lists), n_jobs=2, **limits)
    called = run(trees(), SelfConfiguring.for_trees(**apart), **limits)
    assert fused.population.genes.tobytes() == called.population.genes.tobytes()


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("topology", [[], [ep.Ring(2, interval=3)], [ep.SASEGASA(3, interval=2)]])
def test_any_representation_with_offspring_selection_and_islands(problem, topology):
    genes, crossover, mutation, fitness = PROBLEMS[problem]()
    choices = SelfConfiguring([ep.Roulette(), ep.Tournament()], [crossover], [mutation, mutation])
    plugins = [genes, choices, ep.OffspringSelection(max_pressure=20), fitness, *topology]
    result = evomed.evolve(plugins, population_size=30, max_generations=8, seed=0)
    assert result.algorithm.reads_failures
    assert result.best_fitness != result.logbook[0]["best"]
    for row in result.logbook[1:]:
        assert len(logged(row, "mutation")) == 2
        assert sum(logged(row, "crossover")) == pytest.approx(1)


def test_islands_adapt_apart_and_alike_in_workers():
    plugins = [
        *bits()[::3],
        SelfConfiguring(GA[:1], [ep.UniformCrossover()], [ep.BitFlip()], GA[1:]),
    ]
    here, spread = (run(plugins, ep.Ring(2), max_generations=15, n_jobs=n) for n in (1, 2))
    assert outcome(here) == outcome(spread)
    first, second = (deme.state["crossover_probabilities"] for deme in here.demes)
    assert first is not second
    assert logged(here.logbook[-1], "crossover") == pytest.approx((first + second) / 2)


def test_deap_operators_and_several_objectives():
    two = ep.BatchFitness(lambda genes: np.column_stack([sphere(genes), sphere(genes - 1)]))
    mutations = [ep.from_deap("mutGaussian", mu=0, sigma=s, indpb=1) for s in (0.01, 50)]
    plugins = ep.CrowdedTournament(), ep.NSGA2(), SelfConfiguring(mutations=mutations)
    result = run(reals(two), *plugins, population_size=30, max_generations=10)
    assert logged(result.logbook[-1], "mutation") == pytest.approx([0.85, 0.15])


@pytest.mark.parametrize("generations", [None, 20])
def test_conformance_with_a_strangers_operators(generations):
    lists = [ep.Tournament(), ep.Roulette()], [], [Scale(0.5), Scale(0.9)]
    survivals = [ep.OffspringSelection(0.5), PlusReplacement()]
    check_plugin(SelfConfiguring(*lists, survivals, generations=generations))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({}, "for_trees"),
        ({"mutations": ep.BitFlip()}, "must be a list"),
        ({"mutations": [ep.BitFlip]}, "is a class"),
        ({"mutations": [ep.Tournament()]}, "Tournament cannot be among .* mutations"),
        ({"mutations": [ep.BitFlip()]}, "BitFlip works on bits"),
        ({"selections": [ep.Roulette()]}, "Tournament and SelfConfiguring both own .*'select'"),
        ({"mutations": [Scale(1)], "merit": "record"}, "did you mean 'records'"),
        ({"mutations": [Scale(1)], "no_crossover": 2}, "no_crossover must be"),
    ],
)
def test_refusals(lists, message):
    with pytest.raises(EvomedError, match=message):
        evomed.evolve([*GA, *reals()[::3], SelfConfiguring(**lists)], max_generations=1)


def test_an_operator_that_loses_children_is_named():
    class Lossy:
        @hookimpl
        def evomed_mutate(self, genes):
            return genes[1:]

    with pytest.raises(EvomedError, match="Lossy gave an array of shape"):
        run([*GA, *reals()], SelfConfiguring(mutations=[Scale(1), Lossy()]))
