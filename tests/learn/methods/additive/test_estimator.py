import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score

import evomed_learn
import evomed_plugins as ep
from evomed import EvomedError
from evomed_learn import FormulaClassifier
from evomed_learn.notices import DataNotice
from evomed_plugins.expressions.expression import compute, inputs_of, nodes_of
from learn.contract import ODD_NAMES, ClassifierContract, FormulaContract, patients


def small(**settings):
    budget = {"population_size": 60, "max_generations": 2, "max_rounds": 2, "random_state": 0}
    return FormulaClassifier(**budget | settings)


class TestContract(ClassifierContract, FormulaContract):
    make = staticmethod(small)
    check_settings = {"max_evaluations": 30, "validation_fraction": 0.5}  # noqa: RUF012


def planted(rows, seed=0, noise=50):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2 + noise))).add_prefix("noise_")
    X = X.rename(columns={"noise_0": "left", "noise_1": "right"}).assign(
        urea=rng.lognormal(4, 0.5, rows),
        creatinine=rng.lognormal(0, 0.5, rows),
        age=rng.integers(20, 90, rows),
    )
    score = 0.03 * X.urea / X.creatinine + 2 * (X.age > 60) + 1.2 * X.left * X.right - 3
    return X, (rng.random(rows) < expit(score)).astype(int)


def rare_disease(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    return X, np.where(rng.random(rows) < expit(1.5 * X.a - X.b - 4), "disease", "healthy")


@pytest.fixture(scope="module")
def found():
    return FormulaClassifier(random_state=0).fit(*planted(2400))


def test_recovers_a_ratio_a_threshold_and_an_interaction_among_50_noise_columns(found):
    lines = found.formula_.splitlines()
    for pattern in (
        r"\*urea / creatinine$",
        r"if age [<>] (60|61|60\.\d) else 0",
        r"(left|right).* \* .*(left|right)",
    ):
        assert sum(bool(re.search(pattern, line)) for line in lines) == 1, found.formula_
    assert len(lines) - 1 == found.n_terms_ <= 5


def test_terms_are_small_and_have_few_digits(found):
    for candidate in found.model_.front:
        for term in (each.unsigned for each in candidate.sums[0].terms):
            assert len(inputs_of(term)) <= 3
            assert len(list(nodes_of(term))) <= 14
    digits = re.findall(r"[1-9]\d*", found.formula_.partition("\n")[2].replace(".", ""))
    assert max(map(len, digits)) <= 4


def test_probabilities_are_calibrated_on_new_rows(found):
    X, y = planted(10_000, seed=1)
    line = LogisticRegression(C=1e6).fit(found.formula_values(X), y)
    assert line.coef_.item() == pytest.approx(1, abs=0.12)
    assert found.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.025)


def test_the_printed_formula_is_the_model_in_the_users_units():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 5)) * [1e-6, 1, 1e5, 3, 7] + 40, columns=ODD_NAMES)
    y = rng.random(400) < expit((X["N"] - 40) * 2e6 + 3 * (X["lambda"] > 5e4) - 1)
    model = small(max_generations=6).fit(X, y)
    printed = compute(ep.parse_formula(model.formula_, ODD_NAMES), model.schema_.encode(X))
    np.testing.assert_allclose(expit(printed), model.predict_proba(X)[:, 1], rtol=1e-12)
    assert roc_auc_score(y, printed) > 0.85
    assert expit(printed).mean() == pytest.approx(y.mean(), abs=1e-3)


@pytest.mark.parametrize(("rows", "columns"), [(100, 130), (300, 10), (1000, 30)])
def test_noise_gives_the_base_rate_and_says_so(rows, columns):
    rng = np.random.default_rng(rows)
    X, y = rng.normal(size=(rows, columns)), rng.random(rows) < 0.3
    with pytest.warns(DataNotice, match="found nothing"):
        model = FormulaClassifier(random_state=0, sensitivity=0.9).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], y.mean(), atol=1e-3)
    assert model.n_terms_ == 0
    assert model.predict(X).all()
    assert "base rate" in model.describe()
    assert "Out-of-fold specificity 0.000 (95% CI 0.000 to 0." in model.describe()


