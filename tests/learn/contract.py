"""What every estimator must do. A test class inherits a contract and defines `make`."""

import json
import pickle
import random
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import evomed_learn
from evomed import EvomedError, Interrupted, hookimpl
from evomed_learn.methods import BUILT_IN
from evomed_learn.notices import DataNotice
from evomed_plugins.cli import main
from learn.export.models import in_sqlite

ODD_NAMES = ["N", "E", "lambda", "HbA1c %", "BMI (kg/m2)"]


def patients(rows=120, seed=0):
    """A synthetic table with text and blanks, and the risk that its columns give."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "glucose": rng.normal(120, 30, rows).round(1),
            "smoker": rng.choice(["no", "yes"], rows),
            "ward": rng.choice(["north", "south", "None"], rows),
            "age": rng.integers(20, 80, rows).astype(float),
        }
    )
    risk = (table["glucose"] - 120) / 15 + 2 * (table["smoker"] == "yes") - 1
    table.loc[::9, "age"] = np.nan
    table.loc[::11, "ward"] = None
    return table, risk.to_numpy() + rng.normal(0, 0.2, rows)


class Interrupter:
    """Presses Ctrl-C once, in the first generation that it sees after the first population."""

    affects_result = False

    def __init__(self, armed=True):
        self.armed = armed

    @hookimpl
    def evomed_observe(self, run):
        if self.armed and run.generation >= 1 and not run.stop_reason:
            self.armed = False
            raise KeyboardInterrupt


class EstimatorContract:
    """`make(**settings)` returns an estimator with a fixed seed and a small budget."""

    pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
    # Settings for scikit-learn's checks, which fit about a hundred times.
    check_settings = {}  # noqa: RUF012
    has_own_threshold = False

    def make(self, **settings):
        raise NotImplementedError

    def data(self, rows=120, seed=0):
        return patients(rows, seed)

    def outputs(self, model, X):
        return model.predict_proba(X) if is_classifier(model) else model.predict(X)

    @pytest.fixture(scope="class")
    @classmethod
    def fitted(cls):
        contract = cls()
        return contract.make().fit(*contract.data())

    def test_scikit_learn_checks(self):
        excused = {"check_sample_weight_equivalence_on_dense_data": "the search is random"}
        if self.has_own_threshold:
            excused["check_classifiers_train"] = "the threshold, not the probability, decides"
        with warnings.catch_warnings(action="ignore"):
            check_estimator(self.make(**self.check_settings), expected_failed_checks=excused)

    def test_reports_its_search(self, fitted):
        assert fitted.n_evaluations_ == sum(fitted.logbook_.select("evals")) > 0
        assert {"gen", "evals", "best"} <= fitted.logbook_[0].keys()
        assert fitted.stop_reason_
        assert "glucose" in fitted.used_columns_

    def test_a_seed_gives_one_model_whatever_ran_before(self, fitted):
        states = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
        X, y = self.data()
        other_X, other_y = self.data(rows=60, seed=5)
        again = self.make().fit(other_X[["age", "glucose"]], other_y).fit(X, y)
        np.testing.assert_array_equal(self.outputs(again, X), self.outputs(fitted, X))
        assert random.getstate() == states[0]
        np.testing.assert_array_equal(np.random.get_state()[1], states[1])  # noqa: NPY002

    def test_two_jobs_give_the_same_model(self, fitted):
        X, y = self.data()
        parallel = self.make(n_jobs=2).fit(X, y)
        np.testing.assert_array_equal(self.outputs(parallel, X), self.outputs(fitted, X))

    def test_ctrl_c_leaves_a_usable_model_that_a_checkpoint_completes(self, tmp_path):
        X, y = self.data()
        journal = tmp_path / "journal"
        with pytest.raises(Interrupted) as interrupt:
            self.make(plugins=[Interrupter()], checkpoint=journal).fit(X, y)
        cut = interrupt.value.so_far
        assert cut.stop_reason_ == "interrupted"
        assert np.isfinite(self.outputs(cut, X)).all()
        resumed = self.make(plugins=[Interrupter(armed=False)], checkpoint=journal).fit(X, y)
        whole = self.make().fit(X, y)
        np.testing.assert_array_equal(self.outputs(resumed, X), self.outputs(whole, X))
        assert resumed.n_evaluations_ == whole.n_evaluations_

    def test_a_checkpoint_of_other_data_is_refused(self, tmp_path):
        journal = tmp_path / "journal"
        self.make(checkpoint=journal).fit(*self.data())
        before = journal.read_bytes()
        with pytest.raises(EvomedError, match="data"):
            self.make(checkpoint=journal).fit(*self.data(seed=1))
        assert journal.read_bytes() == before

    def test_no_time_still_gives_a_model(self):
        X, y = self.data()
        model = self.make(max_time=0).fit(X, y)
        assert model.stop_reason_ == "time"
        assert np.isfinite(self.outputs(model, X)).all()

    def test_reordered_or_extra_columns_are_refused(self, fitted):
        X, _ = self.data()
        for wrong in X[X.columns[::-1]], X.assign(extra=1.0):
            with pytest.raises(ValueError, match="feature names"):
                fitted.predict(wrong)

    def test_a_first_blank_is_filled_and_said(self, fitted):
        X, _ = self.data()
        with pytest.warns(DataNotice, match="(is missing|has a value).* and 115 more"):
            blank = self.outputs(fitted, X.assign(glucose=np.nan))
        filled = self.outputs(fitted, X.assign(glucose=round(X["glucose"].median())))
        # An additive model takes the average effect, which is near the median's.
        np.testing.assert_allclose(blank, filled, atol=0.1 if fitted.reads_columns else 1e-9)

    def test_ids_and_empty_columns_are_left_out_and_said(self, fitted):
        X, y = self.data()
        wider = X.assign(patient_id=np.argsort(np.argsort(y)) * 7 + 1000, comment=None)
        with pytest.warns(DataNotice) as notices:
            model = self.make().fit(wider, y)
        said = " ".join(str(notice.message) for notice in notices)
        assert "patient_id" in said
        assert "comment" in said
        np.testing.assert_array_equal(self.outputs(model, wider), self.outputs(fitted, X))

    def test_rows_without_weight_do_not_count(self, fitted):
        X, y = self.data()
        extra_X, extra_y = self.data(rows=30, seed=9)
        both = pd.concat([X, extra_X]), np.concatenate([y, extra_y])
        model = self.make().fit(*both, sample_weight=[1] * len(X) + [0] * len(extra_X))
        np.testing.assert_array_equal(self.outputs(model, X), self.outputs(fitted, X))

    def test_takes_groups(self):
        X, y = self.data()
        model = self.make().fit(X, y, groups=[f"p{row // 3}" for row in range(len(X))])
        assert "glucose" in model.used_columns_

    def test_loads_in_a_new_process_with_identical_outputs(self, fitted, tmp_path):
        X, _ = self.data(seed=1)
        evomed_learn.save(fitted, tmp_path / "model.json")
        X.to_csv(tmp_path / "new.csv", index=False)
        command = [sys.executable, "-m", "evomed_plugins", "predict", "model.json", "new.csv"]
        subprocess.run([*command, "-o", "out.csv"], cwd=tmp_path, check=True)
        # As text, since the parser of pandas 3.0 can miss a number's last bit.
        scored, expected = pd.read_csv(tmp_path / "out.csv", dtype=object), fitted.predict(X)
        np.testing.assert_array_equal(np.array(scored["prediction"], expected.dtype), expected)
        if is_classifier(fitted):
            np.testing.assert_array_equal(scored.iloc[:, 1:-1].map(float), fitted.predict_proba(X))

    def test_a_loaded_model_is_whole(self, fitted, tmp_path):
        evomed_learn.save(fitted, tmp_path / "first.json")
        loaded = pickle.loads(pickle.dumps(evomed_learn.load(tmp_path / "first.json")))
        evomed_learn.save(loaded, tmp_path / "second.json")
        first, second = (
            json.loads((tmp_path / f"{n}.json").read_text()) for n in ("first", "second")
        )
        assert first == second
        assert loaded.describe() == fitted.describe()
        assert type(clone(loaded)) is type(fitted)

    def test_nested_cross_validation(self):
        X, y = self.data()
        inner = GridSearchCV(self.make(), {"random_state": [0]}, cv=2, error_score="raise")
        assert cross_val_score(inner, X, y, cv=2, error_score="raise").mean() > 0.6


class RegressorContract(EstimatorContract):
    def test_learns(self, fitted):
        X, y = self.data(seed=1)
        assert r2_score(y, fitted.predict(X)) > 0.8


class ClassifierContract(EstimatorContract):
    def data(self, rows=120, seed=0):
        X, risk = patients(rows, seed)
        return X, np.where(risk > 0, "disease", "healthy")

    def test_learns(self, fitted):
        X, y = self.data(seed=1)
        assert fitted.classes_.tolist() == ["disease", "healthy"]
        assert roc_auc_score(y == "disease", fitted.predict_proba(X)[:, 0]) > 0.88
        assert fitted.score(X, y) > 0.78

    @pytest.mark.parametrize("wild", [999, 1e6])
    def test_one_wild_cell_spoils_neither_the_fit_nor_the_range(self, wild):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(1200, 3))
        y = X[:, 0] + rng.normal(0, 0.5, 1200) > 0
        X[0, 0] = wild
        model = self.make().fit(X[:200], y[:200])
        found = roc_auc_score(y[200:], model.predict_proba(X[200:])[:, 1])
        assert found > roc_auc_score(y[200:], X[200:, 0]) - 0.03
        assert "far outside" in model.check([[50, 0, 0]])[0]

    def test_three_text_labels_one_with_two_rows(self):
        X, y = self.data()
        y = y.astype(object)
        y[[3, 40]] = "rare"
        model = self.make().fit(X, y)
        probabilities = model.predict_proba(X)
        assert probabilities.shape == (len(X), 3)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert model.score(X, y) > 0.6

    def test_weights_that_add_up_to_one(self):
        X, y = self.data()
        model = self.make().fit(X, y, sample_weight=np.full(len(y), 1 / len(y)))
        assert np.mean(model.classes_[model.predict_proba(X).argmax(axis=1)] == y) > 0.75

    def test_a_wrong_positive_label_is_named(self):
        with pytest.raises(EvomedError, match=r"'ill'.*'disease', 'healthy'"):
            self.make(pos_label="ill").fit(*self.data())

    def test_command_line_with_odd_column_names(self, tmp_path, capsys):
        X, y = self.data()
        X.assign(extra=np.arange(len(X)) % 7).set_axis(ODD_NAMES, axis=1).assign(outcome=y).to_csv(
            tmp_path / "table.csv", index=False
        )
        estimator, table, path = self.make(), str(tmp_path / "table.csv"), str(tmp_path / "m.json")
        method = next(k for k, m in BUILT_IN.items() if m.estimator == type(estimator).__name__)
        defaults = type(estimator)().get_params()
        changed = {k: v for k, v in estimator.get_params().items() if v != defaults[k]}
        settings = [f"--set={name}={json.dumps(value)}" for name, value in changed.items()]
        options = ["--method", method, "--positive", "disease", "--jobs", "1", *settings]
        assert main(["fit", table, "--target", "outcome", "-o", path, *options]) == 0
        printed = capsys.readouterr().out
        assert main(["show", path]) == 0
        assert capsys.readouterr().out in printed
        assert main(["predict", path, table]) == 0
        header, *rows = capsys.readouterr().out.splitlines()
        assert header == "prediction,probability_disease,probability_healthy,note"
        assert np.mean([row.split(",")[0] for row in rows] == y) > 0.78


class FormulaContract:
    """For estimators with `formula_`; goes beside one of the contracts above."""

    def hard_rows(self):
        X, _ = self.data(seed=2)
        X.loc[:5, "glucose"] = [0, -40, np.nan, 1e-12, 1e4, 120]
        X.loc[6:8, "smoker"] = [" YES ", None, "sometimes"]
        return X

    def test_the_exports_are_the_model_and_withhold_the_same_rows(self, fitted):
        X, module = self.hard_rows(), {}
        exec(fitted.to_python(), module)  # noqa: S102
        rows, scored = X.to_dict("records"), in_sqlite(fitted.to_sql(), X)
        notes = fitted.check(X)
        assert scored.pop("note").tolist() == list(map(module["check"], rows)) == notes.tolist()
        kept = ~notes.str.contains("far outside|neither|none of").to_numpy()
        assert not kept[[0, 1, 3, 4]].any()
        assert scored["prediction"].notna().tolist() == kept.tolist()
        assert [module["predict"](row) is not None for row in rows] == kept.tolist()
        X, scored, rows = X[kept], scored[kept], X[kept].to_dict("records")
        function = module["predict_proba" if is_classifier(fitted) else "predict"]
        if is_classifier(fitted):
            labels = fitted.predict(X).tolist()
            assert scored.pop("prediction").tolist() == list(map(module["predict"], rows)) == labels
        for exported in scored.squeeze(), list(map(function, rows)):
            np.testing.assert_allclose(exported, self.outputs(fitted, X), rtol=1e-9, atol=1e-9)

    def test_the_sympy_export_is_the_model(self, fitted):
        import sympy

        X, schema = self.hard_rows(), fitted.schema_
        X = X.dropna() if fitted.model_.averages else X
        symbols = [sympy.Symbol(name) for name in schema.feature_names]
        values = sympy.lambdify(symbols, fitted.to_sympy())(*schema.transform(X).T)
        np.testing.assert_allclose(values, fitted.formula_values(X)[:, 0], rtol=1e-7, atol=1e-7)
