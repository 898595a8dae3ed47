"""The effects, the cohort's table and the summary's words."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from evomed import EvomedError
from evomed_learn import FormulaClassifier, evaluate, load, save
from evomed_learn.models.calibration import Calibration
from learn.export.models import model_of

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
ONCE = {"folds": 2, "repeats": 1}


def cohort(rows=1000, seed=0, older=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(60 + older, 11, rows).round(),
            "creatinine": rng.lognormal(0, 0.4, rows),
            "smoker": (rng.random(rows) < 0.3) * 1,
            "ward": rng.choice(["east", "north", "west"], rows, p=[0.2, 0.5, 0.3]),
        }
    )
    score = 0.06 * X["age"] + X["creatinine"] + X["smoker"] + (X["ward"] == "west") - 6
    return X, pd.Series((rng.random(rows) < expit(score)) * 1, name="ill")


def test_unpenalised_odds_ratios_and_their_intervals_are_statsmodels():
    X, y = cohort()
    encode = make_column_transformer(
        (OneHotEncoder(drop="first"), ["ward"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10))
    found = evaluate(model, X, y, **ONCE)
    effects, formula = (
        found.effects(),
        "ill ~ age + creatinine + smoker + C(ward, Treatment('north'))",
    )
    steps = ["55 to 65", "0.75 to 1.25", "1 against 0", "east against north", "west against north"]
    assert list(effects["step"]) == steps
    fitted = smf.logit(formula, X.assign(ill=y)).fit(disp=0)
    slopes, errors = (
        each.iloc[[3, 4, 5, 1, 2]] * [10, 0.5, 1, 1, 1] for each in (fitted.params, fitted.bse)
    )
    np.testing.assert_allclose(effects["odds_ratio"], np.exp(slopes), rtol=1e-6)
    reach = np.log(effects["odds_ratio_high"] / effects["odds_ratio"])
    np.testing.assert_allclose(reach, 1.96 * errors, rtol=0.3)
    stability = found.tables()["stability"]
    assert stability["risk"].iloc[0] == pytest.approx(y.mean(), abs=1e-6)
    assert (stability["risk_low"] < stability["risk"]).all()
    assert 0.015 < stability["change"].iloc[0] < 0.04


def test_the_formulas_effects_selection_and_json():
    X, y = cohort(600)
    X["noise"] = np.random.default_rng(1).normal(size=600)
    found = evaluate(FormulaClassifier(max_evaluations=400), X, y, refits=6, **ONCE)
    age = found.effects().loc["age"]
    before, after = (found.model.predict_proba(X[:1].assign(age=age[k]))[0] for k in ("from", "to"))
    assert age["odds_ratio"] == pytest.approx(after[1] / after[0] * before[0] / before[1])
    assert (
        1
        < age["odds_ratio_low"]
        < np.exp(0.06 * (age["to"] - age["from"]))
        < age["odds_ratio_high"]
    )
    tables, plain = found.tables(), json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert list(tables["selection"].loc["age", ["folds", "halves"]]) == [1, 1]
    assert plain["tables"].keys() == tables.keys()
    for name, records in plain["tables"].items():
        pd.testing.assert_frame_equal(pd.DataFrame(records).set_index("name"), tables[name])
    assert "6 random halves" in plain["methods"]
    with pytest.raises(EvomedError, match="refit=True"):
        evaluate(FormulaClassifier(max_evaluations=400), X, y, refit=False, **ONCE).effects()


def test_a_column_that_counts_only_by_being_measured_has_just_that_effect():
    X, y = cohort(600)
    rng = np.random.default_rng(1)
    X["lactate"] = np.where(rng.random(600) < 0.3 + 0.4 * y, rng.normal(5, 1, 600), np.nan)
    model = FormulaClassifier(interactions=False, max_terms=3)
    row = evaluate(model, X, y, refits=0, **ONCE).effects().loc[["lactate"]]
    assert list(row["to"]) == ["missing"]
    assert row["odds_ratio"].item() == pytest.approx(0.3**2 / 0.7**2, abs=0.08)


def test_the_cohort_by_outcome_and_beside_the_development_cohort(tmp_path):
    X, y = cohort(600)
    X.loc[:59, "creatinine"] = np.nan
    X["remark"] = np.array(["PRIVATE a", "PRIVATE b", "PRIVATE c"])[np.arange(600) % 3]
    model = FormulaClassifier(max_evaluations=400, max_terms=4, random_state=0)
    found = evaluate(model, X, y, refits=0, **ONCE)
    table = found.tables()["cohort"]
    assert list(table.loc["Patients", ["all", "outcome_1"]]) == [600, y.sum()]
    ages = table.loc["age", ["outcome_1_low", "outcome_1", "outcome_1_high"]]
    assert list(ages) == list(X["age"][y == 1].quantile([0.25, 0.5, 0.75]))
    assert table.loc["smoker: 1", "outcome_0"] == pytest.approx(X["smoker"][y == 0].mean())
    assert table.loc["creatinine: missing", "all"] == pytest.approx(0.1)
    assert "PRIVATE" not in json.dumps(found.to_dict())
    sizes = found.tables()["sample_size"]["value"]
    assert sizes["Events for each candidate parameter"] == y.sum() / 7

    save(found.model, tmp_path / "model.json")
    later, outcome = cohort(300, 1, older=8)
    outside = evaluate(
        load(tmp_path / "model.json"), later.assign(remark=None), outcome, external=True
    )
    table = outside.tables()["cohort"][["development", "all"]]
    assert list(table.loc["age"]) == [X["age"].median(), later["age"].median()]
    assert list(table.loc["ill: 1"]) == pytest.approx([y.mean(), outcome.mean()])
    assert "sample_size" not in outside.tables()
    assert "repeated in each fold" not in outside.methods()


@pytest.mark.parametrize(
    ("slope", "shift", "verdict"),
    [
        (1, 0, "no clear miscalibration"),
        (1, 0.8, "the risks are too high, with"),
        (1, -0.8, "the risks are too low, with"),
        (2, 0.4, "the risks are too extreme."),
        (0.5, -0.35, "the risks are too close to the average."),
    ],
)
def test_a_real_miscalibration_is_named(slope, shift, verdict):
    X, y = cohort(2000)
    line = Calibration(((0.0,), (float(slope),)), (0.0, float(shift)))
    model = model_of(
        X, "0.06*age + creatinine + smoker + `ward = west` - 6", classes=(0, 1), calibration=line
    )
    discrimination, calibration, *_ = evaluate(model, X, y, external=True).summary()
    assert discrimination.startswith("Discrimination: the AUC is 0.7")
    assert calibration.startswith(f"Calibration: {verdict}")


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline], ids=["alone", "pipeline"])
def test_external_validation_leaves_out_the_rows_that_predict_gives_no_score(wrap):
    model = wrap(model_of(cohort(300)[0], "0.06*age + smoker - 4", classes=(0, 1)))
    X, y = cohort(200, seed=1)
    X.loc[:11, "smoker"], X.loc[12, "age"], X.loc[13, ["age", "smoker"]] = 2, 600, np.nan

    def validated(rows):
        given = dict.fromkeys(["subgroups", "sites"], X["ward"][rows])
        given |= {"groups": X.index[rows] // 2, "compare_columns": {"old": X["creatinine"][rows]}}
        return evaluate(model, X[rows], y[rows], external=True, **given)

    found, of_the_rest = validated(slice(None)), validated(slice(14, None))
    for key, table in of_the_rest.tables().items():
        pd.testing.assert_frame_equal(found.tables()[key], table)
    assert list(found.predictions().index) == list(range(14, 200))
    assert [each.to_dict()["n_rows_left_out"] for each in (found, of_the_rest)] == [14, 0]
    assert "smoker is neither 0 nor 1 (data rows 1, 2, 3, 4, 5 and 7 more)" in found.notes[0]
    assert "186 rows of 93 patients" in found.rows_of()
    assert "without 14 that it gives no score" in found.rows_of()
    assert "We excluded 14 further records" in found.methods()
    ungrouped = evaluate(model, X, y, external=True).notes[0]
    assert f"14 rows, {y[:14].sum()} of them with the outcome" in ungrouped
    with pytest.raises(EvomedError, match="no row a score; in the first, smoker is neither"):
        evaluate(model, X[:5], y[:5], external=True)


def test_a_small_table_is_called_too_small():
    X, y = cohort(80)
    found = evaluate(LogisticRegression(), X[["age", "smoker"]], y, refit=False, **ONCE)
    assert "too uncertain to judge" in found.summary()[1]
    assert "80 patients are too few" in found.summary()[2]
