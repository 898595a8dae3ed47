"""What a clinician relies on: shapes, levels, missing values, constraints and counts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import evomed_learn
from evomed import EvomedError, hookimpl
from evomed_learn import FormulaClassifier
from evomed_learn.notices import DataNotice
from learn.export.models import assert_exports_agree

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")


def quick(**settings):
    usual = {"validation_fraction": 0, "population_size": 100, "random_state": 0, "pos_label": True}
    return FormulaClassifier(**usual | settings)


def cohort(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "nodes": rng.negative_binomial(0.9, 0.15, rows),
            "crp": rng.lognormal(2, 1, rows).round(1) + 0.1,
            "sodium": rng.normal(140, 4, rows).round(),
            "age": rng.normal(60, 12, rows).round(),
            "ward": rng.choice(["north", "south", "east"], rows, p=[0.2, 0.5, 0.3]),
            "noise": rng.normal(size=rows),
        }
    )
    score = 3 * X.nodes / (X.nodes + 3) + 0.6 * np.log(X.crp) + 0.04 * (X.sodium - 140) ** 2
    score += 0.04 * (X.age - 60) + 1.2 * (X.ward == "north") - 4
    return X, rng.random(rows) < expit(score)


def along(model, X, column):
    """The log-odds of 30 patients, a column each, over the column's values."""
    places = np.unique(np.quantile(X[column], np.linspace(0, 1, 120)))
    rows = pd.concat([X[:30].assign(**{column: place}) for place in places])
    return model.formula_values(rows).reshape(len(places), -1)


@pytest.mark.parametrize("seed", range(3))
def test_saturating_effects_never_turn_back_and_a_true_u_is_found(seed):
    X, y = cohort(3000, seed)
    model = quick().fit(X, y)
    for column in "nodes", "crp", "age":
        assert np.diff(along(model, X, column), axis=0).min() >= 0
    curve = along(model, X, "sodium")[:, 0]
    assert min(curve[0], curve[-1]) > curve.min() + 1.5
    assert model.shapes_["sodium"] in ("U", "V", "skewed U")
    assert " if " not in model.formula_
    assert model.n_terms_ <= 8


def test_values_are_held_to_the_range_that_is_stated():
    X, y = cohort(1000)
    model = quick().fit(X, y)
    (age,) = (column for column in model.schema_.columns if column.name == "age")
    assert f"age {age.low:g} to {age.high:g}" in model.describe()
    edge, beyond = (model.predict_proba(X[:3].assign(age=age.high + more)) for more in (0, 9))
    np.testing.assert_array_equal(edge, beyond)


@pytest.mark.parametrize(("reference", "printed"), [(None, "north"), ({"ward": "North"}, "south")])
def test_the_reference_level_has_no_term(reference, printed):
    model = quick(reference=reference).fit(*cohort(2000))
    absent = ({"north", "south"} - {printed}).pop()
    assert f"`ward = {printed}`" in model.formula_
    assert f"`ward = {absent}`" not in model.formula_
    assert absent in model.describe().partition("Reference for ward: ")[2].splitlines()[0]


def test_a_strong_column_of_hundreds_of_levels_is_merged_and_a_useless_one_left_out(tmp_path):
    rng = np.random.default_rng(0)
    codes, others = rng.integers(0, 500, (2, 9000))
    X = pd.DataFrame({"code": [f"c{n}" for n in codes], "other": [f"d{n}" for n in others]})
    y = rng.random(9000) < expit(rng.normal(0, 1.6, 500)[codes])
    model = quick().fit(X[:7000], y[:7000])
    assert (model.used_columns_, model.n_terms_) == (["code"], 4)
    risks = model.predict_proba(X[7000:])[:, 1]
    assert roc_auc_score(y[7000:], risks) > 0.78
    assert y[7000:][risks > 0.7].mean() == pytest.approx(risks[risks > 0.7].mean(), abs=0.05)
    assert "`code in group 1` is one of: c" in model.describe()
    evomed_learn.save(model, tmp_path / "m.json")
    loaded = evomed_learn.load(tmp_path / "m.json")
    np.testing.assert_array_equal(loaded.predict_proba(X[7000:])[:, 1], risks)


