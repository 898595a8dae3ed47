from dataclasses import dataclass, field

import numpy as np
import pytest

import evomed
import evomed_plugins as parts
from evomed import Batch, Deme, hookimpl
from evomed_plugins.selection.parents import roulette_weights

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 100, (700, 3))
Y = 100.0 * (X[:, 0] + X[:, 1] + RNG.normal(0, 20, 700) > 100)


def evolve(*plugins, population_size=60, seed=0, max_generations=12, **limits):
    defaults = [
        parts.Trees(parts.primitive_set(3)),
        parts.GenderSpecific(),
        parts.TypedCrossover(),
        parts.TreeMutation(),
        parts.OffspringSelection(),
        parts.ClippedSquaredError(X, Y),
    ]
    limits |= {"population_size": population_size, "max_generations": max_generations}
    return evomed.evolve(evomed.override(defaults, plugins), seed=seed, **limits)


@dataclass
class Witness:
    """Keeps each generation's parents, every child's cost and parents, and the survivors."""

    reads_failures: bool = True
    generations: list = field(default_factory=list)

    @hookimpl
    def evomed_observe(self, run):
        self.parents = run.population

    @hookimpl
    def evomed_adapt(self, brood, deme):
        parent_costs = self.parents.cost[brood.column("parents"), 0]
        self.generations.append(
            (self.parents, parent_costs, brood.column("cost")[:, 0], deme.population)
        )


@pytest.mark.parametrize("factor", [1, 0.5, 0])
@pytest.mark.parametrize("seed", range(3))
def test_dropping_a_child_early_never_changes_a_run(seed, factor):
    witnesses, selection = (
        (Witness(True), Witness(False)),
        parts.OffspringSelection(comparison_factor=factor),
    )
    whole, dropped = (evolve(selection, witness, seed=seed) for witness in witnesses)
    assert whole.population.genes.tobytes() == dropped.population.genes.tobytes()
    assert whole.winner.genes.tobytes() == dropped.winner.genes.tobytes()
    assert list(whole.logbook) == list(dropped.logbook)
    unfinished = [np.isinf(witness.generations[-1][2]).mean() for witness in witnesses]
    assert unfinished[1] > unfinished[0] + 0.1


@pytest.mark.parametrize(("ratio", "factor"), [(1, 1), (1, 0.25), (0.5, 1), (0, 1)])
def test_the_next_generation_follows_the_papers_rule(ratio, factor):
    witness = Witness()
    result = evolve(
        parts.OffspringSelection(ratio, factor), witness, population_size=41, max_generations=6
    )
    for (parents, costs, children, survivors), row in list(
        zip(witness.generations, result.logbook[1:], strict=True)
    )[2:]:
        bar = (
            costs.min(axis=1) + np.nan_to_num((1 - factor) * np.ptp(costs, axis=1), posinf=np.inf)
            if factor < 1
            else costs.min(axis=1)
        )
        successes, quota = np.flatnonzero(children < bar * (1 - 1e-6)), int(40 * ratio)
        assert len(survivors) == 41
        assert survivors.cost[0, 0] == parents.cost.min()
        assert survivors.cost[1 : quota + 1, 0].tolist() == children[successes[:quota]].tolist()
        failures = np.delete(children, successes)[: 40 - quota].tolist()
        assert survivors.cost[quota + 1 :, 0].tolist()[: len(failures)] == failures
        assert row["pressure"] == max(40, successes[quota - 1] + 1 if quota else 0) / 41


def test_a_run_stalls_at_the_maximum_pressure():
    result = evolve(parts.OffspringSelection(max_pressure=8), max_generations=1000)
    assert result.stop_reason == "stalled"
    assert result.logbook[-1]["evals"] == 8 * 60
    assert max(row["evals"] for row in result.logbook) == 8 * 60


def test_the_comparison_factor_follows_its_schedule():
    result = evolve(
        parts.OffspringSelection(comparison_factor=0, final_comparison_factor=1), max_generations=5
    )
    assert result.logbook.select("comparison_factor")[1:] == [0, 0.25, 0.5, 0.75, 1]


def test_threads_do_not_change_a_run():
    one, two = (evolve(population_size=1500, max_generations=3, n_jobs=n) for n in (1, 2))
    assert one.population.genes.tobytes() == two.population.genes.tobytes()


def test_elitist_replacement_keeps_the_best():
    result = evolve(parts.Tournament(), parts.ElitistReplacement(elites=2), max_generations=30)
    best = result.logbook.select("best")
    assert best == sorted(best, reverse=True)
    assert result.logbook.select("evals") == [60] + [58] * 30


def test_validation_returns_the_best_ever_seen_on_its_rows():
    # Labels the other way round, so that the search's own best is a poor choice.
    held, witness = parts.ClippedSquaredError(X[:100], 100 - Y[:100]), Witness()
    result = evolve(parts.ValidationChoice(held, share=0.1), witness)
    trees = result.algorithm.representation
    populations = [witness.generations[0][0], *(each[3] for each in witness.generations)]
    seen = [held.exact_cost(trees, genes) for each in populations for genes in each.best(6).genes]
    assert held.exact_cost(trees, result.winner.genes[0]) == pytest.approx(min(seen), rel=1e-4)
    assert result.best_fitness > result.logbook[-1]["best"]


def test_progress_shows_on_a_terminal_only(capsys):
    evolve(parts.Progress("stage one"), max_generations=2)
    assert "stage one" not in capsys.readouterr().err
    evolve(parts.Progress("stage one", always=True), max_generations=2)
    assert "stage one" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("costs", "weights"),
    [
        ([1, 2, 3, 4], [3, 2, 1, 0]),
        ([-4, -3, np.inf, -1], [3, 2, 0, 0]),
        ([1, 2, 1e300], [4, 3, 0]),
        ([-1e308, 1e308], [1, 0]),
        ([5, 5, np.inf], [1, 1, 0]),
        ([np.inf, np.inf], [1, 1]),
    ],
)
def test_roulette_weights(costs, weights):
    found = roulette_weights(np.array(costs, float))
    np.testing.assert_allclose(found / found.sum(), np.divide(weights, sum(weights)))


@pytest.mark.parametrize(
    ("selection", "first", "second"),
    [
        (parts.Roulette(), [3, 2, 1, 0], [3, 2, 1, 0]),
        (parts.RandomSelection(), [1, 1, 1, 1], [1, 1, 1, 1]),
        (parts.Tournament(2), [7, 5, 3, 1], [7, 5, 3, 1]),
        (parts.GenderSpecific(), [3, 2, 1, 0], [1, 1, 1, 1]),
    ],
)
def test_how_often_each_parent_is_chosen(selection, first, second):
    deme = Deme(4, np.random.default_rng(0), Batch(cost=np.arange(4.0)[:, None]))
    chosen = evomed.call(
        selection, "select", count=20_000, n_parents=2, columns={}, deme=deme, algorithm=None
    )
    for column, odds in zip(chosen.T, (first, second), strict=True):
        shares = np.bincount(column[:10_000], minlength=4) / 10_000
        np.testing.assert_allclose(shares, np.divide(odds, sum(odds)), atol=0.015)
