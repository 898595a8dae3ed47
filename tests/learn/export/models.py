"""Formula models written by hand, and the means to run their exports."""

import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pandas as pd

from evomed_learn import OffspringSelectionClassifier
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


def assert_exports_agree(model, table):
    """The SQL and the Python give `predict`, `predict_proba` and `check`, and withhold alike."""
    features, remarks = model._read(table)
    labels = model.classes_[model.model_.decide(features)].astype(object)
    probabilities, notes = model.model_.probabilities(features), model.check(table).tolist()
    labels[remarks.withheld], probabilities[remarks.withheld] = None, np.nan
    scored, module = in_sqlite(model.to_sql(), table), {}
    names = [f"probability_{each}" for each in model.classes_]
    assert list(scored) == ["prediction", *names, "note"]
    assert [None if pd.isna(each) else each for each in scored["prediction"]] == labels.tolist()
    np.testing.assert_allclose(scored[names].astype(float), probabilities, rtol=0, atol=1e-9)
    exec(model.to_python(), module)  # noqa: S102
    rows = table.to_dict("records")
    assert [module["predict"](row) for row in rows] == labels.tolist()
    exported = [module["predict_proba"](row) or [np.nan] * len(names) for row in rows]
    np.testing.assert_allclose(exported, probabilities, rtol=0, atol=1e-9)
    assert scored["note"].tolist() == [module["check"](row) for row in rows] == notes