@pytest.mark.parametrize("column", ["nodes", "sodium", "ward"])
def test_a_missing_value_adds_the_columns_average_effect(column):
    X, y = cohort(2000)
    model, patient = quick().fit(X, y), X.iloc[[0] * len(X)]
    average = model.formula_values(patient.assign(**{column: X[column].to_numpy()})).mean()
    missing = model.formula_values(patient[:1].assign(**{column: np.nan}))
    assert missing.item() == pytest.approx(average, abs=0.005)
    assert model.check(patient[:1].assign(**{column: np.nan})).item().endswith("took the average")


def test_being_measured_is_one_term_and_the_column_is_named():
    X, y = cohort(2000)
    rng = np.random.default_rng(1)
    X["lactate"] = np.where(rng.random(2000) < 0.2 + 0.4 * y, rng.lognormal(0.5, 0.4, 2000), np.nan)
    model = quick().fit(X, y)
    (line,) = (line for line in model.formula_.splitlines() if "lactate" in line)
    assert line.endswith("*`lactate is missing`")
    assert float(line[2:].partition("*")[0]) == pytest.approx(logit(0.6) - logit(0.2), abs=0.3)
    assert f"Often missing in training: lactate {X.lactate.isna().mean():.0%}" in model.describe()


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(0, 99), st.lists(st.sampled_from([-1, 0, 1]), min_size=3, max_size=3))
def test_constraints_hold_for_every_patient_in_every_model_of_the_front(seed, signs):
    X, _ = cohort(600, seed)
    score = (X.age - 60) * X.noise / 6 + 0.04 * (X.sodium - 140) ** 2 + X.crp / X.age - 1
    y = np.random.default_rng(seed).random(600) < expit(score)
    monotonic = dict(zip(["age", "sodium", "crp"], signs, strict=True))
    model = quick(monotonic_cst=monotonic, force=["nodes", "crp", "ward"]).fit(X, y)
    for shorter in map(model.pick, model.front_["n_terms"]):
        assert {"nodes", "crp", "ward"} <= set(shorter.used_columns_)
        for column, sign in monotonic.items():
            assert (sign * np.diff(along(shorter, X, column), axis=0)).min() >= -1e-12


def test_a_forced_column_against_its_direction_is_said():
    with pytest.warns(DataNotice, match="against the direction set for 'age'"):
        model = quick(force="age", monotonic_cst={"age": -1}).fit(*(data := cohort(1000)))
    assert 0 < np.ptp(along(model, data[0], "age")[:, 0]) < 0.1


def test_yes_and_no_have_a_direction_whichever_is_commoner():
    X, y = cohort(1500)
    for share in 0.2, 0.8:
        harmful = np.random.default_rng(2).random(1500) < share + 0.3 * (y - 0.5)
        table = X.assign(smoker=np.where(harmful, "yes", "no"))
        for sign in 1, -1:
            model = quick(monotonic_cst={"smoker": sign}, interactions=False).fit(table, y)
            assert ("smoker" in model.used_columns_) == (sign == 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"force": ["agee"]}, "'agee'.*did you mean 'age'"),
        ({"force": ["same"]}, "'same', which is not used, as it never varies"),
        ({"force": ["age", "crp"], "max_terms": 1}, "more terms than max_terms"),
        ({"monotonic_cst": {"age": 2}}, "'age' must be 1, -1 or 0"),
        ({"monotonic_cst": {"age": 1, 3: -1}}, "two values for 'age'"),
        ({"monotonic_cst": {"ward": 1}}, "'ward' cannot be increasing"),
        ({"monotonic_cst": "age"}, "must be a dict"),
        ({"reference": {"ward": "nort"}}, "did you mean 'north'"),
        ({"reference": {"age": 60}}, "'age', which holds numbers"),
        ({"interactions": "no"}, "True or False"),
    ],
)
def test_contradictory_or_misspelt_constraints_are_named(settings, message):
    X, y = cohort(200)
    with pytest.raises(EvomedError, match=message):
        quick(**settings).fit(X.assign(same=1), y)


def test_whole_weights_are_counts():
    X, y = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": ["x", "y"] * 4}), np.arange(8) >= 4
    counts = np.array([900, 700, 500, 300, 100, 300, 500, 700])
    model = quick(validation_fraction=0.2)
    written_out = model.fit(X.loc[X.index.repeat(counts)], y.repeat(counts)).describe()
    assert model.fit(X, y, counts).describe() == written_out
    assert sorted(model.used_columns_) == ["a", "b"]


