import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

import evomed_learn
import evomed_plugins as ep
from evomed import EvomedError
from evomed.testing import check_plugin
from evomed_learn import PointsClassifier
from evomed_learn.methods.points.conditions import roundest
from evomed_learn.methods.points.plugins import Cards, ItemCrossover, ItemMutation, ProjectionLoss
from evomed_learn.methods.points.refinement import refined
from evomed_learn.notices import DataNotice
from learn.contract import ClassifierContract, FormulaContract

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")


def small(**settings):
    return PointsClassifier(**{"max_generations": 2, "random_state": 0} | settings)


def quick(**settings):
    return PointsClassifier(**{"validation_fraction": 0, "random_state": 0} | settings)


class TestContract(ClassifierContract, FormulaContract):
    make = staticmethod(small)
    check_settings = {"max_evaluations": 30, "validation_fraction": 0}  # noqa: RUF012

    def test_three_text_labels_one_with_two_rows(self):
        X, y = self.data()
        y[[3, 40]] = "rare"
        with pytest.raises(EvomedError, match="cannot tell 3 classes apart"):
            self.make().fit(X, y)


def planted(rows, seed=0):
    """Patients, their outcomes, and their totals on the score that gave those."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("noise_")
    X = X.assign(
        age=rng.integers(20, 90, rows).astype(float),
        platelets=rng.integers(20, 300, rows),
        ward=rng.choice(["north", "south", "east"], rows, p=[0.3, 0.5, 0.2]),
        stroke=(rng.random(rows) < 0.3).astype(float),
    )
    total = 3 * (X.age > 60) + 2 * (X.platelets < 100) + 2 * (X.ward != "south") + X.stroke
    return X, (rng.random(rows) < expit(0.8 * total - 4)).astype(int), total


@pytest.fixture(scope="module")
def found():
    return PointsClassifier(max_points=3, random_state=0).fit(*planted(4000)[:2])


def test_finds_a_planted_score(found):
    assert found.score_card_.to_numpy().tolist() == [
        ["age > 60", 3],
        ["platelets < 100", 2],
        ["ward in (east, north)", 2],
        ["stroke = 1", 1],
    ]
    X, _, total = planted(500, seed=1)
    assert found.points(X).tolist() == total.tolist()
    table = found.risk_table_.set_index("total")["risk"]
    assert table.index.tolist() == sorted(set(total))
    np.testing.assert_allclose(table, expit(0.8 * table.index - 4), atol=0.05)
    np.testing.assert_allclose(found.predict_proba(X)[:, 1], table[total], rtol=1e-12)


def test_the_printed_card_gives_the_predictions(found):
    text, (X, _, total) = found.describe(), planted(500, seed=1)
    assert re.search(r"^age > 60 +3$", text, re.M)
    risks = {int(n): float(risk) for n, risk in re.findall(r"^ +(\d+) +([\d.]+)%$", text, re.M)}
    np.testing.assert_allclose(total.map(risks), 100 * found.predict_proba(X)[:, 1], atol=0.051)
    least = int(re.search(r"Threshold: 1 from a total of (\d+)", text)[1])
    assert found.predict(X).tolist() == (total >= least).tolist()


def test_the_report_shows_the_card(found, tmp_path):
    X, y, _ = planted(300, seed=1)
    evomed_learn.evaluate(found, X, y, external=True).write_report(tmp_path / "report.html")
    assert re.search(r"^age &gt; 60 +3$", (tmp_path / "report.html").read_text("utf-8"), re.M)


def test_a_missing_value_counts_as_the_usual_one_and_says_so(found):
    X, _, _ = planted(50, seed=1)
    blank, usual = X.assign(stroke=np.nan, ward=None), X.assign(stroke=0, ward="south")
    assert found.points(blank).tolist() == found.points(usual).tolist()
    assert found.check(blank)[0] == "ward is missing: took south; stroke is missing: took 0"
    assert "ward south, stroke 0." in found.describe()
    new = usual[:1].assign(ward="west")
    assert found.points(new) == found.points(usual[:1])
    assert found.check(new)[0] == "ward has a new or rare level: took south"


def test_a_missing_value_that_tells_is_an_item():
    X, y, _ = planted(1500)
    X.loc[(y == 0) & (X.index % 2 == 0), "age"] = np.nan
    model = quick().fit(X, y)
    assert model.score_card_.set_index("condition")["points"]["age is missing"] < 0
    assert f"counts as: age {X.age.median():g}" in model.describe()
    assert set(model.points(X)) <= set(model.risk_table_["total"])


def test_the_front_is_saved_with_a_card_of_each_size(found, tmp_path):
    evomed_learn.save(found, tmp_path / "score.json")
    loaded, (X, y, _) = evomed_learn.load(tmp_path / "score.json"), planted(2000, seed=1)
    assert loaded.front_["n_terms"].tolist() == [0, 1, 2, 3, 4]
    assert loaded.front_["validation_loss"].is_monotonic_decreasing
    assert loaded.pick(1).score_card_.to_numpy().tolist() == [["age > 60", 1]]
    areas = [roc_auc_score(y, loaded.pick(n).points(X)) for n in range(5)]
    assert areas == sorted(set(areas))


def test_a_file_whose_points_are_not_its_model_is_refused(found, tmp_path):
    evomed_learn.save(found, path := tmp_path / "score.json")
    document = json.loads(path.read_text())
    document["model"]["points"][1] = 1
    path.write_text(json.dumps(document))
    with pytest.raises(EvomedError, match="points do not match"):
        evomed_learn.load(path)


@pytest.mark.parametrize(("items", "points"), [(1, 5), (3, 1), (12, 9)])
def test_the_limits_hold(items, points):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    model = quick(max_items=items, max_points=points).fit(X, rng.random(600) < expit(X.sum(axis=1)))
    assert model.n_items_ == len(set(model.score_card_["condition"])) == items
    assert model.score_card_["points"].between(1, points).all()


def test_the_constraints_hold_on_every_card():
    X, y, _ = planted(1500)
    model = quick(
        force=["noise_0", "stroke"], monotonic_cst={"age": -1}, reference={"ward": "east"}
    )
    model.fit(X, y)
    for n in model.front_["n_terms"]:
        card = model.pick(n)
        assert {"noise_0", "stroke"} <= set(card.used_columns_)
        assert (card.points(X.assign(age=80)) <= card.points(X.assign(age=30))).all()
    assert model.score_card_.set_index("condition")["points"]["ward = south"] < 0


def test_a_forced_direction_against_the_data_is_kept_and_said():
    X, y, _ = planted(600)
    with pytest.warns(DataNotice, match="against the direction set for 'age'"):
        model = quick(force="age", monotonic_cst={"age": -1}).fit(X, y)
    for n in model.front_["n_terms"]:
        old, young = (model.pick(n).predict_proba(X.assign(age=age))[:, 1] for age in (89, 20))
        assert (old < young).all()


def test_noise_gets_no_items():
    X, y, _ = planted(300)
    model = small().fit(X.filter(like="noise"), y)
    assert model.n_items_ == 0
    np.testing.assert_allclose(model.risk_table_.to_numpy(), [[0, y.mean()]], atol=0.002)
    assert "base rate" in model.describe()


def test_a_sensitivity_holds_on_new_patients():
    model, (X, y, _) = small(sensitivity=0.9).fit(*planted(800)[:2]), planted(5000, seed=1)
    assert 0.88 < recall_score(y, model.predict(X)) < 0.98


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_items": 0}, "max_items"),
        ({"max_points": 2.5}, "max_points"),
        ({"max_items": 1, "force": ["age", "ward"]}, "more items than max_items"),
        ({"plugins": [ep.Integers(0, 5, 3)]}, "makes its own cards"),
        ({"sensitivity": 0.9}, "needs held-out rows"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(EvomedError, match=message):
        quick(**settings).fit(*planted(100)[:2])


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [(58, 63, 60), (121, 127, 125), (0, 1, 0), (-3, 8, 0), (7.31, 7.36, 7.35), (-104, -97, -100)],
)
def test_cuts_are_round(low, high, cut):
    assert roundest(low, high) == cut


@given(st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=2, unique=True))
def test_a_cut_parts_its_two_values(ends):
    low, high = sorted(ends)
    assert low <= roundest(low, high) < high


def problem(seed=0):
    rng = np.random.default_rng(seed)
    met = (rng.random((200, 12)) < 0.4).astype(float)
    target = met @ rng.random(12) + rng.normal(size=200)
    gram = 200 * np.cov(np.c_[met, target].T, bias=True)
    return met, target, Cards(np.ones((4, 12), bool), 5), ProjectionLoss(gram)


def test_the_loss_is_that_of_least_squares():
    met, target, cards, fitness = problem()
    holder = type("Algorithm", (), {"representation": cards})
    found = fitness.evomed_evaluate(cards.draw(50, np.random.default_rng(0)), holder)
    for (conditions, points), cost in zip(found.genes.swapaxes(1, 2), found.cost, strict=True):
        assert len(set(conditions)) == 4
        squares = np.polyfit(met[:, conditions] @ points, target, 1, full=True)[1]
        np.testing.assert_allclose(cost, squares / 2)


def test_the_plugins_conform():
    *_, cards, fitness = problem()
    check_plugin(fitness, [cards, ItemCrossover(), ItemMutation()])


def test_refining_leaves_no_better_item():
    met, target, cards, _ = problem()
    values, y = (met * np.resize([1, -1], 12)).T.astype(np.int8), target > np.median(target)
    genes = refined(
        np.array([[0, 1], [1, 5], [2, 1], [3, 2]]), cards, values, np.array([~y, y], float)
    )

    def auc(conditions, points):
        return roc_auc_score(y, points @ values[conditions])

    others = genes[1:].tolist()
    tried = [[[n, p], *others] for n in set(range(12)) - {*genes[1:, 0]} for p in range(1, 6)]
    assert auc(*genes.T) == pytest.approx(max(auc(*np.transpose(card)) for card in tried))
