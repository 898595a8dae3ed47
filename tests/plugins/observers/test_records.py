import moocore
import numpy as np
import pytest
from deap import tools

import evomed_plugins as ep
from evomed import EvomedError, evolve
from toy_problems import GA, bits, ones, outcome, reals, sphere

RING = ep.Ring(3, interval=4)


def test_a_callback_sees_every_generation_of_all_islands_and_stops_the_run():
    seen = []

    def look(run, population):
        seen.append((run.generation, len(population), population.cost.min()))
        return run.generation == 6

    result = evolve([*reals(), *GA, RING, ep.Callback(look)], seed=0)
    assert seen == [(row["gen"], 100, row["best"]) for row in result.logbook]
    assert (len(seen), result.stop_reason) == (9, "callback")


def test_the_hall_of_fame_has_the_best_distinct_individuals_ever_evaluated():
    seen = {}

    def fitness(genes):
        values = genes @ 1.1 ** np.arange(12)
        seen.update(zip(map(bytes, genes), values, strict=True))
        return values

    plugins = [*bits(12, ep.BatchFitness(fitness)), ep.BirthSurplus(0), RING, ep.HallOfFame(7)]
    hall = evolve(plugins, population_size=12, max_generations=9, seed=0).state["hall_of_fame"]
    assert hall.cost[:, 0].tolist() == pytest.approx(sorted(seen.values())[:7])


def test_the_all_time_front_and_the_hypervolume():
    seen = []

    def fitness(x):
        seen.append(np.c_[sphere(x), -sphere(x - 1)])
        return seen[-1]

    plugins = [*reals(ep.BatchFitness(fitness, [False, True])), ep.NSGA2(), ep.Ring(3, 0, 4)]
    plugins += [ep.HallOfFame(), ep.Hypervolume([50, -50])]
    result = evolve(plugins, population_size=12, max_generations=60, seed=0)
    front = moocore.filter_dominated(np.concatenate(seen) * [1, -1])
    assert result.state["hall_of_fame"].cost.tolist() == sorted(front.tolist())
    assert len(front) > 12
    first, second = result.front.cost.T
    area = np.diff(first, append=50) @ (50 - second)
    assert result.logbook[-1]["hypervolume"] == pytest.approx(area)


def test_statistics_are_of_the_fitness_and_the_same_on_workers():
    theirs = tools.MultiStatistics(
        fit=tools.Statistics(lambda i: i.fitness.values), n=tools.Statistics(sum)
    )
    theirs.register("avg", np.mean)
    own = ep.Statistics({"first": lambda population: population.genes[:, 0].mean()})
    plugins = [*bits(), *GA, ep.Ring(2, 0, 4), ep.Statistics(), ep.Statistics(theirs), own]
    result, spread = (evolve(plugins, max_generations=3, seed=0, n_jobs=n) for n in (1, 2))
    row, values = result.logbook[-1], ones(result.population.genes)
    assert row["mean"] == row["fit avg"] == row["n avg"] == values.mean()
    assert (row["max"], row["first"]) == (values.max(), result.population.genes[:, 0].mean())
    assert outcome(result) == outcome(spread)


def test_a_statistic_cannot_replace_what_stopping_rules_read():
    plugins = [*bits(), *GA, ep.Statistics({"best": len})]
    with pytest.raises(EvomedError, match="its own 'best'"):
        evolve(plugins, max_generations=1)
