"""What `SelfConfiguringRegressor` finds, and how it writes it."""

import numpy as np
import pandas as pd
import pytest

import evomed_plugins as ep
from evomed import EvomedError
from evomed_learn import SelfConfiguringRegressor, load, save
from evomed_plugins.expressions import HYBRID, Apply, compute, inputs_of, nodes_of
from evomed_plugins.fitness.least_squares import rows_to_fit

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")


def rows(count=300, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*ends, count) for name, ends in ranges.items()})


def fit(X, y, max_evaluations=15_000, **settings):
    model = SelfConfiguringRegressor(max_evaluations=max_evaluations, random_state=0, **settings)
    return model.fit(X, y)


@pytest.mark.parametrize(
    ("law", "ranges"),
    [
        ("12.4*s / (s + 3.1)", {"s": (0.1, 40)}),
        ("3100 * exp(-5.3 * exp(-0.071*t))", {"t": (0, 90)}),
        ("0.047*dose * exp(-0.23*t)", {"dose": (50, 500), "t": (0, 12)}),
    ],
)
def test_a_law_comes_back_as_it_was_written_and_ends_the_search(law, ranges):
    X = rows(**ranges)
    model = fit(X, compute(ep.parse_formula(law, list(X)), X), None)
    assert model.formula_ == law
    assert model.stop_reason_ == "exact fit"
    assert model.n_evaluations_ < 100_000


def test_an_exact_law_holds_beyond_its_rows_and_a_noisy_fit_does_not():
    X, beyond = rows(x=(-5, 5), y=(-5, 5)), pd.DataFrame({"x": [8.0], "y": [-7.0]})
    y = (X["x"] - 2) ** 2 + (X["y"] - 1) ** 2
    assert fit(X, y, None).predict(beyond) == pytest.approx([100])
    noisy = fit(X, y + np.random.default_rng(1).normal(0, 1, len(y)))
    assert noisy.predict(beyond) == pytest.approx([45], rel=0.05)


@pytest.mark.parametrize("validation_fraction", [0, 0.3])
def test_noise_and_idle_columns_stay_out_of_the_equation(validation_fraction):
    X = rows(age=(20, 90), kg=(45, 120), a=(0, 1), b=(0, 1))
    noise = np.random.default_rng(1).normal(0, 3, len(X))
    model = fit(
        X, 0.014 * (140 - X["age"]) * X["kg"] + noise, validation_fraction=validation_fraction
    )
    fresh = rows(seed=2, age=(20, 90), kg=(45, 120), a=(0, 1), b=(0, 1))
    assert model.score(fresh, 0.014 * (140 - fresh["age"]) * fresh["kg"]) > 0.998
    assert validation_fraction or sorted(model.used_columns_) == ["age", "kg"]


def test_pure_noise_gives_a_constant():
    X = rows(a=(0, 1), b=(1, 5), c=(-3, 3))
    assert fit(X, np.random.default_rng(5).normal(50, 1, len(X))).used_columns_ == []


def test_the_front_can_be_picked_from_before_and_after_saving(tmp_path):
    X = rows(a=(1, 3), b=(1, 3), c=(1, 3))
    y = X["a"] * X["b"] + np.log(X["c"]) + np.random.default_rng(1).normal(0, 0.1, len(X))
    save(model := fit(X, y, max_length=20), tmp_path / "model.json")
    front = model.front_
    pd.testing.assert_frame_equal(front, (loaded := load(tmp_path / "model.json")).front_)
    assert len(front) > 3
    assert front["chosen"].sum() == 1
    assert front["n_nodes"].max() <= 20
    assert (front[["n_nodes", "training_r2"]].diff()[1:] > 0).all(axis=None)
    for row in front.itertuples():
        picked = loaded.pick(row.n_nodes)
        printed = compute(ep.parse_formula(row.formula, list(X)), X)
        assert (picked.n_nodes_, picked.formula_) == (row.n_nodes, row.formula)
        np.testing.assert_array_equal(picked.predict(X), printed)
        assert picked.score(X, y) == pytest.approx(row.training_r2, abs=1e-9)
    with pytest.raises(EvomedError, match="no equation of 99 nodes; choose from 1, "):
        model.pick(99)


def protected_parts(model, X):
    """Over the front: divisors with a zero, and waves of the two-valued first column."""
    formulas = [ep.parse_formula(text, list(X)) for text in model.front_["formula"]]
    calls = [node for each in formulas for node in nodes_of(each) if isinstance(node, Apply)]
    waves = [c for c in calls if c.function.name in ("sin", "cos") and 0 in inputs_of(c)]
    divisors = [compute(c.arguments[1], X) for c in calls if c.function.name == "div"]
    return len(waves) + sum((each == 0).any() for each in divisors)


