from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from evomed import Algorithm, Batch, Deme, EvomedError, evolve, hookimpl
from toy_problems import GA, PROBLEMS, bits, ones, outcome


@dataclass
class Square:
    seen: list = field(default_factory=list)

    @hookimpl
    def evomed_evaluate(self, genes, limit):
        self.seen += genes[:, 0].tolist()
        cost = genes[:, 0] ** 2.0
        cut = cost if limit is None else np.where(cost > limit, limit + 0.5, cost)
        return Batch(cost=cut, large=cost > 10)


def asker(fitness, size=100):
    algorithm = Algorithm([ep.RealVectors(-9, 9, 1), *GA, ep.Cached(fitness, size)], 1)
    deme = Deme(1, np.random.default_rng(0))

    def ask(values, limit=None):
        genes, limit = np.array(values, float)[:, None], limit and np.array(limit, float)
        answer = algorithm.evaluate(genes, np.zeros(len(genes), np.uint64), limit, deme)
        assert len(deme.state["cache"]) <= size
        return answer

    return ask


def test_each_is_evaluated_once_and_keeps_its_columns():
    ask = asker(fitness := Square())
    ask([2, 4, 2])
    answer = ask([5, 4, 2, 5])
    assert sorted(fitness.seen) == [2, 4, 5]
    assert {name: column.ravel().tolist() for name, column in answer.columns.items()} == {
        "genes": [5, 4, 2, 5],
        "cost": [25, 16, 4, 25],
        "large": [True, True, False, True],
    }


def test_the_least_recently_seen_is_forgotten():
    ask = asker(fitness := Square(), size=2)
    for value in 1, 2, 1, 3, 1, 2:
        ask([value])
    assert fitness.seen == [1, 2, 3, 2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 40)), min_size=1), max_size=6))
def test_a_cost_within_its_limit_is_exact_whatever_was_cut_off_before(batches):
    ask = asker(Square(), size=4)
    for batch in batches:
        values, limits = zip(*batch, strict=True)
        for (value, limit), cost in zip(batch, ask(values, limits).cost[:, 0], strict=True):
            assert cost == value**2 if value**2 <= limit else cost > limit


def test_failures_are_remembered_if_the_fitness_never_cuts_off():
    calls = []
    ask = asker(ep.BatchFitness(lambda genes: calls.append(1) or genes[:, 0]))
    assert [ask([5], [1]).cost[0, 0] for _ in range(2)] == [5, 5]
    assert len(calls) == 1


def test_the_fitness_may_say_who_is_equal():
    class Symmetric(Square):
        def cache_keys(self, genes, algorithm):
            return np.abs(genes)

    ask = asker(fitness := Symmetric())
    ask([3])
    assert ask([-3, 1, -1]).genes.ravel().tolist() == [-3, 1, -1]
    assert fitness.seen == [3, 1]


def test_a_key_that_is_only_an_address_is_refused():
    class Opaque(Square):
        def cache_keys(self, genes, algorithm):
            return [object() for _ in genes]

    with pytest.raises(EvomedError, match="cannot compare"):
        asker(Opaque())([1])


def test_tuned_genes_come_back_with_their_cost():
    class Rounds:
        @hookimpl
        def evomed_evaluate(self, genes):
            return Batch(genes=genes.round(), cost=genes.round())

    ask = asker(Rounds())
    ask([1, 2])
    ask([2.9])
    answer = ask([2, 2.9, 1, 7])
    assert answer.genes.ravel().tolist() == answer.cost.ravel().tolist() == [2, 3, 1, 7]


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_run_is_the_same_with_the_cache(problem):
    *others, fitness = PROBLEMS[problem]()
    others += [ep.Roulette(), ep.OffspringSelection(max_pressure=20), ep.SASEGASA(2)]
    plain, cached = (
        evolve([*others, each], population_size=30, max_generations=10, seed=0)
        for each in (fitness, ep.Cached(fitness, 200))
    )
    assert sum(row.pop("cache_hits") for row in cached.logbook) > 0
    assert outcome(cached) == outcome(plain)


def test_dear_fitness_behind_the_cache_is_spread():
    plugins = [*bits(fitness=ep.Cached(ep.BatchFitness(ones, maximise=True, dear=True))), *GA]
    serial, spread = (evolve(plugins, max_generations=25, seed=0, n_jobs=n) for n in (1, 2))
    assert spread.algorithm.workers == 2
    assert outcome(spread) == outcome(serial)
    assert spread.best_fitness == 24
