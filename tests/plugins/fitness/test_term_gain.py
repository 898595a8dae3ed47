import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import evomed
import evomed_plugins as ep
from evomed import EvomedError

NAMES = ["a", "b", "c"]
TREES = ep.Trees(ep.primitive_set(3, ["add", "mul", "max", "exp", "square"], weighted=False))
BREEDING = [TREES, ep.Tournament(), ep.TypedCrossover(), ep.ElitistReplacement()]


def genes(*formulas):
    return TREES.encode([ep.to_tree(TREES, ep.parse_formula(text, NAMES)) for text in formulas])


def rows(count=4000, strength=0.25):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, 3))
    return X, rng.random(count) < expit(X[:, 0] + strength * X[:, 1] * X[:, 2])


def regress(X, y):
    model = LogisticRegression(C=1e9, tol=1e-9).fit(X, y)
    return model.decision_function(X), log_loss(y, model.predict_proba(X), normalize=False)


def test_the_gain_is_about_what_refitting_with_the_term_saves():
    X, y = rows()
    scores, before = regress(X, y)
    _, after = regress(np.column_stack([X, X[:, 1] * X[:, 2]]), y)
    judged = ep.TermGain(X, y, scores=scores, terms=X).judge(
        TREES, genes("b*c", "1000 + b*c*7 + a", "a + b", "5")
    )
    assert before - after > 10
    np.testing.assert_allclose(judged["gain"][:2], before - after, rtol=0.08)
    np.testing.assert_allclose(judged["gain"][2:], 0, atol=1e-3)


def test_a_term_that_helps_one_of_three_classes_is_seen():
    X, y = rows(strength=1)
    classes = np.where(y, 2, np.arange(len(y)) % 2)
    scores, _ = regress(X, classes)
    gains = ep.TermGain(X, classes, scores=scores, terms=X).judge(TREES, genes("b*c", "a*b"))[
        "gain"
    ]
    assert gains[0] > 100 > 8 > gains[1]


def test_one_badly_predicted_row_promises_little():
    X, y = rows(200)
    X[:, 2], scores = np.arange(200) == 0, X[:, 0].copy()
    y[0], scores[0] = True, -15
    assert ep.TermGain(X, y, scores=scores).judge(TREES, genes("c"))["gain"][0] < 1.5


def test_weights_count_as_repeats():
    X, y = rows(300, strength=1)
    counts, trees = np.arange(300) % 3, genes("b*c", "square(a)")
    weighted = ep.TermGain(X, y, counts, X[:, 0], X)
    many, labels = X.repeat(counts, axis=0), y.repeat(counts)
    repeated = ep.TermGain(many, labels, None, many[:, 0], many)
    np.testing.assert_allclose(*(f.judge(TREES, trees).cost for f in (weighted, repeated)), 1e-3)


def test_charges_and_invalid_trees():
    fitness = ep.TermGain(*rows(), input_penalty=[1, 10, 100], constant_penalty=0.5, max_inputs=2)
    judged = fitness.judge(TREES, genes("max(a, 1)", "b*c", "a*b*c", "square(square(exp(a + 70)))"))
    assert judged["penalty"][:3].tolist() == [1.5, 110, 111]
    assert np.isinf(judged.cost).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"scores": [0.0, 1.0]}, "scores must be finite numbers for each of 50 rows"),
        ({"terms": np.full((50, 1), np.nan)}, "terms must be finite"),
        ({"scores": np.zeros(50), "y": np.arange(50)}, "class numbers 0 to 1"),
    ],
)
def test_a_model_that_does_not_fit_the_rows_is_refused(given, message):
    X, y = rows(50)
    with pytest.raises(EvomedError, match=message):
        ep.TermGain(**{"X": X, "y": y} | given).judge(TREES, genes("a"))


def test_log_loss_is_scikit_learns():
    X, y = rows(200)
    weights = np.arange(200) % 4
    expected = log_loss(y, expit(X[:, 0] + 2 * X[:, 1]), sample_weight=weights)
    cost = ep.LogLoss(X, y, weights).exact_cost(TREES, genes("a + 2*b")[0])
    assert cost == pytest.approx(expected)
    with pytest.raises(EvomedError, match="two classes, not 3"):
        ep.LogLoss(X, np.arange(200) % 3).exact_cost(TREES, genes("a")[0])


def first_population(*plugins, formulas):
    start = ep.StartFrom(formulas, NAMES)
    size = len(formulas)
    return evomed.evolve(
        [*BREEDING, *plugins, start], population_size=size, max_generations=0, seed=0
    )


def test_tuning_finds_planted_constants_and_passes_them_on():
    X, _ = rows(300)
    fitness = ep.MeanSquaredError(X, np.maximum(X[:, 0], 0.37) + 12 * X[:, 1])
    result = first_population(ep.ConstantTuning(fitness, 6), formulas=["max(a, -1) + 3*b", "c"])
    values = result.winner.genes["value"][0]
    np.testing.assert_allclose(values[values != 0], [0.37, 12], atol=0.02)
    assert result.best_fitness == pytest.approx(
        fitness.exact_cost(TREES, result.winner.genes[0]), abs=1e-6
    )
    assert result.population.genes[1].tobytes() == genes("c").tobytes()


def test_a_tuning_rate_of_zero_changes_nothing():
    tuning = ep.ConstantTuning(ep.LogLoss(*rows(100)), rate=0)
    assert (
        first_population(tuning, formulas=["9*a"]).winner.genes.tobytes() == genes("9*a").tobytes()
    )


def test_the_archive_keeps_the_best_of_each_combination_in_order():
    X, _ = rows(100)
    formulas = ["3*a", "1.1*a", "b*a", "a + b", "2*c"]
    result = first_population(ep.MeanSquaredError(X, X[:, 0]), ep.InputArchive(), formulas=formulas)
    assert result.state["archive"].genes.tobytes() == genes("1.1*a", "a + b", "2*c").tobytes()


@pytest.mark.parametrize(("rate", "size"), [(0, 9), (1, 3)])
def test_simplification_shortens_children_and_keeps_their_values(rate, size):
    X, _ = rows(100)
    plugins = [
        *(TREES, ep.RandomSelection(), ep.ElitistReplacement(0), ep.Simplification(rate=rate)),
        *(ep.MeanSquaredError(X, 6 * X[:, 0]), ep.StartFrom(["a + (a + a*(2 + 2))"] * 4, NAMES)),
    ]
    last = evomed.evolve(plugins, population_size=4, max_generations=1, seed=0).population
    assert TREES.sizes(last.genes).tolist() == [size] * 4
    np.testing.assert_allclose(last.cost, 0, atol=1e-10)
