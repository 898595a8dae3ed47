from dataclasses import dataclass

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import Batch, EvomedError, call, evolve, hookimpl
from evomed.testing import check_plugin
from toy_problems import GA, reals, sphere

SPHERE = [ep.RealVectors(-5, 5, 3), ep.BatchFitness(sphere)]


class SelfAdaptive:
    @hookimpl
    def evomed_mutate(self, genes, columns, deme):
        known = deme.population.columns.get("sigma", np.ones(len(deme.population)))
        sigma = known[columns["parents"][:, 0]] * deme.rng.lognormal(0, 0.5, len(genes))
        columns["sigma"] = sigma
        return genes + sigma[:, None] * deme.rng.standard_normal(genes.shape)


@pytest.mark.parametrize("topology", [[], [ep.Ring(2, interval=3)]])
def test_a_step_size_lasts_though_parents_survive(topology):
    plugins = [*SPHERE, SelfAdaptive(), ep.PlusReplacement(offspring=60), *topology]
    result = evolve(plugins, population_size=10, max_generations=120, seed=0)
    assert result.best_fitness < 1e-18
    assert result.winner["sigma"][0] < 1e-6
    assert set(result.logbook.select("evals")[1:]) == {60}


def test_a_column_of_the_first_population_is_inherited():
    class Founders:
        @hookimpl(wrapper=True)
        def evomed_populate(self, columns):
            genes = yield
            columns["founder"] = genes[:, 0]
            return genes

    population = evolve([*SPHERE, *GA, Founders()], max_generations=3, seed=0).population
    assert population["founder"].tolist() == population.genes[:, 0].tolist()


@dataclass(frozen=True)
class Affine:
    times: float = 1
    plus: float = 0

    @hookimpl
    def evomed_mutate(self, genes):
        return genes * self.times + self.plus


def test_without_selection_each_breeds_in_turn_and_mutations_follow_each_other():
    plugins = [*SPHERE, Affine(plus=1), Affine(times=3), ep.ElitistReplacement(0)]
    first, second = (evolve(plugins, max_generations=n, seed=0).population for n in (0, 1))
    assert second.genes.tolist() == ((first.genes + 1) * 3).tolist()


@dataclass(frozen=True)
class Twice:
    mutation: object

    @hookimpl
    def evomed_mutate(self, genes, deme, algorithm):
        for _ in range(2):
            genes = call(self.mutation, "mutate", genes=genes, deme=deme, algorithm=algorithm)
        return genes


@dataclass(frozen=True)
class Then:
    mutation: object

    @hookimpl(wrapper=True)
    def evomed_mutate(self, deme, algorithm):
        return call(self.mutation, "mutate", genes=(yield), deme=deme, algorithm=algorithm)


def test_a_wrapper_reaches_held_mutations_but_not_its_own():
    plugins = [*SPHERE, Twice(Affine(times=0)), Then(Affine(plus=1)), ep.ElitistReplacement(0)]
    assert (evolve(plugins, max_generations=1).population.genes == 2).all()


def test_a_wrapper_reaches_each_fitness_once():
    class Penalty:
        @hookimpl(wrapper=True)
        def evomed_evaluate(self):
            found = yield
            return (found.cost if isinstance(found, Batch) else found) + 1

    zero, two = (ep.BatchFitness(lambda genes, n=n: np.full(len(genes), n)) for n in (0, 2))
    plugins = [*reals(ep.Cached(zero)), *GA, Penalty(), ep.ValidationChoice(two)]
    result = evolve(plugins, max_generations=2)
    assert (result.best_fitness, result.logbook[-1]["validation"]) == (1, 3)


class Growing(ep.ElitistReplacement):
    @hookimpl
    def evomed_survive(self, brood, deme):
        return Batch.concat([deme.population, brood.children()])


def test_an_archive_larger_than_its_deme_runs_and_conforms():
    assert len(evolve([*reals(), Growing(0)], max_generations=2).population) == 300
    check_plugin(Growing(0))


def test_a_missing_column_is_named():
    with pytest.raises(EvomedError, match="no column 'sigmas'; did you mean 'sigma'"):
        Batch(sigma=np.ones(1))["sigmas"]
