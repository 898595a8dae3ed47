import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed
from evomed_plugins import Tournament, TreeMutation, TypedCrossover
from evomed_plugins.fitness.svm.mercer import KernelRows, MercerTest, satisfies_mercer
from evomed_plugins.fitness.svm.pruning import pruned
from evomed_plugins.representations.kernels.expressions import format_kernel, to_kernel
from evomed_plugins.selection.distinct import DistinctSurvival
from kernel_examples import ALGORITHM, RBF, TREES, genes_of, kernel_of, table

X, _ = table(rows=150)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(3, 70), st.sampled_from([-1, -1e-5, 0, 1e-5, 1]), st.integers(-30, 30))
def test_the_verdict_follows_the_smallest_eigenvalue_at_any_scale(size, smallest, power):
    rng = np.random.default_rng(size)
    axes = np.linalg.qr(rng.normal(size=(size, size)))[0]
    matrix = 10.0**power * (axes * [smallest, *rng.uniform(1, 5, size - 1)]) @ axes.T
    matrix = (matrix + matrix.T) / 2
    given_matrix = matrix.copy()
    assert satisfies_mercer(matrix) == (smallest >= 0)
    np.testing.assert_array_equal(matrix, given_matrix)


@pytest.mark.parametrize(
    "matrix", [[[1, 1], [1, 1]], [[0, 0], [0, 0]], [[2, 1], [0, 2]], [[1, np.nan], [0, 1]]]
)
def test_constant_asymmetric_and_undefined_matrices_fail(matrix):
    assert not satisfies_mercer(np.array(matrix, dtype=float))


def test_the_papers_winner_is_rejected():
    assert KernelRows(X).valid_gram(kernel_of("scos(mhdist(x, y))")) is None


def test_probes_never_accept():
    # In 60 dimensions 48 rows are about equally far apart, and 200 are not.
    wide, text = table(200, 60)[0], "scos(ssmul(0.09, norm2dist(x, y)))"
    assert np.linalg.eigvalsh(KernelRows(wide).gram(kernel_of(text)))[0] < -0.01
    probed = MercerTest(wide, whole=False).evomed_evaluate(genes_of(text), ALGORITHM)
    assert probed.cost.tolist() == [0]
    assert "feasible" not in probed
    assert not MercerTest(wide).evomed_evaluate(genes_of(text), ALGORITHM)["feasible"][0]
    assert KernelRows(wide).valid_gram(kernel_of(text)) is None


def test_costs_rise_from_valid_through_broken_to_constant():
    nearly, far = "ssadd(dot(x, y), ssmul(0.01, norm2(x)))", "dot(x, vneg(y))"
    found = MercerTest(X).evomed_evaluate(genes_of(RBF, nearly, far, "1.5"), ALGORITHM)
    assert found.cost[0] == 0
    assert (np.diff(found.cost) > 0).all()
    assert found["feasible"].tolist() == [True, False, False, False]


def test_only_vectors_of_both_rows_count_as_work():
    texts = "dot(vsin(x), vsin(y))", RBF, "sexp(sneg(norm2(vsin(vvsub(x, y)))))"
    # Four coordinates, each of a difference and a sine: 4 × (1 + 16).
    for max_work, last in (67, np.inf), (68, 0):
        found = MercerTest(X, max_work=max_work).evomed_evaluate(genes_of(*texts), ALGORITHM)
        assert found.cost.tolist() == [0, 0, last]
    assert KernelRows(X, max_work=0).valid_gram(kernel_of(texts[2])) is None


def test_one_function_has_one_signature():
    rows = KernelRows(X)
    same = "dot(x, y)", "dot(vsdiv(y, 1.0), vneg(vneg(x)))", "ssmul(0.3, dot(x, y))"
    signatures = [rows.signature(kernel_of(t)) for t in (*same, RBF, "dot(vabs(x), vabs(y))")]
    assert len(set(signatures[:3])) == 1
    assert len(set(signatures)) == 3


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("ssmul(1.7, dot(vneg(vneg(x)), vsmul(y, 1.0)))", "dot(x, y)"),
        ("sabs(sexp(sneg(p_normdist(x, y, p1))))", "exp(neg(p_distance(x, y, 1)))"),
        ("dot(vabs(x), vabs(y))", "dot(abs(x), abs(y))"),
    ],
)
def test_pruning_drops_only_what_does_nothing(text, short):
    assert format_kernel(pruned(kernel_of(text), KernelRows(X))) == short


def test_the_first_stage_breeds_different_valid_kernels():
    breeding = [TREES, Tournament(), TypedCrossover(), TreeMutation(0.4), DistinctSurvival()]

    def valid_functions(generations):
        recipe, rows = [*breeding, MercerTest(X, whole=False)], KernelRows(X)
        result = evomed.evolve(recipe, population_size=100, max_generations=generations, seed=0)
        kernels = [to_kernel(TREES, genes) for genes in result.population.genes]
        return len({rows.signature(k) for k in kernels if rows.valid_gram(k) is not None})

    assert valid_functions(15) > 15 > 5 > valid_functions(0)
