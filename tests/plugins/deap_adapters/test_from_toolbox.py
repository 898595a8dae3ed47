import operator
import random
import threading
from functools import partial

import numpy as np
import pytest
from deap import base, gp, tools

import evomed_plugins as ep
from evomed import EvomedError, evolve, override
from evomed.testing import check_plugin
from toolboxes import TOOLBOXES, created, sequence, toolbox_of
from toy_problems import GA, TOPOLOGIES, reals, trees


def run(plugins, **settings):
    return evolve(plugins, **{"population_size": 40, "max_generations": 30, "seed": 0} | settings)


def outcome(result):
    keys = list(map(result.algorithm.representation.key, result.population.genes))
    return keys, list(result.logbook)


@pytest.mark.parametrize("name", TOOLBOXES)
def test_a_toolbox_is_solved_with_its_own_individuals(name):
    toolbox, best = TOOLBOXES[name]()
    before = random.getstate()
    result = run(ep.from_toolbox(toolbox, mutpb=0.4))
    assert result.best_fitness == pytest.approx(best, abs=0.02)
    assert result.best.fitness.values == toolbox.evaluate(result.best) == (result.best_fitness,)
    assert random.getstate() == before
    # An operator that reached a parent would have left it with a stale fitness.
    assert all(each.fitness.values == toolbox.evaluate(each) for each in result.population.genes)


@pytest.mark.parametrize("name", TOOLBOXES)
def test_islands_resume_and_spread_to_the_same_result(name, tmp_path):
    def plugins(*more):
        return [*ep.from_toolbox(TOOLBOXES[name]()[0]), ep.Ring(2, interval=2), *more]

    whole = outcome(run(plugins(), max_generations=7))
    run(plugins(ep.Checkpoint(tmp_path / "run")), max_generations=4)
    resumed = run(plugins(ep.Checkpoint(tmp_path / "run")), max_generations=7, n_jobs=2)
    assert outcome(resumed) == outcome(run(plugins(), max_generations=7, n_jobs=2)) == whole


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("name", ["list", "cma"])
def test_every_topology(name, topology):
    toolbox, best = TOOLBOXES[name]()
    result = run([*ep.from_toolbox(toolbox), *TOPOLOGIES[topology], ep.HallOfFame(3)])
    assert result.best_fitness == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize("name", ["list", "tree", "cma"])
def test_the_plugins_conform(name):
    first, *others = ep.from_toolbox(TOOLBOXES[name]()[0])
    check_plugin(first, others, skip=["pickling"])


def test_offspring_selection_and_given_individuals():
    more = [ep.OffspringSelection(), ep.StartFrom([[1] * 11 + [0]])]
    result = run(override(ep.from_toolbox(sequence(list)[0]), more))
    assert (result.logbook[0]["best"], result.best_fitness, result.stop_reason) == (
        11,
        12,
        "stalled",
    )


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({}, 1 - 0.5 * 0.8),
        ({"algorithm": "eaMuPlusLambda", "lambda_": 200}, 0.5 + 0.2),
        ({"algorithm": "eaMuCommaLambda", "lambda_": 200, "dear": True}, 0.5 + 0.2),
    ],
)
def test_only_changed_children_are_evaluated(settings, share):
    toolbox, calls = sequence(list)[0], []
    toolbox.register("evaluate", lambda bits: calls.append(1) or (sum(bits),))
    result = run(ep.from_toolbox(toolbox, **settings))
    assert result.logbook[-1]["evals"] == settings.get("lambda_", 40)
    assert (len(calls) - 40) / (result.n_evaluations - 40) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(
    "select",
    [
        tools.selNSGA2,
        tools.selSPEA2,
        partial(tools.selNSGA3, ref_points=tools.uniform_reference_points(2, 4)),
    ],
)
def test_a_pareto_selection_chooses_the_survivors(select):
    kind = created("Pair", list, (-1.0, 1.0))
    toolbox = toolbox_of(
        individual=lambda: kind([0] * 6),
        evaluate=lambda bits: (sum(bits), sum(bits[:4])),
        mutate=partial(tools.mutFlipBit, indpb=0.2),
        select=select,
    )
    result = run(ep.from_toolbox(toolbox, cxpb=0, mutpb=1), population_size=12)
    assert result.front_fitness.tolist() == [[n, n] for n in range(5)]


