import numpy as np
import pytest

import evomed_plugins as ep
from evomed import CompositionError, EvomedError, evolve, hookimpl, override
from toy_problems import GA, bits, reals


class Misspelt:
    @hookimpl
    def evomed_obsrve(self, run): ...


class Unmarked:
    def evomed_observe(self, run): ...


class WrongArgument:
    @hookimpl
    def evomed_observe(self, runs): ...


def owner(role, answer):
    """A plugin whose one hook gives a fixed answer."""
    return type("Broken", (), {f"evomed_{role}": hookimpl(lambda self: answer)})()


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        (bits(), "no plugin owns 'demand', 'survive'"),
        ([*bits(), *GA, ep.Roulette()], "Tournament and Roulette both own the role 'select'"),
        ([*bits(), *GA, ep.Ring], r"Ring is a class; pass Ring\(...\)"),
        ([*bits(), *GA, "ring"], "str is not a plugin"),
        ([*bits(), *GA, Misspelt()], "did you mean 'evomed_observe'"),
        ([*bits(), *GA, Unmarked()], "lacks the @evomed.hookimpl mark"),
        ([*bits(), *GA, WrongArgument()], "a hook of WrongArgument is wrong.*runs"),
        (
            override([*reals(), *GA], [ep.BitFlip()]),
            "BitFlip works on bits.*RealVectors makes real",
        ),
        ([*bits(fitness=ep.Cached(ep.MeanSquaredError())), *GA], "MeanSquaredError works on tree"),
        ([*reals(ep.BatchFitness(np.abs)), *GA], "Tournament needs a single objective.*has 6"),
        ([*reals(ep.BatchFitness(np.abs)), ep.GenderSpecific(), ep.NSGA2()], "Roulette needs a"),
    ],
)
def test_plugins_that_do_not_fit_are_named(plugins, message):
    with pytest.raises(CompositionError, match=message):
        evolve(plugins)


@pytest.mark.parametrize(
    ("role", "answer", "message"),
    [
        ("setup", [(3, {})], "Broken set up demes of 3 individuals"),
        ("select", np.zeros(9, int), r"Broken gave an array of shape \(9,\), not \(9, 2\)"),
        ("select", np.full((9, 2), -1), "Broken chose no valid indices"),
        ("select", np.zeros((9, 2)), "Broken chose no valid indices"),
        ("cross", np.zeros((3, 24), bool), "Broken gave an array of shape"),
        ("mutate", None, "Broken gave an array of shape"),
        ("evaluate", np.zeros(3), r"Broken gave costs of shape \(3,\) for 10"),
    ],
)
def test_a_broken_contract_is_named(role, answer, message):
    with pytest.raises(CompositionError, match=message):
        evolve(override([*bits(), *GA], [owner(role, answer)]), population_size=10)


@pytest.mark.parametrize("answer", [None, np.zeros((3, 24), bool)])
def test_a_wrong_first_population_is_named(answer):
    with pytest.raises(CompositionError, match=r"Broken gave .* for 10"):
        evolve([owner("populate", answer), bits()[-1], *GA], population_size=10)


@pytest.mark.parametrize("answer", [None, np.arange(10)])
def test_survivors_that_are_no_batch_are_not_taken_for_a_stall(answer):
    class Broken(ep.ElitistReplacement):
        @hookimpl
        def evomed_survive(self):
            return answer

    with pytest.raises(CompositionError, match="Broken must return"):
        evolve([*bits(), ep.Tournament(), Broken()])


@pytest.mark.parametrize(
    "setting",
    [
        {"population_size": 0},
        {"population_size": 2.5},
        {"max_generations": -1},
        {"max_evaluations": 0},
        {"max_time": float("nan")},
        {"seed": -1},
        {"n_jobs": 0},
    ],
)
def test_a_bad_limit_is_named(setting):
    with pytest.raises(EvomedError, match=next(iter(setting))):
        evolve([*bits(), *GA], **setting)


def test_override_replaces_owners_and_keeps_observers():
    stop, target, roulette = ep.Stagnation(), ep.Target(1), ep.Roulette()
    assert override([*GA, stop], [roulette, target]) == [GA[1], stop, roulette, target]


def test_parts_come_along_and_wrappers_own_nothing():
    class Scheme:
        parts = GA

    class Doubled:
        @hookimpl(wrapper=True)
        def evomed_evaluate(self):
            return 2 * (yield)

    assert evolve([*bits(), Scheme(), Doubled()], max_generations=30, seed=0).best_fitness == 48
