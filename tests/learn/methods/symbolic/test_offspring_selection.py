import math

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import evomed_learn
from evomed import EvomedError, hookimpl
from evomed_learn import OffspringSelectionClassifier
from evomed_learn.notices import DataNotice
from evomed_plugins import ElitistReplacement, RocAuc, Tournament, parse_formula
from evomed_plugins.expressions.expression import compute
from learn.contract import ODD_NAMES, ClassifierContract, FormulaContract, patients


def small(**settings):
    budget = {"population_size": 100, "max_evaluations": 15_000, "random_state": 0}
    return OffspringSelectionClassifier(**budget | settings)


class TestContract(ClassifierContract, FormulaContract):
    make = staticmethod(small)
    has_own_threshold = True
    check_settings = {"max_evaluations": 3000}  # noqa: RUF012

    def test_nested_cross_validation(self):
        # Its folds leave a dozen rows to validate on, and a choice on those is a toss-up.
        self.make = lambda: small(validation_fraction=0, functions=("add", "sub", "mul"))
        super().test_nested_cross_validation()


def two_classes(rows=200):
    X, risk = patients(rows)
    return X, np.where(risk > 0, "disease", "healthy")


def test_defaults_are_the_papers():
    settings = OffspringSelectionClassifier().get_params()
    paper = {"population_size": 1000, "mutation_rate": 0.1, "max_depth": 8, "max_pressure": 100}
    assert settings.items() >= (paper | {"success_ratio": 1, "comparison_factor": 1}).items()


@pytest.mark.parametrize("seed", range(3))
def test_the_printed_formula_is_the_model_in_the_users_units(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(200, 5)) * [1e-6, 1, 1e5, 3, 7] + 40, columns=ODD_NAMES)
    y = (X["N"] - 40) * 1e6 + (X["BMI (kg/m2)"] - 40) / 7 > 0
    model = small(random_state=seed, max_length=20).fit(X, y)
    values = compute(parse_formula(model.formula_, ODD_NAMES), model.schema_.encode(X))
    np.testing.assert_array_equal(values, model.formula_values(X)[:, 0])
    np.testing.assert_array_equal(values >= model.model_.thresholds[0], model.predict(X))
    assert model.score(X, y) > 0.7
    assert model.n_nodes_ <= 20


def test_high_scores_stand_for_the_positive_label():
    X, y = two_classes()
    for label in "disease", "healthy":
        scores = small(pos_label=label).fit(X, y).formula_values(X)[:, 0]
        assert np.median(scores[y == label]) > np.median(scores[y != label])


def test_three_classes_get_a_formula_each_unless_they_are_ordered():
    X, y = load_iris(return_X_y=True)
    names = np.array(["small", "medium", "large"])[y]
    each = small(max_evaluations=30_000).fit(X, names)
    assert len(each.formula_.splitlines()) == len(each.to_sympy()) == 3
    assert each.n_evaluations_ <= 30_000
    ordered = small(ordered_classes=["small", "medium", "large"]).fit(X, names)
    medians = [np.median(ordered.formula_values(X)[y == k]) for k in range(3)]
    assert medians == sorted(medians)
    assert len(ordered.formula_.splitlines()) == 1
    for model in each, ordered:
        module = {}
        exec(model.to_python(), module)  # noqa: S102
        rows = [dict(zip(["x0", "x1", "x2", "x3"], row, strict=True)) for row in X]
        assert [module["predict"](row) for row in rows] == model.predict(X).tolist()
        np.testing.assert_allclose(
            [module["predict_proba"](r) for r in rows], model.predict_proba(X)
        )
        assert model.score(X, names) > 0.85
    with pytest.raises(EvomedError, match="each of"):
        small(ordered_classes=["small", "large"]).fit(X, names)


def test_probabilities_are_calibrated_on_new_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 2))
    y = rng.random(len(X)) < 1 / (1 + np.exp(1 - 1.5 * X[:, 0]))
    risk = small().fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1]
    refit = LogisticRegression(C=1e6).fit(np.log(risk / (1 - risk))[:, None], y[4000:])
    assert refit.coef_.item() == pytest.approx(1, abs=0.2)
    assert risk.mean() == pytest.approx(y[4000:].mean(), abs=0.03)


def test_no_patient_is_on_both_sides_of_the_validation_split():
    seen = {}

    class Spy:
        @hookimpl
        def evomed_start(self, run):
            fitting = run.algorithm.owners["evaluate"]
            held = next(p.fitness for p in run.algorithm.plugins if hasattr(p, "share"))
            seen.update(fitting=set(fitting.X[:, 0]), held=set(held.X[:, 0]))

    patient = np.repeat(np.arange(60), 3) + 1001
    small(plugins=[Spy()], max_evaluations=200).fit(patient[:, None], patient % 2, groups=patient)
    assert (len(seen["fitting"]), len(seen["held"])) == (48, 12)
    assert not seen["fitting"] & seen["held"]


def test_weights_decide_between_rows_that_contradict():
    X, y = np.tile([[0.0], [1.0]], (40, 1)), np.tile([0, 1, 1, 0], 20)
    for weights, expected in ([9, 9, 1, 1], [0, 1]), ([1, 1, 9, 9], [1, 0]):
        model = small().fit(X, y, sample_weight=np.tile(weights, 20))
        assert model.predict([[0.0], [1.0]]).tolist() == expected


def test_a_constant_result_is_said():
    X, y = np.tile([[0.0], [1.0]], (40, 1)), np.tile([0, 0, 1, 1], 20)
    with pytest.warns(DataNotice, match="found nothing"):
        model = small(max_length=1, validation_fraction=0).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), 0.5, atol=0.01)


def test_plugins_replace_the_defaults_of_their_role():
    model = small(plugins=[Tournament(3), ElitistReplacement(), RocAuc()]).fit(*two_classes())
    assert "pressure" not in model.logbook_[-1]
    assert 0.9 < model.logbook_[-1]["best"] <= 1
    assert model.score(*two_classes()) > 0.8


def soft_step(x):
    return 100 / (1 + math.exp(-x / 10))


def test_a_users_function_is_used_but_never_saved_as_code(tmp_path):
    X, y = two_classes()
    model = small(functions=["add", "sub", soft_step]).fit(X, y)
    assert "soft_step(" in model.formula_
    assert model.score(X, y) > 0.9
    with pytest.raises(EvomedError, match="soft_step"):
        evomed_learn.save(model, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"functions": ["add", "sqr"]}, "'sqr'.*did you mean 'sqrt'"),
        ({"max_depth": 0}, "max_depth"),
        ({"population_size": "many"}, "population_size"),
        ({"validation_fraction": 1}, "validation_fraction"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"categorical": ["wards"]}, "did you mean 'ward'"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(EvomedError, match=message):
        small(**settings).fit(*two_classes())