def test_repeated_visits_are_no_evidence_and_do_not_flatter_the_folds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 25)).repeat(6, axis=0), (rng.random(60) < 0.5).repeat(6)
    X += rng.normal(0, 0.01, X.shape)
    assert small().fit(X, y).model_.validation.loss < 0.55
    with pytest.warns(DataNotice, match="found nothing"):
        model = small().fit(X, y, groups=np.arange(360) // 6)
    assert model.front_["validation_loss"].min() > 0.62


def test_the_threshold_gives_the_sensitivity_asked_for_on_new_patients():
    X, y = rare_disease(4000, 0)
    plain = small(pos_label="disease").fit(X, y)
    keen = small(pos_label="disease", sensitivity=0.9).fit(X, y)
    new_X, new_y = rare_disease(30_000, 1)
    np.testing.assert_array_equal(plain.predict_proba(new_X), keen.predict_proba(new_X))
    assert plain.threshold_ == 0.5
    assert keen.threshold_ < 0.1
    for model in plain, keen:
        predicted, risk = model.predict(new_X), model.predict_proba(new_X)[:, 0]
        np.testing.assert_array_equal(predicted == "disease", risk >= model.threshold_)
        real = dict(
            zip(
                ("sensitivity", "specificity"),
                recall_score(new_y, predicted, average=None),
                strict=True,
            )
        )
        said = re.findall(r"(\w+) \S+ \(95% CI (\S+) to (\S+)\)", model.describe())
        assert all(float(low) < real[name] < float(high) for name, low, high in said)
        # The rows that set the threshold could only echo its target.
        assert [name for name, *_ in said] == list(real)[model is keen :]
    assert 0.85 < real["sensitivity"] < 0.95
    assert keen.front_["sensitivity"].isna().all()


def test_the_formula_is_for_the_positive_label_or_else_the_rarer_class():
    X, y = rare_disease(600, 0)
    for label, column in ("disease", 0), ("healthy", 1), (None, 0):
        model = small(pos_label=label).fit(X, y)
        risk = expit(model.formula_values(X)[:, 0])
        np.testing.assert_allclose(risk, model.predict_proba(X)[:, column])
        assert ("No positive label" in model.describe()) == (label is None)


def test_weights_that_are_no_counts_move_the_risk_but_their_scale_does_not():
    X, y = rare_disease(1000, 0)
    weights = np.where(y == "disease", 2.0, 0.5)
    risk = small().fit(X, y, weights).predict_proba(X)[:, 0]
    expected = np.average(y == "disease", weights=weights)
    assert np.average(risk, weights=weights) == pytest.approx(expected, abs=1e-3)
    np.testing.assert_array_equal(small().fit(X, y, weights / 1024).predict_proba(X)[:, 0], risk)


def test_the_front_can_be_listed_picked_from_and_saved(found, tmp_path):
    X, _ = planted(50, seed=2)
    front, formula = found.front_, found.formula_
    assert front["n_terms"].tolist()[:4] == [0, 1, 2, 3]
    assert front["validation_loss"][~front["chosen"]].is_monotonic_decreasing
    assert front["n_terms"][front["chosen"]].tolist() == [found.n_terms_]
    evomed_learn.save(found.pick(2), tmp_path / "two.json")
    two = evomed_learn.load(tmp_path / "two.json")
    assert two.n_terms_ == 2
    assert f"sensitivity {front['sensitivity'][2]:.3f}" in two.describe()
    np.testing.assert_array_equal(two.pick(found.n_terms_).predict_proba(X), found.predict_proba(X))
    assert found.formula_ == formula
    with pytest.raises(EvomedError, match="no model of 500 terms; choose from 0, 1, 2, 3"):
        found.pick(500)


def test_max_terms_keeps_the_strongest():
    model = small(max_terms=1).fit(*rare_disease(1500, 0))
    assert model.used_columns_ == ["a"]
    assert model.n_terms_ == 1


def test_max_terms_keeps_the_strongest_when_time_is_up():
    X = np.random.default_rng(0).normal(size=(400, 4))
    model = small(max_terms=1, max_time=0).fit(
        pd.DataFrame(X, columns=list("abcd")), X @ [1, 3, 1, 1] > 0
    )
    assert model.used_columns_ == ["b"]


@pytest.mark.parametrize("relative", [False, True])
def test_contributions_add_up_to_the_score(found, relative):
    X = planted(20, seed=2)[0].rename(index=lambda row: f"patient {row}")
    table = found.contributions(X, relative=relative)
    np.testing.assert_allclose(table.sum(axis=1), found.formula_values(X)[:, 0], atol=1e-12)
    assert table.columns[1:].tolist() == found.formula_.splitlines()[1:]
    assert table.index.equals(X.index)
    (ratio,) = (name for name in table if "urea" in name)
    expected = float(ratio[2:].partition("*")[0]) * X.urea / X.creatinine
    assert np.ptp(table[ratio] - expected) < 1e-12
    assert np.allclose(table[ratio], expected) != relative


def test_each_term_has_a_plot_of_its_shape(found):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = found.plot_terms()
    figure.canvas.draw()
    assert len(figure.axes) == found.n_terms_
    (axis,) = (axis for axis in figure.axes if axis.get_xlabel() == "age")
    ages, added = axis.lines[0].get_data()
    assert added[ages > 62].min() - added[ages < 59].max() == pytest.approx(2, abs=0.4)
    pyplot.close(figure)


def test_three_classes_get_a_sum_each_under_one_softmax():
    X, numbers = load_iris(return_X_y=True, as_frame=True)
    y = np.array(["setosa", "versicolor", "virginica"])[numbers]
    model = small().fit(X, y)
    sums = re.split(r"score\[\w+\] = ", model.formula_)[1:]
    held = model.schema_.encode(X)
    scores = np.column_stack([compute(ep.parse_formula(s, list(X)), held) for s in sums])
    np.testing.assert_allclose(softmax(scores, axis=1), model.predict_proba(X))
    np.testing.assert_allclose(model.contributions(X)["virginica"].sum(axis=1), scores[:, 2])
    assert model.score(X, y) > 0.94
    assert re.search(r"  setosa: 1.000 .*and 1.000", model.describe())
    with pytest.raises(EvomedError, match="two classes, not 3"):
        small(sensitivity=0.9, pos_label="setosa").fit(X, y)


def test_many_rows_are_sampled_for_the_search_and_fewer_folds_suffice():
    X, y = planted(30_000, noise=2)
    model = small(population_size=150, max_generations=5).fit(X, y)
    assert model.model_.validation.rows == pytest.approx(6000, abs=2)
    assert "urea / creatinine" in model.formula_


def test_a_very_wide_table_finds_its_few_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 1000))
    model = small().fit(X, X[:, 700] - X[:, 900] > 0)
    assert model.used_columns_ == ["x700", "x900"]


