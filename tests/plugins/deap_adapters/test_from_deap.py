import operator
import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from deap import base, gp, tools

import evomed_plugins as ep
from evomed import Algorithm, AskTell, CompositionError, EvomedError, evolve
from evomed_plugins import from_deap
from toy_problems import GA, bits, deme_of, outcome, reals, trees


def one_max(fitness=sum, selection=None):
    return [
        ep.BitStrings(30),
        selection or from_deap(tools.selTournament, tournsize=3),
        from_deap(tools.cxTwoPoint, rate=0.5),
        from_deap("mutFlipBit", rate=0.2, indpb=0.05),
        from_deap(fitness, weights=(1.0,)),
        ep.ElitistReplacement(),
    ]


def test_a_seed_reproduces_a_run_and_the_global_generators_are_untouched():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second, other = (evolve(one_max(), max_generations=30, seed=s) for s in (1, 1, 2))
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    assert outcome(first) == outcome(second) != outcome(other)
    assert first.best == [1] * 30


@pytest.mark.parametrize("draw", [random.random, lambda: np.random.rand()])  # noqa: NPY002
@pytest.mark.parametrize("first_draws", [0, 1])
def test_noisy_fitness_depends_on_the_rows_seed_alone(draw, first_draws):
    algorithm = Algorithm(one_max(lambda bits: draw() if bits[0] else 0.0), 4)
    genes, seeds = np.ones((4, 30), bool), np.arange(4, dtype=np.uint64)
    genes[0] = first_draws
    whole = algorithm.evaluate(genes, seeds).cost[:, 0].tolist()
    assert whole == [algorithm.evaluate(genes[[i]], seeds[[i]]).cost[0, 0] for i in range(4)]
    assert len(set(whole)) == 4


@pytest.mark.parametrize(
    "selection",
    [
        from_deap(tools.selTournament, tournsize=3),
        from_deap(tools.selBest, k=10),
        from_deap(tools.selLexicase),
        from_deap(
            tools.selDoubleTournament, fitness_size=3, parsimony_size=1.4, fitness_first=True
        ),
    ],
)
@pytest.mark.parametrize("problem", [bits, reals])
def test_selections_favour_the_best_in_either_direction(selection, problem):
    algorithm = Algorithm([*problem(), selection, ep.ElitistReplacement()], 50)
    parents = selection.evomed_select(70, 2, deme_of(range(50)), algorithm)
    assert parents.shape == (70, 2)
    assert parents.mean() < 17


def test_roulette_is_refused_where_it_would_favour_the_worst():
    roulette = from_deap(tools.selRoulette)
    assert evolve(one_max(selection=roulette), max_generations=30, seed=0).best_fitness > 25
    for plugins in one_max(lambda b: -sum(b), roulette), [*reals(), roulette, GA[1]]:
        with pytest.raises(EvomedError, match=r"use Roulette\(\)"):
            evolve(plugins, seed=0)


def test_a_toolboxs_entries_are_known_by_their_names():
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxBlend, alpha=5)
    toolbox.register("shake", tools.mutGaussian, mu=0, sigma=50, indpb=1)
    space, *_, fitness = reals()
    plugins = [space, from_deap(toolbox.mate), from_deap(toolbox.shake), fitness, *GA]
    genes = evolve(plugins, max_generations=2, seed=0).population.genes
    assert (genes.min(), genes.max()) == (-5, 5)


def test_tree_operators_keep_the_caps():
    space, *_, fitness = trees()
    grow = partial(gp.genFull, min_=2, max_=4)
    mutation = from_deap(gp.mutUniform, expr=grow, pset=space.primitives)
    plugins = [space, from_deap(gp.cxOnePoint), mutation, fitness, *GA]
    result = evolve(plugins, population_size=40, max_generations=8, seed=0)
    decoded = [result.decode(row) for row in result.population.genes]
    assert 15 < max(map(len, decoded)) <= 20
    assert max(tree.height for tree in decoded) < 8


def test_typed_crossover_does_not_follow_the_types_addresses():
    def run(hashes):
        meta = type("Meta", (type,), {"__hash__": lambda cls: hashes[cls.__name__]})
        a, b = meta("a", (), {}), meta("b", (), {})
        primitives = gp.PrimitiveSetTyped("main", [a, b], a)
        primitives.addPrimitive(operator.add, [a, b], a)
        primitives.addPrimitive(operator.mul, [b, a], b)
        plugins = [ep.Trees(primitives), from_deap(gp.cxOnePoint), from_deap(len, weights=[1])]
        return outcome(evolve([*plugins, *GA], population_size=20, max_generations=3, seed=0))

    assert run({"a": 1, "b": 2}) == run({"a": 2, "b": 1})
    assert not hasattr(gp, "set")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: from_deap(sum), "cannot tell what sum does"),
        (lambda: from_deap(sum, role="evaluate"), "needs weights"),
        (lambda: from_deap(sum, weights=1.0), "weights must be numbers"),
        (lambda: from_deap(sum, role="crossover"), "did you mean 'cross'"),
        (lambda: from_deap("cxTwoPointz", role="mutate"), "there is no DEAP operator"),
        (lambda: ep.DeapMutation("os.system"), "there is no DEAP operator"),
        (lambda: from_deap(tools.selTournament), "tournsize"),
        (lambda: from_deap(tools.mutFlipBit, indpb=0.1, mutpb=0.2), "mutpb"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(EvomedError, match=message):
        make()


def test_an_operator_that_does_not_fit_is_named():
    rest = [ep.Permutations(8), ep.BatchFitness(lambda genes: genes[:, 0]), *GA]
    with pytest.raises(EvomedError, match="cxTwoPoint made an invalid individual"):
        evolve([*rest, from_deap(tools.cxTwoPoint)], seed=0)
    with pytest.raises(CompositionError, match="works on tree or object genes"):
        evolve([*rest, from_deap(gp.cxOnePoint)])


def test_a_couple_in_both_orders_is_crossed_once():
    calls = []

    def cross(first, second):
        calls.append(first + second)
        return [10 * first[0] + second[0]], [10 * second[0] + first[0] + 0.5]

    algorithm = SimpleNamespace(representation=ep.RealVectors(0, 99, 1))
    parents = np.array([[1, 2], [2, 1], [1, 2], [3, 1], [1, 3]])
    children = from_deap(cross).evomed_cross(parents, deme_of(range(4)), algorithm)
    assert children.ravel().tolist() == [12, 21.5, 12, 31, 13]
    assert len(calls) == 4


def test_islands_on_threads_give_the_serial_result():
    def noisy(individual):
        time.sleep(1e-5)  # Lets the other thread run.
        return sum(individual) + random.random()

    plugins = [*one_max(noisy), ep.Ring(2, interval=2)]
    settings, before = {"population_size": 12, "max_generations": 4, "seed": 0}, random.getstate()
    with ThreadPoolExecutor(2) as threads:
        spread = evolve([*plugins, ep.ExecutorPool(threads, 2)], **settings)
    assert outcome(spread) == outcome(evolve(plugins, **settings))
    assert random.getstate() == before


def test_a_fitness_may_run_a_search_of_its_own_by_ask_and_tell():
    def inner_best(individual):
        search = AskTell([*one_max()[:4], GA[1]], population_size=4, max_generations=1, seed=0)
        while not search.done:
            search.tell(np.full(len(search.ask()), sum(individual)))
        return search.result.best_fitness

    result = evolve(one_max(inner_best), population_size=3, max_generations=0, seed=0)
    assert result.best_fitness == sum(result.best)
