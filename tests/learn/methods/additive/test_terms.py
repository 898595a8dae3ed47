import numpy as np
import pytest

from evomed import Algorithm, Deme
from evomed_learn.methods.additive.constraints import Constraints
from evomed_learn.methods.additive.description import sum_text
from evomed_learn.methods.additive.fitness import TermFitness
from evomed_learn.methods.additive.grammar import Grammar, TermSpace
from evomed_learn.methods.additive.shapes import SHAPES, curves, joined, lines
from evomed_learn.methods.additive.terms import Candidate
from evomed_learn.methods.additive.variables import Variables
from evomed_learn.methods.additive.working_model import Member, WorkingModel
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import Average, Sum, Term, with_averages
from evomed_learn.models.formula import Formula
from evomed_learn.outcomes.classes import Classes
from evomed_plugins import ElitistReplacement, LogLoss, Tournament, parse_formula, to_expression
from evomed_plugins.expressions import compute, values_of

NAMES = ["age", "BMI (kg/m2)", "change", "dose", "smoker"]


def space_of(rows=300, functions=None):
    rng = np.random.default_rng(0)
    columns = rng.normal(60, 9, rows), rng.lognormal(3, 0.6, rows), rng.normal(0, 1e-4, rows)
    X = np.column_stack([*columns, rng.exponential(500, rows).round(-2), rng.random(rows) < 0.4])
    y = (0.3 * np.log(X[:, 1]) + 0.01 * X[:, 0] - 1.5 > rng.logistic(size=rows)).astype(int)
    dataset = Dataset(X, y, np.ones(rows), np.arange(rows), Classes.of(2))
    variables = Variables.learn(dataset, Constraints(NAMES, [0] * 5))
    return TermSpace(variables, Grammar.of(functions, 6, 11))


def random_terms(space, count):
    trees = space.interactions
    algorithm = Algorithm([trees, Tournament(), ElitistReplacement(), LogLoss()], count)
    genes = trees.evomed_populate(count, Deme(count, np.random.default_rng(0)), algorithm)
    return [Candidate(space, trees, each, "interaction", 0.0) for each in genes]


def every_shape(space):
    offered = joined([lines(space), *curves(space, range(5))])
    return [Candidate(space, space.shapes, *each) for each in zip(*offered, strict=True)]


@pytest.mark.parametrize("functions", [None, ("mul", "sin", "max")])
def test_a_term_in_the_users_units_has_the_shape_of_its_tree(functions):
    space = space_of(functions=functions)
    terms = random_terms(space, 300) + every_shape(space)
    searched = values_of(
        [to_expression(t.trees, t.genes) for t in terms], space.inputs(slice(None))
    )
    printed = values_of([term.expression for term in terms], space.variables.dataset.X)
    varying = np.ptp(searched, axis=0) > 1e-9
    pairs = zip(searched.T[varying], printed.T[varying], strict=True)
    assert varying.sum() > 250
    assert min(np.corrcoef(a, b)[0, 1] for a, b in pairs) > 0.98


def test_every_shape_is_offered_and_rises_unless_it_turns():
    terms = every_shape(space_of())
    assert {term.shape for term in terms} == set(SHAPES)
    for term in terms:
        assert (np.diff(term.curve).min() >= 0) != SHAPES[term.shape].turns, term.expression


def test_the_longest_sum_reads_back_from_its_lines():
    space = space_of()
    X, terms = space.variables.dataset.X, [each.expression for each in random_terms(space, 100)]
    coefficients = np.random.default_rng(0).normal(size=len(terms)).round(3)
    whole = Sum(-1.5, tuple(map(Term, coefficients.tolist(), map(Formula, terms))))
    text, total = sum_text(whole, NAMES), whole.expression
    assert len(text.splitlines()) - 1 == len(terms)
    np.testing.assert_array_equal(compute(parse_formula(text, NAMES), X), compute(total, X))
    np.testing.assert_allclose(compute(total, X), values_of(terms, X) @ coefficients - 1.5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / (a + 3)", 0.25),
        ("max(a - 1, 0) * b", 0.25 * 8),
        ("a / b", 0.25 / 8),
        ("1 if a > 5 else 0", 0.25),
        ("b if a > 5 else 0", 0.25 * 8),
        ("1 if a > 5 and b > 9 else 0", 0),
        ("1 if b > 7 and a > 5 else 0", 0.25),
    ],
)
def test_only_the_missing_columns_part_of_a_term_takes_its_average(text, expected):
    term = parse_formula(text, ["a", "b"])
    rows = np.array([[6, 8, 1], [6, 8, 0]])
    found = compute(with_averages(term, [Average(0, 2, 0.25)]), rows)
    assert found.tolist() == [expected, compute(term, rows)[1]]


def test_the_profit_of_a_change_is_what_a_real_fit_finds():
    space = space_of(rows=5000)
    terms = every_shape(space)
    start = [Member(each, 0) for each in terms if each.shape == "linear"][:3]
    model = WorkingModel.empty(space).with_members(start)
    tried = [each for each in terms if each.shape in ("linear", "log", "root", "saturating")]
    genes, penalties = np.stack([t.genes for t in tried]), np.array([t.penalty for t in tried])
    judged = TermFitness.of(model, 5000, None).judge(space.shapes, genes, penalties)
    assert {-1} < set(judged["replaced"][:, 0, 0])
    for term, profit, gone, form in zip(
        tried, *(judged[name][:, 0] for name in ("profit", "replaced", "form")), strict=True
    ):
        kept = [each for n, each in enumerate(model.members) if n not in gone]
        new = Member(Candidate(space, space.shapes, term.genes, term.shape, form), 0)
        assert model.cost - model.refitted([*kept, new]).cost == pytest.approx(profit, abs=0.2)
