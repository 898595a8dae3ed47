import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evomed_learn
from evomed import EvomedError
from evomed_learn import FormulaClassifier
from evomed_learn.export.calculation import Calculation
from evomed_learn.export.python_module import python_module
from evomed_learn.export.text import describe
from evomed_learn.models.formula import Formula, FormulaModel
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins import parse_formula

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")


def model_of(text):
    return FormulaModel((Formula(parse_formula(text, ["x"])),))


@pytest.mark.parametrize(
    ("cell", "declared", "dtype"),
    [(99.9, "99,9", float), (-999, "-999,0", float), (9999, "9,999", float), (99.9, 99.9, "f4")],
)
def test_a_declared_blank_matches_however_it_is_spelt(cell, declared, dtype):
    table = pd.DataFrame({"x": np.array([1, 2, 6, cell], dtype)})
    schema = Schema.learn(table, missing_values={"x": declared})
    assert schema.transform(table).ravel().tolist() == [1, 2, 6, 2]


def test_one_and_zero_are_true_and_false():
    schema, module = Schema.learn(pd.DataFrame({"x": [True, True, False]})), {}
    assert schema.transform(pd.DataFrame({"x": [0, 1]})).ravel().tolist() == [0, 1]
    exec(python_module(Calculation(model_of("x"), schema, [])), module)  # noqa: S102
    assert [module["predict"]({"x": cell}) for cell in (0, 1, False)] == [0, 1, 0]


def test_protected_functions_are_explained_where_they_occur():
    schema = Schema.learn(pd.DataFrame({"x": [-1, 2]}))
    assert "divisor within 1e-09 of 0 counts as 1" in describe(model_of("1 / x"), schema, [])
    assert "absolute value" in describe(model_of("pow(x, 2)"), schema, [])
    assert "Here" not in describe(model_of("x + 1"), schema, [])


def test_an_evaluation_keeps_copied_rows_in_one_fold_and_says_so():
    X, patient = np.random.default_rng(0).normal(size=(40, 4)), np.arange(120) % 40

    def notes(groups):
        found = evomed_learn.evaluate(
            LogisticRegression(), X[patient], patient % 2, groups=groups, folds=2, repeats=1
        )
        assert (found.predictions()["fold"].groupby(patient).nunique() == 1).all()
        return " ".join(found.to_dict()["notes"])

    assert "80 of the 120 rows repeat" in notes(None)
    assert "repeat another" not in notes(patient)


@pytest.mark.parametrize("twin", ["Benign", "benign ", " BENIGN"])
def test_two_spellings_of_a_label_are_not_taken_for_two_classes(twin):
    labels = np.array(["benign", "malignant", twin] * 10, dtype=object)
    with pytest.raises(EvomedError, match="differ only in case or spaces"):
        FormulaClassifier().fit(np.arange(30.0)[:, None] % 7, labels)
