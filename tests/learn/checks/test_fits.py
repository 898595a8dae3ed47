"""A fit in Python is as safe as one from the shell, and counts patients as it should."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from evomed import EvomedError
from evomed_learn import FormulaClassifier, FormulaSurvival, GeneticSVC, evaluate
from evomed_learn.notices import DataNotice
from evomed_learn.preprocessing.counts import are_counts
from evomed_learn.preprocessing.schema import Schema
from learn.outcomes.cohorts import cohort, follow_up

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")

X, SCORE = cohort(300)
Y = follow_up(SCORE)
TIMED, DIED, ROWS = X.assign(days=Y["days"]), Y["died"].to_numpy(), np.arange(300)
QUICK = {"interactions": False, "random_state": 0}


def test_a_follow_up_time_stops_a_fit_until_it_is_kept():
    for model, y in (FormulaClassifier(**QUICK), DIED), (FormulaSurvival(**QUICK), Y):
        with pytest.raises(EvomedError, match=r"'days' looks like a follow-up time.*keep="):
            model.fit(TIMED, y)
        assert "days" in model.set_params(keep=["days"]).fit(TIMED, y).used_columns_


def test_it_stops_an_evaluation_of_any_estimator_and_the_folds_do_not_ask_again():
    numbers, design = TIMED.drop(columns="smoker"), {"folds": 2, "repeats": 1, "refit": False}
    with pytest.raises(EvomedError, match="'days' looks like a follow-up time"):
        evaluate(LogisticRegression(), numbers, DIED)
    found = evaluate(FormulaClassifier(**QUICK), numbers, DIED, keep=["days"], **design)
    assert found.chosen["days"] == 2


def test_row_numbers_stop_a_fit_or_an_evaluation_until_they_are_kept():
    table, model = X.assign(entry=ROWS), FormulaClassifier(**QUICK)
    for run in model.fit, lambda X, y: evaluate(LogisticRegression(), X, y):
        with pytest.raises(EvomedError, match=r"'entry' looks like row numbers.*keep="):
            run(table, ROWS > 200)
    assert "entry" in model.set_params(keep=["entry"]).fit(table, ROWS > 200).used_columns_


def test_leakage_is_pointed_out():
    with pytest.warns(DataNotice, match="'autopsy' shows target leakage"):
        FormulaClassifier(**QUICK).fit(X.assign(autopsy=DIED), DIED)


def test_a_repeated_id_groups_the_rows():
    who = np.where(ROWS < 290, ROWS // 5, ROWS)
    table = X.assign(lesion_id=ROWS // 2, patient_id=np.where(ROWS < 290, who, np.nan))
    with pytest.warns(DataNotice, match="same 'patient_id' as one patient"):
        model = FormulaClassifier(**QUICK).fit(table, DIED)
    assert model.cohort_.patients == 58 + 10
    assert model.describe() == FormulaClassifier(**QUICK).fit(table, DIED, groups=who).describe()


@pytest.mark.parametrize("hospitals", [2, 4, 5, 9, 15])
def test_a_few_hospitals_are_not_a_few_patients(hospitals):
    groups = ROWS % hospitals
    ward = np.where(ROWS // hospitals % 2, "east", "west").astype(object)
    ward[groups == 0] = np.where(ROWS[groups == 0] < 120, "of one group", ward[groups == 0])
    ward[-4:] = "of four rows"
    table = pd.DataFrame({"ward": ward, "x": np.where(ROWS == 7, 1e6, ROWS % 10 / 10)})
    ward, x = Schema.learn(table, groups=groups).columns
    assert ward.categories == ("east", "west")
    assert (x.low, x.high) == (0, 0.9)


def test_an_svm_of_three_hospitals_has_centres_to_predict_with():
    model = GeneticSVC(population_size=6, max_evaluations=12, random_state=0)
    assert model.fit(X, SCORE > 0, groups=ROWS % 3).score(X, SCORE > 0) > 0.85


def test_class_weights_are_no_counts():
    classes = np.array([0, 0, 1, 1])
    assert are_counts(np.array([1.0, 1, 9, 8]), classes)
    assert not are_counts(np.array([1.0, 1, 9, 9]), classes)
    assert not are_counts(np.array([1.0, 1, 9, 8.5]), classes)
    weights, model = 1 + 8 * DIED, FormulaClassifier(**QUICK)
    assert model.fit(X, DIED, weights).describe() == model.fit(X, DIED, weights / 16).describe()


@pytest.mark.parametrize(
    "weights", [1 + 8 * DIED[:40], 1 + 8 * DIED, 1000 + ROWS], ids=["small", "class", "survey"]
)
def test_no_weight_makes_five_patients_of_one(weights):
    table, case = X[: len(weights)].copy(), DIED.argmax()
    table.loc[case, ["smoker", "age"]] = "PRIVATE", 117
    schema = FormulaClassifier(**QUICK).fit(table, DIED[: len(table)], weights).schema_
    _, age, smoker, _ = schema.columns
    assert smoker.categories == ("no", "yes")
    assert age.high <= 90
