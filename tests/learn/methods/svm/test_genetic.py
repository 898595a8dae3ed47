import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evomed import EvomedError, hookimpl
from evomed_learn import GeneticSVC
from evomed_learn.notices import DataNotice
from evomed_plugins.fitness.svm import rbf
from kernel_examples import table
from learn.methods.svm.contract import SVMContract

pytestmark = SVMContract.pytestmark


def small(**settings):
    return GeneticSVC(**{"population_size": 8, "max_generations": 3, "random_state": 0} | settings)


class TestContract(SVMContract):
    make = staticmethod(small)
    check_settings = {"population_size": 2, "max_generations": 1, "cv": 2}  # noqa: RUF012
    saved_name, saved_decisions = "genetic_svm_1", (0.5095655, -1.0141914)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_model_is_svc_with_the_chosen_settings(classes):
    X, y = table(rows=200, classes=classes)
    model = small(select_features=True, class_weight="balanced", C_range=(0.1, 100))
    model.set_params(keep_support_vectors=True).fit(X[:120], y[:120])
    chosen = model.schema_.encode(pd.DataFrame(X))[
        :, [int(name[1:]) for name in model.selected_features_]
    ]
    svc = SVC(C=model.C_, gamma=model.gamma_, class_weight="balanced")
    peer = make_pipeline(StandardScaler(), svc).fit(chosen[:120], y[:120])
    expected = peer.decision_function(chosen[120:])
    np.testing.assert_allclose(model.decision_function(X[120:]), expected, atol=0.01)


@pytest.mark.parametrize("coding", ["real", "binary"])
def test_finds_the_two_features_that_matter(coding):
    rings, y = make_circles(400, noise=0.1, factor=0.5, random_state=0)
    X = pd.DataFrame(np.c_[rings, np.random.default_rng(0).normal(size=(400, 6))]).add_prefix("f")
    model = GeneticSVC(coding=coding, select_features=True, random_state=0).fit(X[:100], y[:100])
    assert model.selected_features_ == model.used_columns_ == ["f0", "f1"]
    assert model.score(X[100:], y[100:]) > 0.93


def test_a_rare_class_is_not_ignored():
    rng, y = np.random.default_rng(0), np.arange(2300) % 15 == 0
    X = rng.normal(size=(2300, 2)) + y[:, None]
    called = small().fit(X[:300], y[:300]).predict(X[300:])
    # The best rule recognises 76% of either class.
    assert min(called[y[300:]].mean(), 1 - called[~y[300:]].mean()) > 0.6


def test_the_default_score_is_scikit_learns():
    X, y = table(classes=3)
    weights = 0.5 + np.arange(len(y)) % 3
    ours, theirs = small(), small(scoring=get_scorer("balanced_accuracy"))
    scores = [each.set_params(max_generations=0).fit(X, y, weights) for each in (ours, theirs)]
    assert scores[0].search_score_ == pytest.approx(scores[1].search_score_)


def test_the_logbook_counts_the_chosen_features():
    class Counts:
        @hookimpl
        def evomed_observe(self, run):
            chosen = (run.population.genes[:, 2:] >= 0.5).sum(axis=1)
            self.last = np.where(chosen, chosen, 4).mean()

    model = small(select_features=True, plugins=[counts := Counts()]).fit(*table())
    assert model.logbook_[-1]["mean_size"] == counts.last < 4
    assert set(small().fit(*table()).logbook_.select("mean_size")) == {4}


def test_either_rule_stops_the_search():
    by_count = small(max_generations=2, patience=9).fit(*table())
    assert (by_count.stop_reason_, len(by_count.logbook_)) == ("generations", 3)
    stale = small(max_generations=99, patience=4).fit(*table())
    best = stale.logbook_.select("best")
    assert stale.stop_reason_ == "stagnation"
    assert best.index(max(best)) == len(best) - 5


def test_distances_are_shared_and_repeats_are_not_trained_again(monkeypatch):
    matrices, scored, gram, score = [], [], rbf.gram, rbf.RBFCrossValidation.score
    monkeypatch.setattr(rbf, "gram", lambda *a: matrices.append(1) or gram(*a))
    monkeypatch.setattr(
        rbf.RBFCrossValidation, "score", lambda self, c: scored.append(c[:2]) or score(self, c)
    )
    model = small(max_generations=8, patience=8).fit(*table())
    assert len(matrices) == 1
    assert len(set(scored)) == len(scored) < model.n_evaluations_


def test_the_searchs_score_flatters_and_is_never_called_accuracy():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(2083, 44)), rng.integers(2, size=2083)
    model = GeneticSVC(select_features=True, max_generations=10, random_state=0).fit(X[:83], y[:83])
    assert model.search_score_ > 0.62
    assert abs(model.score(X[83:], y[83:]) - 0.5) < 0.04
    assert "search's own score" in model.describe()
    assert "accura" not in model.describe().lower()


def test_a_solver_that_never_converges_is_said():
    with pytest.warns(DataNotice) as notices:
        model = small(max_iter=1).fit(*table())
    said = " ".join(str(notice.message) for notice in notices)
    assert "no candidate had a score" in said
    assert "the solver stopped after 10 iterations" in said
    assert model.search_score_ == -np.inf


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"coding": "binray"}, "did you mean 'binary'"),
        ({"C_range": (8, 1)}, "high end of C_range"),
        ({"gamma_range": 0.1}, "two numbers"),
        ({"scoring": "rocauc"}, "did you mean 'roc_auc'"),
        ({"scoring": "recall"}, "needs pos_label"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"mutation_rate": 2}, "mutation_rate must be"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    X, y = table()
    with pytest.raises(EvomedError, match=message):
        small(**settings).fit(X, np.array(["healthy", "disease"])[y])
