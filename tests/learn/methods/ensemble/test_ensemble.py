import pickle
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evomed_learn
from evomed import EvomedError, hookimpl
from evomed.algorithm import map_here
from evomed_learn import EnsembleClassifier
from evomed_learn.methods.ensemble import members
from evomed_learn.notices import DataNotice
from evomed_plugins import MeanSquaredError
from learn.contract import ClassifierContract, patients

SAVED = Path(__file__).parents[2] / "saved_models" / "ensemble_1.json"


def small(**settings):
    budget = {"population_size": 20, "max_evaluations": 720, "random_state": 0}
    return EnsembleClassifier(**budget | {"n_networks": 2, "n_formulas": 1} | settings)


def of_classifiers(*classifiers, **settings):
    return small(n_networks=0, n_formulas=0, classifiers=classifiers, **settings)


class TestContract(ClassifierContract):
    make = staticmethod(small)
    check_settings = {"n_networks": 1, "n_formulas": 0, "max_evaluations": 120}  # noqa: RUF012


def plane(rows=400, seed=0):
    X = np.random.default_rng(seed).uniform(size=(rows, 2))
    return X, (X > 0.3).all(axis=1).astype(int)


class Echo(ClassifierMixin, BaseEstimator):
    """Says whether one column passes 0.3, and remembers the rows that it was given."""

    fits = []  # noqa: RUF012

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_, self.rows_ = np.unique(y), X
        self.fits.append(X)
        return self

    def predict(self, X):
        return (X[:, self.column] > 0.3).astype(int)


def test_the_formula_finds_what_no_average_can_and_drops_the_rest():
    pool = Echo(0), DummyClassifier(), Echo(1), DummyClassifier(strategy="most_frequent")
    model = of_classifiers(*pool, consensus=0, max_evaluations=3000).fit(*plane())
    X, y = plane(seed=1)
    assert model.formula_ in ("min(S0, S1)", "min(S1, S0)", "S0 * S1", "S1 * S0")
    assert sorted(member.column for member in model.members_.values()) == [0, 1]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], np.clip(y, 0.001, 0.999))


@pytest.mark.parametrize("pos_label", [0, 1, None])
def test_the_printed_formula_is_the_model(pos_label):
    X, y = load_iris(return_X_y=True) if pos_label is None else plane()
    members = GaussianNB(), KNeighborsClassifier(15), LogisticRegression(max_iter=500)
    model = of_classifiers(*members, pos_label=pos_label).fit(X, y)
    names = {"mean": lambda a, b: (a + b) / 2, "min": np.minimum, "max": np.maximum}
    names |= {"sin": np.sin, "sqrt": lambda a: abs(a) ** 0.5}
    names |= {name: member.predict_proba(X) for name, member in model.members_.items()}
    values = np.clip(eval(model.formula_, names), 0.001, 0.999)  # noqa: S307
    assert set(re.findall(r"S\d", model.formula_)) == model.members_.keys()
    if pos_label is None:
        np.testing.assert_allclose(model.predict_proba(X), values / values.sum(1, keepdims=True))
    else:
        np.testing.assert_allclose(model.predict_proba(X)[:, pos_label], values[:, pos_label])


def test_averages_and_the_best_member():
    X, y = plane()
    # Within the range, so that the estimators get what their peers do.
    X = np.clip(X, 0.1, 0.9)
    members = DummyClassifier(), GaussianNB(), LogisticRegression()
    mean, weighted, best = (
        of_classifiers(*members, combine=how).fit(X, y) for how in ("mean", "weighted", "best")
    )
    voting = VotingClassifier(list(zip("abc", members, strict=True)), voting="soft").fit(X, y)
    np.testing.assert_allclose(mean.predict_proba(X), voting.predict_proba(X))
    np.testing.assert_allclose(best.predict_proba(X), GaussianNB().fit(X, y).predict_proba(X))
    assert (best.formula_, mean.stop_reason_) == ("S0", "complete")
    shares = dict(zip(weighted.members_.values(), weighted.model_.weights, strict=True))
    assert [type(member) for member in shares][:2] == [GaussianNB, LogisticRegression]
    assert weighted.model_.weights[0] > 0.5
    expected = sum(share * member.predict_proba(X) for member, share in shares.items())
    np.testing.assert_allclose(weighted.predict_proba(X), expected, atol=1e-4)


