import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import (
    accuracy_score,
    fbeta_score,
    make_scorer,
    precision_score,
    recall_score,
)
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_score, cross_validate
from sklearn.svm import SVC

import evomed
from evomed import EvomedError
from evomed_plugins import Cached, ElitistReplacement, Ring, StartFrom, Tournament
from evomed_plugins.fitness.svm.rbf import RBFCrossValidation
from evomed_plugins.fitness.svm.recall import RecallWeightedSVM
from evomed_plugins.fitness.svm.solver import Solver, joined
from evomed_plugins.representations.kernels.rbf_coding import Candidate, RBFCoding
from kernel_examples import ALGORITHM, RBF, TREES, genes_of, table

X, Y = table()
FOLDS = np.arange(len(X)) % 3
WORDS = np.array(["well", "ill"])[Y]


@pytest.mark.parametrize("classes", [2, 4])
def test_held_out_decisions_are_those_of_svc_on_the_other_rows(classes):
    X, y = table(classes=classes)
    weights, by_class = np.random.default_rng(0).uniform(0.5, 2, len(y)), np.arange(classes) + 1.0
    folds = Solver(y, weights, by_class).cross_validate(rbf_kernel(X), 3.0, FOLDS)
    found = joined(list(folds))
    for fold in range(3):
        held = fold == FOLDS
        svc = SVC(C=3, gamma="auto", class_weight=dict(enumerate(by_class)), break_ties=True)
        svc.fit(X[~held], y[~held], weights[~held])
        np.testing.assert_allclose(found.values[held], svc.decision_function(X[held]), atol=1e-3)
        np.testing.assert_array_equal(found.classes[held], svc.predict(X[held]))


def cost_of(*texts, y=WORDS, **settings):
    fitness = RecallWeightedSVM(X, y, folds=FOLDS, **settings)
    return fitness.evomed_evaluate(genes_of(*texts), ALGORITHM)


@pytest.mark.parametrize("positive", ["ill", "well", None])
@pytest.mark.parametrize("complexity", [0, 1])
def test_equation_one(positive, complexity):
    matrix = rbf_kernel(X, gamma=0.1)
    matrix /= 1 - matrix.mean()
    svc, predicted = SVC(kernel="precomputed", class_weight="balanced"), WORDS.copy()
    cv = PredefinedSplit(FOLDS)
    fitted = cross_validate(svc, matrix, WORDS, cv=cv, return_estimator=True)["estimator"]
    for (train, test), model in zip(cv.split(), fitted, strict=True):
        predicted[test] = model.predict(matrix[np.ix_(test, train)])
    about = {"average": "macro", "labels": [positive] if positive else None}
    precision, recall = (f(WORDS, predicted, **about) for f in (precision_score, recall_score))
    squared_radius = max(matrix.diagonal() - 2 * matrix.mean(axis=1) + matrix.mean())
    size = np.mean([model.n_support_.sum() for model in fitted]) * squared_radius
    merit = accuracy_score(WORDS, predicted) * (30 * precision + 70 * recall)
    found = cost_of(RBF, pos_label=positive, alpha=0.3, beta=0.7, complexity=complexity)
    assert found.cost[0] == pytest.approx(size**complexity / merit, rel=0.01)


def test_shrinking_or_flattening_a_kernel_gains_nothing():
    costs = [cost_of(text).cost[0] for text in (RBF, f"ssmul(0.001, {RBF})", f"ssadd(99.0, {RBF})")]
    np.testing.assert_allclose(costs, costs[0], rtol=1e-5)


def test_calling_everyone_ill_and_invalid_kernels_are_the_worst():
    found = cost_of(RBF, "scos(mhdist(x, y))", class_weight={"ill": 1e4, "well": 1e-4})
    assert found.cost.tolist() == [np.inf, np.inf]
    assert found["feasible"].tolist() == [True, False]


def test_one_function_trains_one_set_of_svms_over_all_islands(monkeypatch):
    trainings, train = [], Solver.train
    monkeypatch.setattr(Solver, "train", lambda *a, **k: trainings.append(1) or train(*a, **k))
    same = ["dot(x, y)", "dot(vneg(y), vneg(x))", "ssmul(0.3, dot(x, y))", "dot(y, svmul(2.0, x))"]
    start = StartFrom([TREES.decode(genes) for genes in genes_of(*same)])
    fitness = Cached(RecallWeightedSVM(X, Y, folds=3))
    recipe = [TREES, start, Tournament(), ElitistReplacement(), Ring(2), fitness]
    result = evomed.evolve(recipe, population_size=4, max_generations=2, seed=0)
    assert result.logbook[0]["cache_hits"] == 1
    assert len(trainings) == 3


