"""What both evolved SVMs must do, beyond the contract of all classifiers."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import evomed_learn
from evomed import EvomedError
from evomed_learn.methods.svm import training as svm_training
from evomed_learn.notices import DataNotice
from evomed_plugins.fitness.svm.solver import Solver
from kernel_examples import table
from learn.contract import ClassifierContract

SAVED = Path(__file__).parents[2] / "saved_models"


class SVMContract(ClassifierContract):
    has_own_threshold = True
    saved_name = ""

    @pytest.fixture
    def trainings(self, monkeypatch):
        """Each SVM's solver, and the rows that it was trained without."""
        seen, train = [], Solver.train

        def spy(solver, gram, C, without=None):
            seen.append((solver, without))
            return train(solver, gram, C, without)

        monkeypatch.setattr(Solver, "train", spy)
        return seen

    def test_pure_noise_scores_at_chance_on_held_out_rows(self):
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(2083, 44)), rng.integers(2, size=2083)
        model = self.make().fit(X[:83], y[:83])
        assert abs(balanced_accuracy_score(y[83:], model.predict(X[83:])) - 0.5) < 0.04
        probabilities = model.predict_proba(X[83:])[:, 1]
        assert abs(roc_auc_score(y[83:], probabilities) - 0.5) < 0.04
        assert np.mean(abs(probabilities - 0.5)) < 0.2

    def test_no_patient_is_on_both_sides_of_a_fold(self, trainings):
        X, y = table(rows=40)
        self.make().fit(X.repeat(3, axis=0), y.repeat(3), groups=np.arange(40).repeat(3))
        splits = np.array([without for _, without in trainings if without is not None])
        assert len(splits) > 10
        assert (np.ptp(splits.reshape(-1, 40, 3).astype(int), axis=2) == 0).all()

    def test_a_class_of_one_patient_is_named(self):
        X, y = self.data()
        groups = np.where(y == "disease", -1, np.arange(len(y)))
        with pytest.raises(EvomedError, match=r"'disease' is too small.* 1 patient"):
            self.make().fit(X, y, groups=groups)

    def test_a_long_table_is_searched_on_a_stated_subsample(self, trainings):
        X, _ = table(rows=600)
        y = X[:, 0] > np.sort(X[:, 0])[-13]
        with pytest.warns(DataNotice, match=r"the search sees \d+ of the 600 rows"):
            self.make(search_rows=100).fit(X, y)
        searched, last = trainings[0][0], trainings[-1][0]
        assert 95 <= len(searched.y) <= 105
        assert searched.y.sum() == 12
        assert np.average(searched.y, weights=searched.weights) == pytest.approx(12 / 600)
        assert len(last.y) == 600

    @pytest.mark.parametrize(("rare", "folds"), [(300, 2), (150, 4), (20, 5)])
    def test_a_long_table_is_calibrated_on_as_many_folds_as_hold_enough_rows(
        self, rare, folds, trainings, monkeypatch
    ):
        monkeypatch.setattr(svm_training, "CALIBRATION_ROWS", 200)
        X, _ = table(rows=700)
        y = X[:, 0] > np.sort(X[:, 0])[-rare - 1]
        model = self.make(search_rows=60).fit(X, y)
        assert sum(len(solver.y) == 700 for solver, _ in trainings) == 1 + folds
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.03)

    def test_one_gram_matrix_of_all_rows_is_held_at_a_time(self):
        X, y = table(rows=2000)
        model = self.make(search_rows=60).fit(X[:200], y[:200])
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.5 * 8 * 2000**2

    def test_too_large_a_table_is_refused_before_it_is_read(self):
        for rows, columns in (12_001, 1), (8000, 900):
            X = np.broadcast_to(0.0, (rows, columns))
            with pytest.raises(EvomedError, match="limits are 12,000 rows and 7,000,000 cells"):
                self.make().fit(X, np.arange(rows) % 2)

    def test_several_classes(self):
        X, y = table(rows=500, classes=3)
        model = self.make().fit(X[:150], y[:150])
        assert roc_auc_score(y[150:], model.predict_proba(X[150:]), multi_class="ovr") > 0.8
        np.testing.assert_array_equal(model.decision_function(X).argmax(axis=1), model.predict(X))

    def test_units_do_not_matter(self):
        X, y = table()
        expected = self.make().fit(X, y).predict_proba(X)
        X = X * [1e-12, 1, 1e12, 1]
        np.testing.assert_allclose(self.make().fit(X, y).predict_proba(X), expected, atol=1e-6)

    def test_patients_rows_are_kept_only_on_request_and_saving_then_says_so(self, tmp_path):
        X, y = table(rows=500)
        exact = self.make(keep_support_vectors=True).fit(X[:200], y[:200])
        with pytest.warns(DataNotice, match=f"{exact.n_support_.sum()} patients' rows"):
            evomed_learn.save(exact, tmp_path / "model.json")
        model = self.make().fit(X[:200], y[:200])
        assert not np.isin(model.model_.support_vectors, X).any()
        assert np.isin(exact.model_.support_vectors, X).any()
        assert model.n_support_.sum() <= 200 / 5
        areas = [roc_auc_score(y[200:], m.decision_function(X[200:])) for m in (model, exact)]
        assert areas[0] > areas[1] - 0.01

    def test_a_file_of_the_first_format_still_predicts(self):
        model = evomed_learn.load(SAVED / f"{self.saved_name}.json")
        rows = pd.DataFrame({"a": [0.5, -1.0], "b": [2.0, 0.0]})
        np.testing.assert_allclose(model.decision_function(rows), self.saved_decisions, atol=1e-6)

    @pytest.mark.parametrize(
        "damage",
        [
            lambda model: model["support_vectors"].pop(),
            lambda model: model["coefficients"][0].pop(),
            lambda model: model["kernel"]["means"].pop(),
            lambda model: model["kernel"].update(formula=["dot", 1.0, "y"]),
            lambda model: model["kernel"].update(formula=["sin", "x"]),
            lambda model: model["kernel"].update(formula=["p_distance", "x", "y", "x"]),
            lambda model: model["kernel"].update(formula=["system", "x"]),
            lambda model: model["kernel"].update(formula=["neg"] * 5000 + [1.0]),
        ],
    )
    def test_a_damaged_file_is_refused(self, damage, tmp_path):
        document = json.loads((SAVED / f"{self.saved_name}.json").read_text())
        damage(document["model"])
        (tmp_path / "model.json").write_text(json.dumps(document))
        with pytest.raises(EvomedError, match="damaged"):
            evomed_learn.load(tmp_path / "model.json")