def test_members_first_miss_whole_patients_and_then_learn_from_all(monkeypatch):
    monkeypatch.setattr(Echo, "fits", [])
    X, y = (each.repeat(3, axis=0) for each in plane(100))
    of_classifiers(Echo(), combine="best").fit(X, y, groups=np.arange(300) // 3)
    first, last = Echo.fits
    assert (len(first), len(last)) == (225, 300)
    assert set(np.unique(first[:, 0], return_counts=True)[1]) == {3}


def test_bagging_draws_whole_patients_and_keeps_every_class():
    X, y = (each.repeat(3, axis=0) for each in plane(200))
    y[:3] = 2
    model = of_classifiers(*[Echo()] * 12, bagging=True, combine="mean")
    members = model.fit(X, y, groups=np.arange(600) // 3).members_.values()
    counts = [np.unique(member.rows_[:, 0], return_counts=True)[1] for member in members]
    assert all((each % 3 == 0).all() for each in counts)
    assert np.mean([len(each) for each in counts]) / 200 == pytest.approx(1 - 1 / np.e, abs=0.03)
    assert len({member.rows_.tobytes() for member in members}) == 12
    assert all(len(member.classes_) == 3 for member in members)


def test_bagged_networks_and_formulas():
    model = small(bagging=True, combine="mean", max_evaluations=2000).fit(*plane())
    assert sorted(model.members_) == ["F0", "N0", "N1"]
    assert model.members_["N0"].scales != model.members_["N1"].scales
    assert model.score(*plane(seed=1)) > 0.85


def test_scikit_learn_members_are_seeded_and_pickled_but_not_saved(tmp_path):
    X, y = plane()
    forest = make_pipeline(StandardScaler(), RandomForestClassifier(3))
    model, again = (
        of_classifiers(SVC(), forest, combine="mean").fit(X, y, 1.0 + y) for _ in range(2)
    )
    copied = pickle.loads(pickle.dumps(again))
    np.testing.assert_array_equal(model.predict_proba(X), copied.predict_proba(X))
    assert forest[-1].random_state is None
    assert "SVC(" in model.describe()
    with pytest.raises(EvomedError, match=r"scikit-learn member (SVC|Pipeline)"):
        evomed_learn.save(model, tmp_path / "m.json")
    assert not list(tmp_path.iterdir())
    with pytest.raises(EvomedError, match="KNeighborsClassifier cannot take sample weights"):
        of_classifiers(KNeighborsClassifier()).fit(X, y, 1.0 + y)


def test_a_dropped_scikit_learn_member_does_not_stop_saving(tmp_path):
    X, y = plane()
    model = small(classifiers=[DummyClassifier()], combine="best").fit(X, y)
    evomed_learn.save(model, tmp_path / "m.json")
    loaded = evomed_learn.load(tmp_path / "m.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


class Backwards:
    """A user's way of spreading tasks, which can press Ctrl-C before the last."""

    def __init__(self, interrupts=False):
        self.interrupts, self.tasks = interrupts, 0

    @hookimpl
    def evomed_map(self, function, shared, tasks):
        def run(shared, task):
            self.tasks += 1
            if self.interrupts and self.tasks == len(tasks):
                raise KeyboardInterrupt
            return function(shared, task)

        return map_here(run, shared, tasks[::-1])[::-1]


def test_members_go_through_the_users_map_with_a_stage_each(tmp_path):
    X, y = plane()
    spreader = Backwards()
    model = small(plugins=[spreader], checkpoint=tmp_path / "journal").fit(X, y)
    assert spreader.tasks == 3
    assert model.model_ == small().fit(X, y).model_
    assert model.n_evaluations_ == 720
    with closing(sqlite3.connect(tmp_path / "journal")) as journal:
        stages = {name for (name,) in journal.execute("SELECT name FROM stages")}
    assert stages == set(model.logbook_.select("stage"))
    assert stages == {"network 1", "network 2", "formula 1 formula", "combination"}


def test_ctrl_c_between_members_combines_those_that_there_are():
    model = small(plugins=[Backwards(interrupts=True)], combine="mean")
    with pytest.raises(KeyboardInterrupt):
        model.fit(*plane())
    assert sorted(model.members_) == ["F0", "N0"]


def test_once_time_is_up_no_member_is_begun_and_a_checkpoint_goes_on(tmp_path):
    X, y = plane()
    with pytest.warns(DataNotice) as notices:
        cut = small(max_time=0, checkpoint=tmp_path / "journal").fit(X, y)
    assert "the pool has 1 of its 3 members" in str(notices[0].message)
    assert set(cut.logbook_.select("stage")) == {"network 1", "combination"}
    assert small(checkpoint=tmp_path / "journal").fit(X, y).model_ == small().fit(X, y).model_


@pytest.mark.parametrize("kinds", [{"n_networks": 0}, {"n_formulas": 0}])
def test_members_of_a_wide_table_get_its_telling_features_under_their_own_names(kinds, monkeypatch):
    monkeypatch.setattr(members, "MAX_FEATURES", 3)
    X = np.random.default_rng(0).normal(size=(800, 40))
    y = X[:, 17] + X[:, 31] > 0
    with pytest.warns(DataNotice, match="3 of 40 features that screening"):
        model = small(max_evaluations=4000, **kinds).fit(X[:300], y[:300])
    assert {"x17", "x31"} <= set(model.used_columns_)
    assert model.score(X[300:], y[300:]) > 0.9


def test_a_saved_ensemble_still_loads():
    X, _ = patients(4, seed=3)
    probabilities = evomed_learn.load(SAVED).predict_proba(X)[:, 1]
    np.testing.assert_allclose(
        probabilities, [0.98370056, 0.008884622, 0.97092672, 0.32143568], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_networks": 0, "n_formulas": 0}, "pool is empty"),
        ({"n_networks": -1}, "n_networks"),
        ({"combine": "weigthed"}, "did you mean 'weighted'"),
        ({"bagging": "no"}, "True or False"),
        ({"classifiers": SVC()}, "must be a list"),
        ({"classifiers": [LinearRegression()]}, "LinearRegression.* no scikit-learn classifier"),
        ({"plugins": [MeanSquaredError()]}, "MeanSquaredError"),
        ({"activations": ["swish"]}, "swish"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(EvomedError, match=message):
        small(**settings).fit(*plane())
