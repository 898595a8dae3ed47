from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import evomed_plugins as ep
from evomed import EvomedError, evolve
from toy_problems import GA, bits, reals, trees

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_all_three_panels_show_the_logbook():
    plugins = [*trees(), ep.Roulette(), ep.OffspringSelection()]
    result = evolve(plugins, max_generations=3, seed=0)
    axes = {axis.get_ylabel(): axis for axis in ep.plot_history(result).axes}
    shown = {"fitness": "best", "mean size": "mean_size", "selection pressure": "pressure"}
    assert list(axes) == list(shown)
    for label, column in shown.items():
        expected = np.array(result.logbook.select(column), dtype=float)
        np.testing.assert_array_equal(
            np.ma.filled(axes[label].lines[0].get_ydata(), np.nan), expected
        )


def test_each_objective_has_columns_and_a_panel():
    plugins = [
        *reals(ep.BatchFitness(lambda genes: genes[:, :2])),
        ep.RandomSelection(),
        ep.NSGA2(),
    ]
    result = evolve(plugins, max_generations=2, seed=0)
    frame = ep.to_frame(SimpleNamespace(logbook_=result.logbook))
    assert frame["total_evals"].to_dict() == {0: 100, 1: 200, 2: 300}
    assert frame.loc[2, ["best_0", "best_1"]].tolist() == result.population.cost.min(0).tolist()
    assert [axis.get_ylabel() for axis in ep.plot_history(result).axes] == [
        "fitness 0",
        "fitness 1",
    ]


@pytest.mark.parametrize(
    ("panel", "message"), [("pressure", "did not log selection"), ("fitnes", "mean 'fitness'")]
)
def test_a_missing_panel_is_named(panel, message):
    with pytest.raises(EvomedError, match=message):
        ep.plot_history(evolve([*bits(), *GA], max_generations=1).logbook, panel)
