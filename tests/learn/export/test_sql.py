import sqlite3
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_learn
from evomed import EvomedError
from evomed_learn.export.calculation import Calculation
from evomed_learn.export.sql import sql_query
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formula, FormulaModel
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins import Trees, primitive_set, to_expression
from evomed_plugins.cli import main
from evomed_plugins.expressions.expression import Apply, Constant, Input, compute
from evomed_plugins.expressions.functions import BUILT_IN, as_function
from learn.contract import patients
from learn.export.models import AWKWARD, assert_exports_agree, in_sqlite, model_of
from tree_helpers import breeding

X = np.array([[0, 0, 0], [1, -2, 3], [-0.5, 4, 1e-12], [2, 2, 2], [1.5, 0.25, -7], [90, -95, 1]])
TABLE = pd.DataFrame(X, columns=list("abc"))
RAW = pd.concat([TABLE, pd.DataFrame([[np.nan, 3, np.nan]], columns=list("abc"))])
TREES = Trees(primitive_set(3, BUILT_IN), max_length=25)


def values_in_sqlite(expression):
    model = FormulaModel((Formula(expression),))
    return in_sqlite(sql_query(Calculation(model, Schema.learn(TABLE), [])), TABLE)[
        "prediction"
    ].to_numpy(float)


@pytest.mark.parametrize("function", BUILT_IN.values(), ids=BUILT_IN)
def test_each_function_means_the_same(function):
    def argument(index, kind):
        return (
            Apply(BUILT_IN["gt"], (Input(index), Constant(0.0))) if kind is bool else Input(index)
        )

    expression = Apply(function, tuple(argument(*each) for each in enumerate(function.takes)))
    if function.gives is bool:
        expression = Apply(BUILT_IN["if"], (expression, Constant(1.0), Constant(0.0)))
    np.testing.assert_allclose(values_in_sqlite(expression), compute(expression, X), 1e-12)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 9999))
def test_random_formulas(seed):
    for genes in breeding(TREES, 15, seed)[0].population.genes:
        expression = to_expression(TREES, genes)
        exact = compute(expression, X)
        # The sine of a huge number turns on its argument's last bit.
        steady = np.isclose(compute(expression, X * (1 + 1e-14)), exact, 1e-10, 1e-10)
        np.testing.assert_allclose(values_in_sqlite(expression)[steady], exact[steady], 1e-9, 1e-9)


@pytest.mark.parametrize(
    "formula",
    ["a / b - log(c) + 1e-12 * (1e11 * b)", "-(-2) - -3 * a", "7 / 2 + a / 2", "4", "neg(-1) + a"],
)
def test_zeros_negatives_blanks_and_tiny_coefficients(formula):
    assert_exports_agree(model_of(TABLE, formula, thresholds=[0.5]), RAW)


def test_a_score_on_a_threshold_and_ties_between_classes():
    calibration = Calibration(((0.0,), (1.0,), (2.0,)), (0.0, -1.0, -4.0))
    ordered = model_of(TABLE, "a", classes=[3, 1, 2], thresholds=[1, 2], calibration=calibration)
    assert_exports_agree(ordered, RAW)
    assert_exports_agree(model_of(TABLE, "100 * a", "100 * b", "c", classes=list("xyz")), RAW)


def test_cells_as_people_type_them():
    seen = pd.DataFrame(
        {
            "sex": ["Männlich", "Weiblich", "Weiblich", "Straße  A-1"],
            "stage": [1, 2, 2, 3],
            "smokes": [True, False, False, False],
            "insulin": [0, 80, 100, 130],
        }
    )
    formula = (
        "`sex = Männlich` + 2 * `sex = Weiblich` - `sex = Straße A-1` + 0.3 * `stage = 1`"
        " - 0.7 * `stage = 2` + `smokes = True` + 0.01 * insulin"
    )
    model = model_of(
        pd.concat([seen] * 5),
        formula,
        categorical=["stage"],
        missing_values={"insulin": [0, "n.d."]},
    )
    typed = pd.DataFrame(
        {
            "sex": [" MÄNNLICH\r", None, "other", "STRASSE \t a\u22121", "straße\xa0a-1", "?"],
            "stage": ["1.0", 3.0, None, 9, " 3", "x"],
            "smokes": [True, "TRUE", False, None, "false", ""],
            "insulin": ["0.0", " N.D. ", "", "NA", " 12.5 ", "-1e1"],
        }
    )
    assert_exports_agree(model, typed)


