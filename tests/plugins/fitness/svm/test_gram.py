import pickle
import tracemalloc

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import laplacian_kernel, polynomial_kernel, rbf_kernel

from evomed import EvomedError
from evomed_plugins.fitness.svm import gram as module
from evomed_plugins.fitness.svm.gram import gram, whitening_of
from evomed_plugins.representations.kernels.expressions import (
    format_kernel,
    kernel_tree,
    to_kernel,
)
from evomed_plugins.representations.kernels.primitives import kernel_primitives, vector_of
from evomed_plugins.representations.trees.growth import grow_trees
from kernel_examples import RBF, TREES, kernel_of, table

X, _ = table(rows=300, features=5)
COVARIANCE = np.cov(X.T)
INVERSE = np.linalg.inv(0.9 * COVARIANCE + 0.1 * np.trace(COVARIANCE) / 5 * np.eye(5))
KNOWN = {
    "dot(x, y)": lambda a, b: a @ b.T,
    RBF: lambda a, b: rbf_kernel(a, b, gamma=0.1),
    "sexp(sneg(p_normdist(x, y, p1)))": lambda a, b: laplacian_kernel(a, b, gamma=1),
    "sspow(ssadd(dot(x, y), 1.0), 2.0)": lambda a, b: polynomial_kernel(a, b, 2, 1, 1),
    "p_norm(vvsub(y, x), p3)": lambda a, b: cdist(a, b, "minkowski", p=3),
    "p_normdist(x, y, p1_5)": lambda a, b: cdist(a, b, "minkowski", p=1.5),
    "mhdist(x, y)": lambda a, b: cdist(a, b, "mahalanobis", VI=INVERSE),
    "norm2(vsin(vvadd(x, y)))": lambda a, b: np.linalg.norm(np.sin(a[:, None] + b), axis=2),
    "sssub(norm2(x), dot(vexp(y), x))": lambda a, b: (
        np.linalg.norm(a, axis=1)[:, None] - a @ np.exp(b).T
    ),
    "1.5": lambda a, b: np.full((len(a), len(b)), 1.5),
}


@pytest.mark.parametrize("text", KNOWN)
def test_known_kernels(text):
    kernel, whitening = kernel_of(text), whitening_of(X)
    for A, B in (X, None), (X[:7], None), (X[:70], X), (X, X[:1]), (X[:1], X):
        expected = KNOWN[text](A, A if B is None else B)
        np.testing.assert_allclose(gram(kernel, A, B, whitening), expected, atol=1e-9)


@pytest.mark.parametrize("text", ["dot(x, y)", "norm2dist(x, y)", "norm2dist(vneg(y), x)"])
def test_long_rows_keep_their_digits_even_where_they_are_equal(text):
    kernel, A = kernel_of(text), np.random.default_rng(0).normal(size=(70, 60))
    A[1], A[2] = A[0] + 1e-9, 1e200
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(gram(kernel, A, A.copy()), gram(kernel, A), rtol=1e-10)


def test_the_whitening_does_not_hold_the_row_that_alone_has_some_value():
    whitening = whitening_of(np.c_[np.arange(300) == 7, X])
    np.testing.assert_allclose(whitening[0, 1:], 0, atol=1e-12)


def one_pair_at_a_time(tree, A):
    primitives = kernel_primitives()
    primitives.context.update(
        dot=np.dot,
        norm2=np.linalg.norm,
        p_norm=np.linalg.norm,
        norm2dist=lambda a, b: np.linalg.norm(a - b),
        p_normdist=lambda a, b, p: np.linalg.norm(a - b, p),
        mhdist=lambda a, b: np.sqrt((a - b) @ INVERSE @ (a - b)),
        random_vector=lambda seed: vector_of(seed, 5),
    )
    function = gp.compile(tree, primitives)
    with np.errstate(all="ignore"):
        return np.array([[function(x, y) for y in A] for x in A], dtype=float)


