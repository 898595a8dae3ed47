from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import Algorithm, Deme
from evomed_learn.methods.additive.choice import choose
from evomed_learn.methods.additive.cross_validation import CVResults
from evomed_learn.methods.additive.description import sum_text
from evomed_learn.methods.additive.grammar import FUNCTIONS, TermSpace, find_functions
from evomed_learn.methods.additive.paths import MAX_TERMS_A_SCORE
from evomed_learn.methods.additive.rounding import threshold_for
from evomed_learn.methods.additive.terms import to_term
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import Sum, Term
from evomed_learn.models.formula import Formula
from evomed_learn.outcomes.classes import Classes
from evomed_plugins import ElitistReplacement, LogLoss, Tournament, parse_formula, to_expression
from evomed_plugins.expressions.expression import compute
from evomed_plugins.expressions.sums import values_of

NAMES = ["age", "BMI (kg/m2)", "change", "dose", "smoker"]


def random_terms(seed, count, functions=FUNCTIONS):
    rng = np.random.default_rng(seed)
    columns = rng.normal(60, 9, 300), rng.lognormal(3, 0.3, 300), rng.normal(0, 1e-4, 300)
    X = np.column_stack([*columns, rng.exponential(500, 300).round(-2), rng.random(300) < 0.4])
    space = TermSpace(X, np.arange(5), find_functions(functions), 6, 11)
    algorithm = Algorithm([space.trees, Tournament(), ElitistReplacement(), LogLoss()], count)
    return X, space, space.trees.evomed_populate(count, Deme(count, rng), algorithm)


@pytest.mark.parametrize("functions", [FUNCTIONS, ("mul", "square", "max")])
def test_a_term_in_the_users_units_has_the_shape_of_its_tree(functions):
    X, space, trees = random_terms(0, 400, functions)
    searched = values_of([to_expression(space.trees, genes) for genes in trees], space.inputs(X))
    printed = values_of([to_term(space, genes) for genes in trees], X)
    varying = np.ptp(searched, axis=0) > 1e-9
    pairs = zip(searched.T[varying], printed.T[varying], strict=True)
    assert varying.sum() > 250
    assert min(np.corrcoef(a, b)[0, 1] for a, b in pairs) > 0.99


def test_the_longest_sum_reads_back_from_its_lines():
    X, space, trees = random_terms(1, MAX_TERMS_A_SCORE)
    terms = [to_term(space, genes) for genes in trees]
    coefficients = np.random.default_rng(0).normal(size=len(terms)).round(3)
    whole = Sum(-1.5, tuple(map(Term, coefficients.tolist(), map(Formula, terms))))
    text, total = sum_text(whole, NAMES), whole.expression
    assert len(text.splitlines()) - 1 == len(terms)
    np.testing.assert_array_equal(compute(parse_formula(text, NAMES), X), compute(total, X))
    np.testing.assert_allclose(compute(total, X), values_of(terms, X) @ coefficients - 1.5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.floats(-30, 30), st.integers(1, 5)), min_size=1, max_size=30),
    st.floats(0.01, 1),
)
def test_a_threshold_finds_the_share_asked_for_and_no_case_more(cases, sensitivity):
    scores, weights = np.array(cases).T
    found = scores >= threshold_for(sensitivity, scores, weights)
    assert np.average(found, weights=weights) >= sensitivity - 1e-9
    assert np.average(scores > scores[found].min(), weights=weights) < sensitivity


def test_a_length_that_suited_the_folds_does_not_cost_the_final_model_a_real_term():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6))
    y = (X[:, :3].sum(axis=1) + rng.logistic(size=3000) > 0).astype(int)
    training = Dataset(X, y, np.ones(3000), np.arange(3000), Classes.of(2))
    # The fold has two of the effects in one column, and so needs a term less.
    merged = replace(training, X=np.column_stack([X[:, 0] + X[:, 1], X[:, 2:]]))
    final, fold = (
        WorkingModel.linear(t, [], 6, 11) for t in (training, merged.take(np.arange(2000)))
    )
    fold = replace(fold, terms=[parse_formula(t, list("abcdef")) for t in ("a + b", *"cdef")])
    tried = CVResults(final, [fold], [np.arange(2000, 3000)])
    assert ("pruned", 2) in list(tried.run())
    trials = tried.by_setting()
    assert trials["pruned", 2].unshown > 30
    assert choose(trials, None).coefficients[1:4].all()
