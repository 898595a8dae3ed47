"""Formula models written by hand, and the means to run their exports."""

import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pandas as pd

from evomed_learn import OffspringSelectionClassifier
from evomed_learn.io.cells import cell_key
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formula, FormulaModel
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins import parse_formula

AWKWARD = ['it\'s "x"; DROP TABLE patients; --', "<b>50% & $1_{a}^2 #~\\N</b>", "=1+1 {0} `q`"]


def model_of(table, *formulas, classes=("no", "yes"), thresholds=None, calibration=None, **given):
    """A fitted classifier whose formulas are these texts or expressions."""
    with warnings.catch_warnings(action="ignore"):
        schema = Schema.learn(table, **given)
    names = schema.feature_names
    parsed = tuple(Formula(parse_formula(f, names) if isinstance(f, str) else f) for f in formulas)
    if calibration is None and len(formulas) > 1:
        calibration = Calibration(tuple(map(tuple, np.eye(len(parsed)))), (0.0,) * len(parsed))
    calibration = calibration or Calibration(((0.0,), (0.7,)), (0.0, -0.25), (-30.0, 30.0))
    order = tuple(range(len(classes))) if thresholds else ()
    model = OffspringSelectionClassifier()
    model.model_ = FormulaModel(parsed, calibration, order, tuple(thresholds or ()))
    model.schema_, model.classes_ = schema, np.array(classes, dtype=object)
    model.n_features_in_, model.feature_names_in_ = table.shape[1], table.columns.to_numpy(object)
    model.logbook_, model.n_evaluations_, model.stop_reason_ = [], 0, "by hand"
    return model


def in_sqlite(query, table, name="patients"):
    """The query's result on a table whose cells keep their own types."""
    quoted = ['"' + each.replace('"', '""') + '"' for each in [name, *table.columns]]
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted[0]} ({', '.join(quoted[1:])})")
        marks = ", ".join("?" * table.shape[1])
        database.executemany(f"INSERT INTO {quoted[0]} VALUES ({marks})", rows)
        return pd.read_sql(query, database)


def expected_results(model, table):
    """What `evomed predict` gives: the label and the numbers, unless withheld, and the note."""
    features, remarks = model._read(table)
    if hasattr(model, "classes_"):
        found = {"prediction": model.classes_[model._decide(features)].astype(object)}
        probabilities = zip(model.classes_, model.model_.probabilities(features).T, strict=True)
        found |= {f"probability_{label}": values for label, values in probabilities}
    elif hasattr(model.model_, "output_values"):
        found = model.model_.output_values(features)
    else:
        found = {"prediction": model.model_.estimate(features)}
    expected = pd.DataFrame(found)
    expected.loc[remarks.withheld] = np.nan
    return expected.assign(note=model.check(table).tolist())


def assert_scored_alike(scored, model, table):
    expected = expected_results(model, table)
    assert list(scored) == list(expected)
    for name, values in expected.items():
        if values.dtype == float:
            np.testing.assert_allclose(scored[name].astype(float), values, rtol=0, atol=1e-9)
        else:
            # Some clients give every value as text, or whole numbers beside a NULL as floats.
            assert list(map(cell_key, scored[name])) == list(map(cell_key, values))
    assert scored["note"].tolist() == expected["note"].tolist()


def in_python(model, table):
    exec(model.to_python(), module := {})  # noqa: S102
    rows, names = table.to_dict("records"), list(expected_results(model, table.iloc[:1]))
    results = [{"prediction": module["predict"](r)} | (module["outputs"](r) or {}) for r in rows]
    scored = pd.DataFrame(results, columns=names).assign(note=list(map(module["check"], rows)))
    if hasattr(model, "classes_"):
        given = [module["predict_proba"](row) or [np.nan] * len(model.classes_) for row in rows]
        np.testing.assert_array_equal(given, scored.iloc[:, 1:-1].astype(float))
    return scored


def assert_exports_agree(model, table):
    """The SQL and the Python give `predict`, `predict_proba` and `check`, and withhold alike."""
    assert_scored_alike(in_python(model, table), model, table)
    if hasattr(model, "to_sql"):
        assert_scored_alike(in_sqlite(model.to_sql(), table), model, table)