def test_what_a_checkpoint_cannot_hold_is_refused_before_any_evaluation(tmp_path):
    kind = created("Locks", list, (1.0,))
    toolbox = toolbox_of(individual=lambda: kind([threading.Lock()]), evaluate=pytest.fail)
    with pytest.raises(EvomedError, match="cannot hold a value of type lock"):
        run([*ep.from_toolbox(toolbox, 0, 0), ep.Checkpoint(tmp_path / "run")])


def test_fewer_children_than_places_are_refused_under_comma_selection():
    plugins = ep.from_toolbox(sequence(list)[0], algorithm="eaMuCommaLambda", lambda_=9)
    with pytest.raises(EvomedError, match="λ must be at least population_size"):
        run(plugins, population_size=10)


class OwnOrder(base.Fitness):
    weights = (1,)

    def dominates(self, other):
        return False


@pytest.mark.parametrize(
    ("entries", "settings", "message"),
    [
        ({"individual": list}, {}, "have no fitness"),
        ({"generate": list, "update": len}, {}, "methods of one object"),
        ({"individual": created("Own", list, fitness=OwnOrder)}, {}, "OwnOrder compares in a way"),
        ({"generate": list}, {}, "has no 'update'"),
        ({}, {"lambda_": 9}, "lambda_ needs algorithm"),
        ({}, {"algorithm": "eaMuPlus"}, "did you mean 'eaMuPlusLambda'"),
        ({}, {"algorithm": "eaMuPlusLambda", "mutpb": 0.6}, "add up to at most 1"),
    ],
)
def test_mistakes_are_named(entries, settings, message):
    toolbox = sequence(list)[0]
    vars(toolbox).update(entries)
    with pytest.raises(EvomedError, match=message):
        ep.from_toolbox(toolbox, **settings)


def test_from_deap_takes_operators_under_static_limit():
    space, *_, fitness = trees()
    toolbox = toolbox_of(mate=gp.cxOnePoint)
    toolbox.register(
        "mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=space.primitives
    )
    for name in "mate", "mutate":
        toolbox.decorate(name, gp.staticLimit(len, 7))
    operators = map(ep.from_deap, [toolbox.mate, toolbox.mutate])
    result = run([ep.Trees(space.primitives, initial_length=5), *operators, fitness, *GA])
    assert space.sizes(result.population.genes).max() == 7


@pytest.mark.parametrize(
    "penalty",
    [
        tools.DeltaPenalty(lambda x: x[0] >= 1, 999, lambda x: 1 - x[0]),
        tools.ClosestValidPenalty(
            lambda x: x[0] >= 1, lambda x: [1, *x[1:]], 9, lambda _, x: 1 - x[0]
        ),
    ],
)
def test_from_deap_takes_penalties(penalty):
    fitness = ep.from_deap(penalty(lambda x: (np.dot(x, x),)), weights=[-1])
    assert run([*reals(fitness), *GA], population_size=100).best[0] == pytest.approx(1, abs=0.05)


def test_trees_hold_constants_that_are_text():
    primitives = gp.PrimitiveSet("main", 0)
    primitives.addPrimitive(operator.add, 2)
    primitives.addEphemeralConstant("letter", partial(random.choice, "abc"))
    score = ep.from_deap(lambda t: gp.compile(t, primitives).count("cab"), weights=[1])
    plugins = [
        ep.Trees(primitives, max_length=5),
        ep.from_deap(gp.cxOnePoint),
        ep.TreeMutation(),
        *GA,
    ]
    assert gp.compile(run([*plugins, score]).best, primitives) == "cab"
    with pytest.raises(EvomedError, match="must be a number, but letter is"):
        run([*plugins, ep.MeanSquaredError(np.ones((2, 0)), [1, 2])])


def test_untyped_boolean_functions_under_a_squared_error_are_named():
    primitives = gp.PrimitiveSet("main", 2)
    primitives.addPrimitive(operator.and_, 2)
    with pytest.raises(EvomedError, match=r"the function and_ fails on .* declares bool"):
        run([ep.Trees(primitives), *GA, ep.MeanSquaredError(np.eye(2), [0, 1])])