def test_one_wild_value_does_not_hide_a_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    y = X[:, 0] + 0.3 * rng.normal(size=120) > 0
    X[0, 0] = 1e9
    assert small().fit(X, y).score(X, y) > 0.85
    X[:, 0] *= 1e200
    with pytest.raises(EvomedError, match="'x0' has numbers beyond"):
        small().fit(X, y)


def test_functions_limit_the_terms_and_may_be_the_users_own():
    def bell(x):
        return np.exp(-x * x)

    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = rng.random(500) < expit(5 * bell(X[:, 0]) - 3 + X[:, 1])
    assert "bell(" in small(functions=[bell]).fit(X, y).formula_
    assert "(" not in small(functions=[]).fit(X, y).formula_


def test_without_folds_no_figures_are_claimed():
    model = small(validation_fraction=0).fit(*rare_disease(1000, 0))
    assert {"a", "b"} <= set(model.used_columns_)
    assert "are not known" in model.describe()
    assert set(model.logbook_.select("stage")) <= {"all rows, round 1", "all rows, round 2"}


def test_plugins_replace_parts_of_the_search_and_the_budget_holds():
    X, risk = patients()
    plugins = [ep.ElitistReplacement(), ep.Ring(2), ep.LogLoss()]
    model = small(plugins=plugins, max_evaluations=500).fit(X, risk > 0)
    assert "pressure" not in model.logbook_[-1]
    assert model.n_evaluations_ <= 500
    assert model.score(X, risk > 0) > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensitivity": 0.9}, "positive label"),
        ({"sensitivity": 90, "pos_label": "disease"}, "sensitivity must be a number from"),
        ({"sensitivity": 0.9, "pos_label": "disease", "validation_fraction": 0}, "held-out rows"),
        ({"max_terms": 0}, "max_terms must be"),
        ({"validation_fraction": 0.9}, "validation_fraction"),
        ({"functions": ["lg"]}, "did you mean 'log'"),
        ({"plugins": [ep.Trees(ep.primitive_set(4))]}, "makes its own trees"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(EvomedError, match=message):
        small(**settings).fit(*rare_disease(300, 0))


@pytest.mark.parametrize("validation_fraction", [0.2, 0])
@pytest.mark.parametrize("hospitals", [2, 4, 6])
def test_a_few_large_groups_hide_no_signal(hospitals, validation_fraction):
    X, risk = patients(300)
    model = small(validation_fraction=validation_fraction)
    assert "glucose" in model.fit(X, risk > 0, groups=np.arange(300) % hospitals).used_columns_


@pytest.mark.parametrize("seed", range(3))
def test_many_visits_of_a_few_patients_are_no_evidence(seed):
    rng, patient = np.random.default_rng(seed), np.arange(300) % 10
    X = rng.normal(size=(10, 8))[patient] + rng.normal(0, 0.1, (300, 8))
    with pytest.warns(DataNotice, match="found nothing"):
        small().fit(X, patient % 2, groups=patient)
