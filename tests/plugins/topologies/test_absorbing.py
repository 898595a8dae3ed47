import numpy as np
import pytest

import evomed_plugins as ep
from evomed import Algorithm, EvomedError, Run, evolve
from toy_problems import GA, Watch, bits, deme_of, ones


def is_even(batch):
    return batch.genes[:, 0] % 2 == 0


def after_migration(topology, target):
    demes = [deme_of(range(10)), deme_of(range(10, 20)), deme_of(target)]
    run = Run(Algorithm([*bits(), *GA], 20), 0, np.random.default_rng(0), demes)
    return [deme.population.genes[:, 0].tolist() for deme in topology.evomed_migrate(demes, run)]


def test_the_target_deports_and_absorbs_new_non_migrants():
    *islands, target = after_migration(ep.AbsorbingEvolution(is_even, 2), target=[2, 7, 30])
    assert target == [2, 4, 6, 8, 12, 14, 16, 18, 30]
    assert islands == [[*range(9), 10], [*range(10, 19), 0]]


def test_elimination_and_capacity_remove_the_worst():
    assert after_migration(ep.AbsorbingEvolution(is_even, 2, elimination=0.25), [2])[2] == [
        2,
        4,
        6,
        8,
        12,
        14,
    ]
    assert after_migration(ep.AbsorbingEvolution(is_even, 2, capacity=2), [2])[2] == [2, 4]


def constrained(feasible):
    def fitness(genes):
        return {"fitness": ones(genes), "feasible": feasible(genes)}

    return [*bits(fitness=ep.BatchFitness(fitness, maximise=True)), *GA, ep.AbsorbingEvolution()]


def test_the_winner_meets_the_condition_though_others_are_fitter():
    plugins = constrained(lambda genes: ~genes[:, :3].any(axis=1))
    result = evolve(plugins, max_generations=60, seed=0)
    assert result.best == [0] * 3 + [1] * 21
    assert result.logbook[-1]["best"] == 24
    assert result.demes[-1].population["feasible"].all()
    assert 0 < result.logbook[0]["target_size"] < max(result.logbook.select("target_size")) <= 100


def test_the_target_may_stay_empty():
    result = evolve(constrained(lambda genes: ones(genes) < 0), max_generations=3, seed=0)
    assert result.logbook.select("target_size") == [0] * 4
    assert not result.winner["feasible"][0]


def test_another_observers_choice_stands():
    def choose_first(run):
        run.chosen = run.state.setdefault("first", run.population.take([0]))

    def once(run):
        return None if run.generation else choose_first(run)

    plugins = [*constrained(lambda genes: ones(genes) > 0), Watch(once)]
    result = evolve(plugins, max_generations=5, seed=0)
    assert result.winner is result.state["first"]


@pytest.mark.parametrize(
    ("condition", "message"), [("feasable", "no column 'feasable'"), (lambda _: True, "shape")]
)
def test_a_bad_condition_is_named(condition, message):
    with pytest.raises(EvomedError, match=message):
        evolve([*bits(), *GA, ep.AbsorbingEvolution(condition)])
