import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import evomed_plugins as ep
from evomed import EvomedError
from evomed_learn import SelfConfiguringClassifier, SelfConfiguringRegressor
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.symbolic.search import Scaling, simplified
from evomed_learn.methods.symbolic.self_configuring_search import SelfConfiguringSearch
from evomed_learn.model_selection.budget import Budget
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.notices import DataNotice
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.continuous import Continuous
from evomed_plugins.expressions.expression import compute
from learn.contract import ODD_NAMES, ClassifierContract, FormulaContract, RegressorContract

BUDGET = {"population_size": 300, "max_evaluations": 4500, "random_state": 0}


def classifier(**settings):
    return SelfConfiguringClassifier(**BUDGET | settings)


def regressor(**settings):
    return SelfConfiguringRegressor(**BUDGET | settings)


class TestClassifier(ClassifierContract, FormulaContract):
    make = staticmethod(classifier)
    check_settings = {"max_evaluations": 1800}  # noqa: RUF012


class TestRegressor(RegressorContract, FormulaContract):
    make = staticmethod(regressor)
    check_settings = {"max_evaluations": 1800}  # noqa: RUF012


def table(rows=200, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-2, 2, (rows, 5)), columns=ODD_NAMES)


def unprepared(X, y, n_classes=0):
    return Dataset(
        X,
        y,
        np.ones(len(y)),
        np.arange(len(y)),
        Classes.of(n_classes) if n_classes else Continuous(),
    )


def test_a_law_comes_back_simplified_in_the_users_names():
    X = table()
    model = regressor(functions=["add", "sub", "mul"]).fit(X, 3 * X["N"] * X["HbA1c %"] + 7)
    assert model.formula_ == "3*N * `HbA1c %` + 7"
    assert model.n_nodes_ == 5


@pytest.mark.parametrize(
    ("factor", "offset"), [(1, 0), (1e-12, 0), (1e15, 0), (1, 1e6), (1e-3, -40)]
)
def test_units_do_not_matter_and_the_printed_formula_is_the_model(factor, offset):
    def signal(X):
        return factor * (X["N"] * X["E"] + X["lambda"]) + offset

    def in_units(X):
        return X * [1e-6, 1e5, 1, 1, 1] + [0, 0, 2020, 0, 0]

    X, fresh = table(), table(seed=1)
    model = regressor(max_evaluations=15_000, max_length=15).fit(in_units(X), signal(X))
    assert model.score(in_units(fresh), signal(fresh)) > 0.99
    printed = compute(ep.parse_formula(model.formula_, ODD_NAMES), in_units(fresh).to_numpy())
    np.testing.assert_array_equal(printed, model.predict(in_units(fresh)))
    assert model.n_nodes_ <= 15


def test_a_constant_target_gives_that_constant_and_says_so():
    with pytest.warns(DataNotice, match="constant"):
        assert regressor().fit(table(), np.full(200, 2.5)).formula_ == "2.5"


@pytest.mark.parametrize(("positive", "sign"), [("disease", 1), ("healthy", -1)])
def test_high_scores_stand_for_the_positive_label(positive, sign):
    X = table()
    model = classifier(pos_label=positive).fit(X, np.where(X["E"] > 0, "disease", "healthy"))
    assert sign * np.corrcoef(model.formula_values(X)[:, 0], X["E"])[0, 1] > 0.7


@pytest.mark.parametrize(
    ("plugin", "replaced"),
    [(ep.OffspringSelection(), "survival"), (ep.Tournament(), "selection"), (ep.Ring(2), None)],
)
def test_a_plugin_replaces_one_role_and_the_others_still_adapt(plugin, replaced):
    X = table()
    model = regressor(plugins=[plugin]).fit(X, X["N"] * X["E"] + np.sin(X["lambda"]))
    kinds = {name.partition(": ")[0] for name in model.logbook_[1] if ": " in name}
    assert kinds == {"selection", "crossover", "mutation"} - {replaced}


def test_models_share_a_search_and_classes_share_a_model():
    X, y = load_iris(return_X_y=True)
    search = FitContext(100, Budget(6000))
    model = SelfConfiguringSearch().evolve(unprepared(X, y, 3), search, name="first", share=0.5)
    spent = pd.DataFrame(search.logbook).groupby("stage")["evals"].sum().to_dict()
    assert spent == pytest.approx({f"first class {k}": 1000 for k in (1, 2, 3)}, abs=1)
    assert (model.decide(X) == y).mean() > 0.85


def test_a_simplification_that_changes_the_values_is_not_used():
    X = np.array([[0.25], [0.5], [1.0]])
    absorbed = ep.parse_formula("(x + 1e20) - 1e20", "x")
    assert compute(simplified(absorbed, unprepared(X, X[:, 0])), X).tolist() == [0, 0, 0]


def test_gentle_scaling():
    unit = np.array([[-1.0], [1.0]])
    scaling = Scaling.gentle(unit * [2, 800, 0.01, 0] + [1, 0, 7.4012, 5])
    assert scaling.factors.tolist() == pytest.approx([1, 1e-3, 100, 1])
    assert scaling.offsets.tolist() == [0, 0, 7.401, 5]


def test_too_short_a_formula_is_refused():
    with pytest.raises(EvomedError, match="max_length must be a whole number of at least 5"):
        regressor(max_length=4).fit(table(), np.arange(200.0))
