import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_learn.export.calculation import Calculation
from evomed_learn.export.python_module import python_module
from evomed_learn.export.symbolic import to_sympy
from evomed_learn.methods.symbolic.search import Scaling
from evomed_learn.models.formula import Formula, FormulaModel
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins import (
    MeanSquaredError,
    Trees,
    format_formula,
    parse_formula,
    primitive_set,
    to_expression,
    to_tree,
)
from evomed_plugins.expressions.expression import Constant, compute, with_leaves
from evomed_plugins.expressions.functions import BUILT_IN
from evomed_plugins.expressions.simplification import fold_constants
from tree_helpers import breeding

NAMES = ["lambda", 'it\'s "`odd`"\n{x}', "E"]
TREES = Trees(primitive_set(3, BUILT_IN), max_length=14)
X = np.array([[0, 0, 0], [1, -2, 3], [-0.5, 4, 1e-12], [2, 2, 2], [1.5, 0.25, -7]], float)


def nudged(leaf):
    is_number = isinstance(leaf, Constant) and not isinstance(leaf.value, bool)
    return Constant(leaf.value * (1 + 1e-14)) if is_number else leaf


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 9999))
def test_all_forms_of_a_formula_agree(seed):
    table = pd.DataFrame(X, columns=NAMES)
    schema, symbols = Schema.learn(table), list(map(sympy.Symbol, NAMES))
    for genes in breeding(TREES, 15, seed)[0].population.genes:
        expression = Scaling(np.ones(3), np.array([0, -2, 1.5])).undo(to_expression(TREES, genes))
        exact, module = compute(expression, X), {}
        printed = format_formula(expression, NAMES)
        np.testing.assert_array_equal(compute(parse_formula(printed, NAMES), X), exact)
        np.testing.assert_array_equal(compute(fold_constants(expression), X), exact)
        assert Formula.from_json(Formula(expression).to_json()).expression == expression
        exec(python_module(Calculation(FormulaModel((Formula(expression),)), schema, [])), module)  # noqa: S102
        exported = [module["predict"](row) for row in table.to_dict("records")]
        # The sine of a huge number turns on its argument's last bit.
        steady = np.isclose(
            compute(with_leaves(expression, nudged), X * (1 + 1e-14)), exact, 1e-7, 1e-7
        )
        np.testing.assert_allclose(np.array(exported)[steady], exact[steady], 1e-7, 1e-7)
        symbolic = sympy.lambdify(symbols, to_sympy(expression, NAMES))(*X.T) + np.zeros(len(X))
        np.testing.assert_allclose(symbolic[steady], exact[steady], 1e-6, 1e-6)


@pytest.mark.parametrize("name", [n for n, f in BUILT_IN.items() if list(f.takes) == [float]])
def test_sympy_takes_a_function_of_a_negative_sum(name):
    expression = parse_formula(f"{name}(-10.5 - 0.3*a)", "a")
    value = to_sympy(expression, "a").subs({"a": 2})
    assert float(value) == pytest.approx(compute(expression, np.array([[2.0]]))[0])


@pytest.mark.parametrize("function", BUILT_IN.values(), ids=BUILT_IN)
def test_each_function_means_the_same_in_python_and_sympy(function):
    arguments = [
        f"{name} > 0" if kind is bool else name
        for name, kind in zip("abc", function.takes, strict=False)
    ]
    text = {"if": "{1} if {0} else {2}", "and": "{} and {}", "or": "{} or {}", "not": "not {}"}.get(
        function.name
    )
    text = text.format(*arguments) if text else f"{function.name}({', '.join(arguments)})"
    expression = parse_formula(f"1 if {text} else 0" if function.gives is bool else text, "abc")
    table, module = pd.DataFrame(X, columns=list("abc")), {}
    calculation = Calculation(FormulaModel((Formula(expression),)), Schema.learn(table), [])
    exec(python_module(calculation), module)  # noqa: S102
    rows, exact = table.to_dict("records"), compute(expression, X)
    np.testing.assert_allclose([module["predict"](row) for row in rows], exact, 1e-12)
    np.testing.assert_allclose(
        [float(to_sympy(expression, "abc").subs(row)) for row in rows], exact, 1e-12
    )
    assert float(to_sympy(expression, "abc", guarded=False).subs(rows[4])) == pytest.approx(
        exact[4]
    )


def test_a_known_clinical_formula_is_scored_without_eval():
    names = ["weight", "height (m)"]
    people = np.array([[70, 1.75], [90, 1.8], [55, 1.6]])
    trees = Trees(primitive_set(2))
    genes = trees.encode([to_tree(trees, parse_formula("weight / `height (m)` ** 2", names))])
    fitness = MeanSquaredError(people, people[:, 0] / people[:, 1] ** 2 + 3)
    assert fitness.exact_cost(trees, genes[0]) == pytest.approx(9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd()", "cannot contain"),
        ("open(age)", "'open' is neither built in"),
        ("agee + 1", "did you mean 'age'"),
        ("age +", "cannot read"),
        ("1 + (age > 3)", "add takes a number, a number"),
        ("age ** 3", "drops the sign"),
        ("age" + "+1" * 500, "nested"),
        ("1" * 100_001, "100,000 characters"),
    ],
    ids=range(8),
)
def test_bad_formula_text_is_refused(text, message):
    with pytest.raises(EvomedError, match=message):
        parse_formula(text, ["age"])