def test_no_division_by_zeros_and_no_wave_of_two_values_unless_the_whole_set_is_asked_for():
    X = rows(male=(0, 1), visits=(0, 3), x=(1, 5)).round({"male": 0, "visits": 0})
    tempting = X["x"] / X["visits"].replace(0, 1)
    assert not protected_parts(fit(X, tempting), X)
    wavy, X.loc[0, "male"] = np.sin(2 * X["x"] + X["male"]), np.nan
    assert not protected_parts(fit(X, wavy), X.fillna(0))
    X = X.fillna(0)
    assert protected_parts(fit(X, tempting, functions=HYBRID), X)


def test_a_users_own_fitness_is_not_undone_by_least_squares():
    class Absolute(ep.FormulaFitness):
        def cost(self, outputs, y, weights):
            return np.abs(outputs - y).mean(axis=1)

    X = rows(x=(1, 5))
    y = 2 * X["x"] + 100 * (np.arange(len(X)) % 10 == 0)
    model = fit(X, y, plugins=[Absolute()], max_length=7)
    assert model.predict(X) == pytest.approx(2 * X["x"], abs=0.2)
    assert len(model.front_) == 1


def test_a_sample_of_a_long_table_keeps_each_columns_extremes_and_zeros():
    X = np.random.default_rng(0).uniform(-1, 1, (200_000, 2))
    X[1234, 1] = 0
    kept = X[rows_to_fit(X, np.ones(len(X)))[0]]
    assert len(kept) < 11_000
    assert 0 in kept[:, 1]
    assert np.ptp(kept, axis=0).tolist() == np.ptp(X, axis=0).tolist()


def test_no_equation_of_the_front_memorises_an_outlier():
    X = rows(200, a=(1, 5), b=(1, 5)).round(2)
    y = 2 * X["a"] + np.random.default_rng(1).normal(0, 0.3, len(X))
    y[7] = 80
    model = fit(X, y, 30_000)
    assert all(model.pick(n).predict(X)[7] < 20 for n in model.front_["n_nodes"])
    fresh = rows(seed=3, a=(1, 5), b=(1, 5))
    assert model.score(fresh, 2 * fresh["a"]) > 0.7


def test_a_few_noisy_rows_are_not_taken_for_an_exact_law():
    X = rows(12, a=(1, 5), b=(1, 5)).round(2)
    model = fit(X, (2 * X["a"] + np.random.default_rng(5).normal(0, 1, 12)).round(1), 80_000)
    fresh = rows(seed=3, a=(1, 5), b=(1, 5))
    assert model.stop_reason_ == "evaluations"
    assert model.score(fresh, 2 * fresh["a"]) > 0.7


def test_a_long_table_is_judged_on_all_its_rows_and_their_weights():
    X = rows(30_000, a=(1, 5), b=(1, 5))
    y, weights = 2 * X["a"] * X["b"], np.ones(len(X))
    y[:20], weights[:20] = y[:20] + 10, 1e5
    model = SelfConfiguringRegressor(max_evaluations=1500, random_state=0).fit(X, y, weights)
    (reported,) = model.front_.query("chosen")["training_r2"]
    assert model.score(X, y, weights) == pytest.approx(reported, abs=1e-3)
    assert reported > 0.9


def test_a_patients_rows_count_as_far_as_their_errors_differ():
    X, rng = rows(400, a=(1, 5), b=(1, 5)), np.random.default_rng(1)
    model = SelfConfiguringRegressor(max_evaluations=5000, random_state=0)
    model.fit(X, 2 * X["a"] + X["b"] + rng.normal(0, 3, 400), groups=np.arange(400) % 20)
    assert sorted(model.used_columns_) == ["a", "b"]


def test_only_the_exact_equation_of_a_front_extrapolates():
    X = rows(a=(1, 5), b=(1, 5))
    model = fit(X, X["a"] * X["b"] + 3 * X["a"] ** 2, None)
    edge, beyond = (pd.DataFrame({"a": [a], "b": [3.0]}) for a in (5.0, 7.0))
    shorter = model.pick(model.front_["n_nodes"].iloc[-2])
    assert shorter.predict(beyond) == shorter.predict(edge)
    assert shorter.pick(model.n_nodes_).predict(beyond) == pytest.approx([168])