@pytest.mark.parametrize("cell", ["~5", "1,5", "12 mg", np.inf])
def test_an_unreadable_number_gives_null_even_inside_a_condition(cell):
    model = model_of(TABLE, "1 if a > 3 else -1", thresholds=[0])
    scored = in_sqlite(model.to_sql(), pd.DataFrame({"a": [cell, 4]}))
    assert scored.notna().to_numpy().tolist() == [[False, False, False, True], [True] * 4]


def test_protection_stays_only_where_the_ranges_need_it():
    table = pd.DataFrame({"n": range(21)})
    model = model_of(table, "log(n + 1) + 1 / (n + 4) + 1 / (n - 4) + log(n)")
    assert 'LN("n" + 1.0)\n      + 1.0 / ("n" + 4.0)\n' in model.to_sql()
    assert_exports_agree(model, table)


def test_stored_numbers_keep_their_last_digit_and_may_be_codes():
    table = pd.DataFrame({"x": np.linspace(0, 1, 30)})
    model = model_of(table, "1 if x > 0.3 else 0", thresholds=[0.5], missing_values={"x": -9})
    assert_exports_agree(model, pd.DataFrame({"x": [0.3, 0.1 + 0.2, -9.0, -9, "-9", "<-9"]}))


def test_a_missing_column_is_an_error():
    with pytest.raises((sqlite3.Error, pd.errors.DatabaseError), match="no such column"):
        in_sqlite(model_of(TABLE, "a + b").to_sql(), TABLE[["a"]])


@pytest.mark.parametrize("name", ["pow", "div", "max", "sub", "exp", "sin"])
def test_the_deepest_formula_runs_and_grows_linearly(name):
    def nested(depth):
        function, rest = BUILT_IN[name], (Input(1, 0.01),) * (len(BUILT_IN[name].takes) - 1)
        chain = reduce(lambda inner, _: Apply(function, (*rest, inner)), range(depth), Input(0))
        return model_of(TABLE, chain)

    assert len(nested(148).to_sql()) < 2.2 * len(nested(74).to_sql())
    assert_exports_agree(nested(148), RAW)


def test_a_hundred_classes():
    formulas = [f"{k / 50 - 1} * a + sin({k} * b) / c" for k in range(100)]
    slopes = tuple(map(tuple, np.random.default_rng(0).normal(0, 0.1, (100, 100)).tolist()))
    calibration = Calibration(slopes, (0.0,) * 100, (-5.0, 5.0))
    model = model_of(TABLE, *formulas, classes=range(100), calibration=calibration)
    assert_exports_agree(model, RAW)


def test_names_and_labels_stay_text():
    table = pd.concat([TABLE] * 3, ignore_index=True).set_axis(AWKWARD, axis=1)
    table = table.assign(cell1=AWKWARD * 6, id=range(18))
    names = Schema.learn(table.drop(columns="id")).feature_names
    total = reduce(lambda a, b: Apply(BUILT_IN["add"], (a, b)), map(Input, range(len(names))))
    model = model_of(table.drop(columns="id"), total, classes=AWKWARD[:2], thresholds=[3])
    assert_exports_agree(model, table.drop(columns="id"))
    scored = in_sqlite(model.to_sql(AWKWARD[0], keep=["id", AWKWARD[1]]), table, AWKWARD[0])
    pd.testing.assert_frame_equal(scored.iloc[:, :2], table[["id", AWKWARD[1]]])


def test_a_function_of_the_users_is_refused_by_name():
    own = Apply(as_function(lambda a: a, "mine"), (Input(0),))
    with pytest.raises(EvomedError, match="'mine'"):
        model_of(TABLE, own).to_sql()


def test_an_evolved_model_from_the_command_line(tmp_path, capsys):
    table, risk = patients()
    model = evomed_learn.OffspringSelectionClassifier(
        population_size=100, max_evaluations=10_000, random_state=0
    )
    path = str(tmp_path / "model.json")
    evomed_learn.save(model.fit(table, np.digitize(risk, [-1, 1])), path)
    table.loc[:3, "glucose"] = [0, -40, np.nan, 1e-12]
    assert_exports_agree(model, table)
    for form, expected in {
        "sql --table visits --keep id": model.to_sql("visits", "id"),
        "latex": model.to_latex(),
        "dot": model.to_dot(),
    }.items():
        assert main(["show", path, "--format", *form.split()]) == 0
        assert capsys.readouterr().out == expected
    assert main(["show", path, "--keep", "id"]) == 2