@pytest.mark.parametrize("named", [True, False])
def test_the_order_of_the_columns_does_not_matter(named):
    X, y = cohort(800)
    y |= (X.age > 70) & (X.noise > 0)
    tables = [X, X[X.columns[::-1]]] if named else [X.to_numpy(), X.to_numpy()[:, ::-1]]
    first, second = (quick().fit(table, y).predict_proba(table) for table in tables)
    np.testing.assert_array_equal(first, second)


def test_screening_many_columns_is_no_evidence():
    rng = np.random.default_rng(0)
    tables = [(rng.normal(size=(120, 1000)), rng.random(120) < 0.4) for _ in range(4)]
    assert [quick(interactions=False).fit(*each).n_terms_ for each in tables] == [0] * 4


class Veto:
    def __init__(self, refuses):
        self.refuses = refuses

    @hookimpl(wrapper=True)
    def evomed_evaluate(self, genes, algorithm):
        found, trees = (yield), algorithm.representation
        pairs = zip(trees.columns(genes), map(str, trees.decode_all(genes)), strict=True)
        refused = np.array([self.refuses(*pair) for pair in pairs])
        return found.replace(cost=np.where(refused[:, None], np.inf, found.cost))


def test_a_wrapper_can_veto_a_column_a_shape_or_an_interaction():
    X, y = cohort(1500)
    y |= (X.age > 60) & (X.noise > 0)
    free = quick().fit(X, y)
    assert "nodes" in free.used_columns_
    assert "interaction" in free.shapes_["noise"]
    assert "square" in free.formula_ or "abs" in free.formula_

    def refuses(columns, tree):
        return (
            "nodes" in columns or columns >= {"age", "noise"} or "square" in tree or "abs" in tree
        )

    model = quick(plugins=[Veto(refuses)]).fit(X, y)
    assert "crp" in model.used_columns_
    for line in model.formula_.splitlines():
        assert not refuses({name for name in X if name in line}, line)
    assert quick(plugins=[Veto(lambda *_: True)]).fit(X, y).n_terms_ == 0


def test_without_interactions_every_term_has_one_column():
    X, y = cohort(1000)
    model = quick(interactions=False).fit(X, y ^ ((X.age > 60) & (X.noise > 0)))
    assert all(sum(name in line for name in X) <= 1 for line in model.formula_.splitlines())


def test_no_term_rests_on_a_few_rows():
    X, y = cohort(500)
    unlikely = np.argsort(quick().fit(X, y).formula_values(X)[:, 0])[:4]
    y[unlikely], X.loc[unlikely, "noise"] = True, np.nan
    assert "is missing" not in quick().fit(X, y).formula_


def test_a_new_level_gets_the_average_effect_and_not_that_of_a_missing_value():
    X, y = cohort(1500)
    X["ward"] = X.ward.mask(np.random.default_rng(3).random(1500) < 0.1 + 0.5 * y)
    model = quick(interactions=False, pos_label=1).fit(X, y.astype(int))
    assert "`ward is missing`" in model.formula_
    known = X.ward.dropna()
    average = model.formula_values(X.iloc[[0] * len(known)].assign(ward=known.to_numpy())).mean()
    rows = X.iloc[[0, 0]].assign(ward=["west", None])
    new, missing = model.formula_values(rows)[:, 0]
    assert new == pytest.approx(average, abs=0.005)
    assert missing > new + 1
    assert_exports_agree(model, rows)


def test_a_rare_level_is_no_missing_value():
    X, y = cohort(1500)
    X["ward"] = X.ward.mask(np.random.default_rng(3).random(1500) < 0.1 + 0.5 * y)
    X.loc[:3, "ward"] = "annex"
    model = quick(interactions=False).fit(X, y.astype(int))
    assert "`ward is missing`" in model.formula_
    rows = X.iloc[[0, 0, 0]].assign(ward=["annex", "west", None])
    rare, new, missing = model.formula_values(rows)[:, 0]
    assert rare == new < missing - 1
    assert_exports_agree(model, rows)
