import matplotlib
import numpy as np
import pandas as pd
import pytest

import evomed_plugins as ep
from evomed import EvomedError, Interrupted, evolve, hookimpl
from evomed_plugins.studies.results import holm
from toy_problems import GA, bits, reals, sphere

VARIANTS = {"GA": GA, "drift": {"plugins": [ep.ElitistReplacement(0)], "population_size": 10}}
TWO = ep.BatchFitness(lambda x: np.c_[sphere(x), sphere(x - 1)])
PROBLEMS = {"bits": bits(60), "reals": reals()}
SETTINGS = {"population_size": 20, "max_evaluations": 400}


def without_times(runs):
    return runs.drop(columns="cpu_seconds")


@pytest.fixture(scope="module")
def runs():
    return ep.study(VARIANTS, PROBLEMS, 6, **SETTINGS)


def test_each_row_is_a_run_of_evolve_on_any_number_of_cores(runs):
    row = runs.set_index(["variant", "problem", "seed"]).loc["GA", "bits", 3]
    assert (len(runs), row.score) == (24, evolve([*bits(60), *GA], seed=3, **SETTINGS).best_fitness)
    spread = ep.study(VARIANTS, PROBLEMS, 6, n_jobs=2, **SETTINGS)
    pd.testing.assert_frame_equal(without_times(spread), without_times(runs))


def test_the_summary_ranks_in_each_problems_direction_and_corrects_its_tests(runs):
    table = ep.study_summary(runs)
    assert table["rank"].tolist() == [1, 2, 1, 2]
    assert (
        table["median"].to_dict() == runs.groupby(["problem", "variant"]).score.median().to_dict()
    )
    # Six runs all ahead of six others: 2 orders of 924, and there are two tests.
    assert table.loc[("reals", "drift"), "p_value"] == pytest.approx(2 * 2 / 924)
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_curves_are_the_quartiles_of_the_best_so_far(runs):
    curve = ep.study_curves(runs, 20).query("problem == 'bits' and variant == 'GA'")
    shorter = ep.study({"GA": GA}, {"bits": bits(60)}, 6, population_size=20, max_evaluations=191)
    assert curve.set_index("evaluations")["median"][200] == shorter.score.median()
    assert (curve.q1 <= curve.q3).all()
    matplotlib.use("agg")
    assert [axis.get_title() for axis in ep.plot_study(runs).axes] == ["bits", "reals"]


class Meter:
    affects_result = False

    def __init__(self, patience=np.inf):
        self.count, self.patience = 0, patience

    @hookimpl(wrapper=True)
    def evomed_evaluate(self, genes):
        self.count += len(genes)
        if self.count > self.patience:
            raise KeyboardInterrupt
        return (yield)


def test_a_study_resumes_within_a_run_and_grows(runs, tmp_path):
    def run(meter, seeds, **changes):
        problems = {"bits": [*bits(60), meter]}
        return ep.study(
            {"GA": GA}, problems, seeds, checkpoint=tmp_path / "s", **SETTINGS | changes
        )

    with pytest.raises(Interrupted) as caught:
        run(Meter(700), 2)
    assert caught.value.so_far.seed.tolist() == [0]
    pd.testing.assert_frame_equal(without_times(run(meter := Meter(), 3)), without_times(runs[:3]))
    assert 500 <= meter.count < 520
    assert [path.name for path in tmp_path.iterdir()] == ["s"]
    with pytest.raises(EvomedError, match="has GA on bits with other plugins or settings"):
        run(Meter(), 3, population_size=30)


def test_several_objectives_are_scored_by_hypervolume():
    problems = {"two": [*reals(TWO), ep.Hypervolume([99, 99])]}
    (row,) = ep.study({"II": [ep.NSGA2()]}, problems, 1, **SETTINGS).itertuples()
    assert row.maximise
    assert row.history[0][1] < row.score < 99**2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variants": [GA]}, "variants must be a dict"),
        ({"variants": {"bad": [ep.CMAES()]}}, "bad on bits: CMAES works on real"),
        ({"seeds": [1, 1]}, "different seeds"),
        ({"max_evals": 9}, "did you mean 'max_evaluations'"),
        ({"variants": {"II": [ep.NSGA2()]}, "problems": {"two": reals(TWO)}}, "a Hypervolume"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(EvomedError, match=message):
        ep.study(**{"variants": VARIANTS, "problems": PROBLEMS} | SETTINGS | arguments)
