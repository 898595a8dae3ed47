import numpy as np
import pytest
from sklearn.base import clone
from sklearn.svm import SVC

from evomed import Batch, EvomedError, hookimpl
from evomed_learn import KernelClassifier
from evomed_learn.notices import DataNotice
from evomed_plugins import Cached, StartFrom
from evomed_plugins.fitness.svm.recall import RecallWeightedSVM
from kernel_examples import RBF, TREES, genes_of, table
from learn.methods.svm.contract import SVMContract

pytestmark = SVMContract.pytestmark


def small(**settings):
    budget = {"population_size": 12, "max_evaluations": 200, "random_state": 0}
    return KernelClassifier(**budget | settings)


class TestContract(SVMContract):
    make = staticmethod(small)
    check_settings = {"population_size": 4, "max_evaluations": 16, "cv": 2}  # noqa: RUF012
    saved_name, saved_decisions = "kernel_1", (1.6261477, -0.866564)

    def test_the_kernel_serves_svc_on_raw_rows(self, fitted):
        (X, y), (new, _) = self.data(), self.data(seed=1)
        svc = clone(SVC(kernel=fitted.kernel_, class_weight="balanced")).fit(X, y)
        plain = small(calibrated_threshold=False, keep_support_vectors=True).fit(X, y)
        expected = svc.decision_function(new)
        np.testing.assert_allclose(plain.decision_function(new), expected, atol=1e-3)
        plain = small(calibrated_threshold=False).fit(X, y)
        np.testing.assert_allclose(plain.predict_proba(new), fitted.predict_proba(new))
        assert fitted.kernel_(new[:3], X.to_numpy()).shape == (3, len(X))
        with pytest.raises(EvomedError, match="in that order"):
            fitted.kernel_(X[X.columns[::-1]], X)

    def test_runs_two_stages(self, fitted):
        assert list(dict.fromkeys(fitted.logbook_.select("stage"))) == ["GP-1", "GP-2"]
        assert fitted.logbook_[-1]["target_size"] > 0
        assert fitted.describe().startswith(f"k(x, y) = {fitted.kernel_}\n")


def starting_from(*texts):
    return StartFrom([TREES.decode(genes) for genes in genes_of(*texts)])


@pytest.mark.parametrize("seed", range(4))
def test_from_random_trees_the_kernel_is_positive_semidefinite(seed):
    X, y = table(rows=150, seed=seed)
    settings = {"population_size": 60, "max_evaluations": 1000, "search_rows": 40}
    matrix = small(standard_kernels=False, random_state=seed, **settings).fit(X, y).kernel_(X, X)
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-7)
    values = np.linalg.eigvalsh(matrix)
    assert values[0] > -1e-8 * values[-1]


class FirstKernels:
    @hookimpl
    def evomed_observe(self, run):
        if run.generation == 0:
            self.texts = {str(run.algorithm.representation.decode(g)) for g in run.population.genes}


@pytest.mark.parametrize("standard", [True, False])
def test_linear_and_rbf_kernels_start_unless_switched_off(standard):
    first = FirstKernels()
    small(standard_kernels=standard, max_evaluations=60, plugins=[first]).fit(*table())
    usual = {"dot(x, y)", "sexp(ssmul(-0.25, sspow(norm2dist(x, y), 2.0)))"}
    assert (usual <= first.texts) == standard


class PrefersCosines:
    @hookimpl
    def evomed_evaluate(self, genes, algorithm):
        texts = [str(algorithm.representation.decode(row)) for row in genes]
        cost = [1 if text.startswith("scos") else 2 if text == RBF else np.inf for text in texts]
        return Batch(cost=np.array(cost), feasible=np.isfinite(cost))


def test_a_winner_that_fails_on_all_rows_gives_way_to_the_next_best():
    X, y = table(rows=200, features=60)
    plugins = [starting_from("scos(ssmul(0.09, norm2dist(x, y)))", RBF), PrefersCosines()]
    settings = {"plugins": plugins, "max_evaluations": 48}
    assert "cos" in str(small(**settings).fit(X[:40], y[:40]).kernel_)
    longer = small(search_rows=40, **settings).fit(X, y)
    assert str(longer.kernel_).endswith("exp(-0.1 * pow(distance(x, y), 2))")


class PrefersSpikes:
    @hookimpl
    def evomed_evaluate(self, genes, algorithm):
        texts = [str(algorithm.representation.decode(row)) for row in genes]
        cost = [{RBF.replace("-0.1", "-2.0"): 1, RBF: 2}.get(text, np.inf) for text in texts]
        return Batch(cost=np.array(cost), feasible=np.isfinite(cost))


def test_a_samples_winner_that_finds_no_two_rows_alike_gives_way():
    plugins = [starting_from(RBF.replace("-0.1", "-2.0"), RBF), PrefersSpikes()]
    model = small(plugins=plugins, max_evaluations=48, search_rows=60)
    assert "exp(-0.1 * " in str(model.fit(*table(rows=200, features=20)).kernel_)


def test_a_search_that_finds_nothing_says_so():
    with pytest.warns(DataNotice, match="standard RBF"):
        model = small(functions=["norm2dist"]).fit(*table())
    assert model.score(*table()) > 0.75


def test_recall_is_of_the_stated_label_also_in_a_users_fitness():
    X, y = table()
    words = np.array(["healthy", "disease"])[y]

    def best_cost(labels, **settings):
        return small(max_evaluations=48, **settings).fit(X, labels).logbook_[-1]["best"]

    own = [Cached(RecallWeightedSVM(complexity=0))]
    ill = best_cost(words, pos_label="disease")
    assert ill == best_cost(words, pos_label="disease", plugins=own) == pytest.approx(best_cost(y))
    assert ill != best_cost(words, pos_label="healthy")
    with pytest.warns(DataNotice, match="recall of both counts equally"):
        best_cost(words)


@pytest.mark.parametrize(("class_weight", "cut"), [("balanced", 0.34), (None, 0.5), ({1: 4}, 0.2)])
def test_the_threshold_is_where_the_weighted_probabilities_meet(class_weight, cut):
    (X, y), (new, _) = table(rows=100), table(rows=500, seed=1)
    assert y.mean() == 0.34
    model = small(class_weight=class_weight).fit(X, y)
    np.testing.assert_array_equal(model.predict(new), model.predict_proba(new)[:, 1] > cut)


def test_a_row_without_a_finite_value_is_named():
    X, y = table()
    model = small(functions=["dot"]).fit(X, y)
    X[41] = 1.7e308
    with pytest.raises(EvomedError, match="data row 42"):
        model.model_.decide(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 0, "beta": 0}, "cannot both be 0"),
        ({"C": -1}, "C must be"),
        ({"cv": 1}, "cv must be"),
        ({"population_size": 1}, "population_size must be"),
        ({"class_weight": {7: 2}}, "class_weight names 7"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(EvomedError, match=message):
        small(**settings).fit(*table())


def test_too_wide_a_table_is_refused():
    with pytest.raises(EvomedError, match="at most 1,000"):
        small().fit(*table(rows=10, features=1001))