def random_kernel(seed, size):
    genes = TREES.build(grow_trees, np.array([size]), np.random.default_rng(seed), 1)
    return to_kernel(TREES, genes[0])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 14))
def test_random_kernels_agree_with_deap(seed, size):
    kernel = random_kernel(seed, size)
    tree = kernel_tree(TREES.primitives, kernel)
    assert to_kernel(TREES, TREES.encode([tree])[0]) == kernel
    expected, nudged = (one_pair_at_a_time(tree, X[:4] * by) for by in (1, 1 + 1e-13))
    # The sine of a huge number depends on its last bit.
    steady = np.isclose(expected, nudged, rtol=1e-9) & (abs(expected) < 1e12)
    found = gram(kernel, X[:4], None, whitening_of(X))
    np.testing.assert_allclose(found[steady], expected[steady], rtol=1e-6, atol=1e-7)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 25))
def test_blocks_and_triangles_change_no_value(seed, size):
    kernel, whitening = random_kernel(seed, size), whitening_of(X)
    whole, rows = gram(kernel, X, None, whitening), [0, 17, 130, 255, 256, 299]
    alone = gram(kernel, X[rows], None, whitening)
    np.testing.assert_allclose(whole[np.ix_(rows, rows)], alone, rtol=1e-9)


@pytest.mark.parametrize("outer", ["dot({}, vneg(vvadd(x, y)))", "norm2({})", "norm2dist({}, x)"])
@pytest.mark.parametrize("name", ["vsin", "vcos", "vtan", "vexp", "vlog", "vneg", "vabs", "vsqrt"])
def test_symmetry_is_never_wrongly_assumed(outer, name):
    kernel, A = kernel_of(outer.format(f"{name}(vvsub(x, y))")), X[:100]
    np.testing.assert_allclose(gram(kernel, A), gram(kernel, A, A.copy()), rtol=1e-9, atol=1e-9)


def cells_summed(monkeypatch, text, rows):
    counts, add_up = [], module.add_up

    def counting(*arguments):
        counts.append((out := add_up(*arguments)).size)
        return out

    with monkeypatch.context() as patch:
        patch.setattr(module, "add_up", counting)
        gram(kernel_of(text), table(rows)[0])
    return sum(counts)


def test_symmetry_halves_the_work_and_one_row_branches_run_once_a_row(monkeypatch):
    assert cells_summed(monkeypatch, "dot(vsin(y), vsin(x))", 800) < 0.55 * 800**2
    assert cells_summed(monkeypatch, "norm2(vsin(vvsub(x, y)))", 800) < 0.55 * 800**2
    assert cells_summed(monkeypatch, "dot(vsin(y), x)", 800) == 800**2
    assert cells_summed(monkeypatch, "ssmul(norm2(x), norm2(y))", 800) == 2 * 800


def test_a_vector_of_both_rows_is_never_held_whole():
    wide, kernel = table(300, 60)[0], kernel_of("norm2(vabs(vvsub(x, y)))")
    gram(kernel, wide)
    tracemalloc.start()
    matrix = gram(kernel, wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * matrix.nbytes


def test_random_vectors_never_change():
    # The first bytes of SHAKE-128("7"), as signed 16-bit numbers.
    assert (vector_of(7, 3) * 2**15).tolist() == [-28423, -22407, -14614]


def test_printing_and_pickling():
    kernel = kernel_of("ssadd(sexp(ssmul(-0.12345, mhdist(x, y))), dot(svmul(2.0, x), y))")
    assert format_kernel(kernel) == "exp(-0.123 * mahalanobis(x, y)) + dot(2 * x, y)"
    assert pickle.loads(pickle.dumps(kernel)) == kernel


@pytest.mark.parametrize(
    ("functions", "message"),
    [(["dots"], "did you mean 'dot'"), (["ssadd"], "vectors to a number"), ("dot", "a list")],
)
def test_wrong_functions_are_named(functions, message):
    with pytest.raises(EvomedError, match=message):
        kernel_primitives(functions)
