import numpy as np
import pytest

import evomed_plugins as ep
from evomed import Algorithm, Run, evolve
from toy_problems import GA, Watch, bits, deme_of, reals


def test_sega_merges_on_schedule():
    seen = []
    watch = Watch(lambda run: seen.append([deme.size for deme in run.demes]))
    plugins = [*bits(), ep.RandomSelection(), ep.BirthSurplus(), ep.SEGA(3, interval=2), watch]
    result = evolve(plugins, population_size=30, max_generations=12, seed=0)
    assert seen == [[10] * 3] * 2 + [[15] * 2] * 2 + [[30]] * 3
    assert result.logbook[-1]["evals"] == 2 * 29


def test_reunification_keeps_neighbours_together():
    demes = [deme_of([0, 1]), deme_of([2, 3]), deme_of([4, 5])]
    run = Run(Algorithm([*bits(), *GA], 6), 0, np.random.default_rng(0), demes)
    run.logbook.record()
    demes[0].stalled = demes[1].stalled = True
    assert len(ep.SASEGASA(3).evomed_migrate(demes, run)) == 3
    demes[2].stalled = True
    merged = ep.SASEGASA(3).evomed_migrate(demes, run)
    assert [deme.population.genes[:, 0].tolist() for deme in merged] == [[0, 1, 2], [3, 4, 5]]
    assert all(deme.active for deme in merged)


def test_sasegasa_raises_the_factor_and_ends_when_the_last_village_stalls():
    plugins = [*bits(), ep.Roulette(), ep.OffspringSelection(max_pressure=10), ep.SASEGASA(5)]
    result = evolve(plugins, population_size=100, seed=0)
    factors = dict.fromkeys(np.round(result.logbook.select("comparison_factor")[1:], 9))
    assert list(factors) == pytest.approx([0.3, 0.4, 0.5, 0.6, 0.7])
    assert (result.stop_reason, len(result.demes)) == ("stalled", 1)


def test_a_budget_of_evaluations_is_shared_among_the_stages():
    plugins = [*reals(), ep.Roulette(), ep.OffspringSelection(), ep.SASEGASA(3, interval=1)]
    result = evolve(plugins, population_size=60, max_evaluations=2000, seed=0)
    assert (result.n_evaluations, len(result.demes)) == (2000, 1)