def test_a_weight_of_two_is_a_repeated_row_and_one_of_zero_none():
    weights = np.resize([2, 1, 1, 0], len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    candidate, shared = Candidate(2.0, 0.2, np.arange(4)), {"coding": RBFCoding(4)}
    for scoring in "accuracy", "balanced_accuracy":
        weighted = RBFCrossValidation(X, Y, weights, FOLDS, scoring=scoring, **shared)
        repeated = RBFCrossValidation(
            X[rows], Y[rows], None, FOLDS[rows], scoring=scoring, **shared
        )
        assert weighted.score(candidate) == pytest.approx(repeated.score(candidate))


@pytest.mark.filterwarnings("error")
def test_a_scorer_leaves_the_warning_filters_alone_and_a_poor_candidate_is_quiet():
    def filters_changed(*_):
        return float(warnings.filters != before)

    before, rare = list(warnings.filters), np.arange(len(X)) < 2
    for scoring, expected in (filters_changed, 0), ("precision", 0), ("roc_auc", 0.5):
        fitness = RBFCrossValidation(X, rare, None, 5, True, coding=RBFCoding(4), scoring=scoring)
        assert fitness.score(Candidate(1.0, 1e9, np.arange(4))) == expected


OWN_SCORER = make_scorer(fbeta_score, beta=2, pos_label="ill")


@pytest.mark.parametrize("features", [[0, 1, 2, 3], [0, 2]])
@pytest.mark.parametrize(
    "scoring", ["accuracy", "recall", "f1_macro", "roc_auc", "average_precision", OWN_SCORER]
)
def test_scores_are_those_of_cross_val_score(scoring, features):
    fitness = RBFCrossValidation(X, WORDS, None, FOLDS, "ill", coding=RBFCoding(4), scoring=scoring)
    svc, y = SVC(C=2, gamma=0.2), Y if isinstance(scoring, str) else WORDS
    expected = cross_val_score(svc, X[:, features], y, cv=PredefinedSplit(FOLDS), scoring=scoring)
    assert fitness.score(Candidate(2.0, 0.2, np.array(features))) == pytest.approx(expected.mean())


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_scorers_of_probabilities_beat_a_guess(positive):
    fitness = RBFCrossValidation(
        X, WORDS, None, FOLDS, positive, coding=RBFCoding(4), scoring="neg_log_loss"
    )
    assert -0.55 < fitness.score(Candidate(2.0, 0.1, np.arange(4))) < 0


def test_a_candidate_that_reaches_the_cap_is_the_worst():
    fitness = RBFCrossValidation(X, Y, max_iter=3, coding=RBFCoding(4))
    assert fitness.score(Candidate(1.0, 0.1, np.arange(4))) == -np.inf


def test_each_feature_has_its_price():
    fitness = RBFCrossValidation(X, Y, coding=RBFCoding(4, "real", True), feature_penalty=0.2)
    found = fitness.evomed_evaluate(np.array([[0.3, 0.8, 1, 0, 0, 0], [0.3, 0.8, 0, 0, 0, 0]]))
    np.testing.assert_allclose(found.cost + found["score"], [0.05, 0.2])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.sampled_from(["real", "binary"]), st.floats(-5, 20), st.floats(-20, 3))
def test_both_codings_reach_all_of_the_ranges(name, log_C, log_gamma):
    coding = RBFCoding(3, name, select_features=True)
    genes = coding.representation.encode([coding.encode(2**log_C, 2**log_gamma)])[0]
    C, gamma, features = coding.decode(genes)
    np.testing.assert_allclose(np.log2([C, gamma]), [log_C, log_gamma], atol=0.11)
    assert features.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs the data"),
        ({"X": X, "y": Y, "pos_label": "ill"}, "pos_label names 'ill'"),
        ({"X": X, "y": Y, "folds": Y}, "each in two folds"),
        ({"X": X, "y": Y, "sample_weight": -Y}, "above zero"),
        ({"X": X, "y": Y, "class_weight": "even"}, "class_weight must be"),
    ],
)
def test_wrong_data_is_named(arguments, message):
    with pytest.raises(EvomedError, match=message):
        RecallWeightedSVM(**arguments).evomed_evaluate(genes_of(RBF), ALGORITHM)
