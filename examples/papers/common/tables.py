"""The medical tables, from a folder, from OpenML or from scikit-learn, and their folds."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

OPENML = {"wisconsin": 15, "heart": 49, "pima": 37, "thyroid": 40497}
# The labels of the well and of the ill: a folder's, then OpenML's.
LABELS = {
    "wisconsin": {"benign": 0, "malignant": 1},
    "heart": {"absent": 0, "present": 1, "<50": 0, ">50_1": 1},
    "pima": {"negative": 0, "positive": 1, "tested_negative": 0, "tested_positive": 1},
    "thyroid": {"1": 1, "2": 2, "3": 3},
    "diabetes_labs": {"negative": 0, "positive": 1},
    "mammography": {"other": 0, "calcification": 1},
    "skin_lesions": {"nevus": 0, "melanoma": 1},
    "breast_cancer": {"benign": 0, "malignant": 1},
}
# OpenML spells out what the UCI's heart table codes as numbers.
HEART_WORDS = {
    "sex": {"female": 0, "male": 1},
    "cp": {"typ_angina": 1, "atyp_angina": 2, "non_anginal": 3, "asympt": 4},
    "fbs": {"f": 0, "t": 1},
    "restecg": {"normal": 0, "st_t_wave_abnormality": 1, "left_vent_hyper": 2},
    "exang": {"no": 0, "yes": 1},
    "slope": {"up": 1, "flat": 2, "down": 3},
    "thal": {"normal": 3, "fixed_defect": 6, "reversable_defect": 7},
}
# Columns go by position, since the sources name them differently.
CODES = {"heart": [2, 6, 10, 12]}
PIMA_UNMEASURED = slice(1, 6)
# The other columns were recorded for few nevi, so that a blank gives the label away.
LESION_COLUMNS = ["age", "region", "itch", "grew", "hurt", "changed", "bleed", "elevation"]


class MissingTableError(Exception):
    """The source has no such table."""


def read(name, folder=None):
    """Features and labels as published, with 1 for the ill. Without a folder, from OpenML."""
    table = _source(name, folder)
    if name == "diabetes_labs":
        # The size of Kim and Choi's private table.
        table = table.sample(frac=1, random_state=0)[:950]
        table["sex"] = (table["sex"] == "male").astype(int)
    if name == "skin_lesions":
        table = table.loc[table["diagnosis"].isin(LABELS[name]), [*LESION_COLUMNS, "diagnosis"]]
        table = pd.get_dummies(table, columns=LESION_COLUMNS[1:], drop_first=True, dtype=int)
        table["diagnosis"] = table.pop("diagnosis")
    return table.iloc[:, :-1], _coded(table.iloc[:, -1], LABELS[name]).to_numpy(int)


def load(name, folder=None):
    """The same, with blanks for the zeros that stand for "not measured"."""
    X, y = read(name, folder)
    if name == "pima":
        unmeasured = X.columns[PIMA_UNMEASURED]
        X[unmeasured] = X[unmeasured].replace(0, np.nan)
    return X, y


def _source(name, folder):
    """A table whose last column is the label."""
    if name == "breast_cancer":
        bundled = datasets.load_breast_cancer(as_frame=True)
        return bundled.data.assign(diagnosis=bundled.target_names[bundled.target])
    if folder is not None:
        if not (path := Path(folder) / f"{name}.csv").is_file():
            raise MissingTableError(f"there is no {path}")
        return pd.read_csv(path)
    if name not in OPENML:
        raise MissingTableError(f"OpenML lacks it; give --data a folder with {name}.csv")
    # Under pandas 3.1 the default parser fails on classes that are numbers, as thyroid's are.
    X, y = datasets.fetch_openml(
        data_id=OPENML[name], as_frame=True, return_X_y=True, parser="liac-arff"
    )
    if name == "heart":
        X = X.assign(**{key: _coded(X[key].dropna(), each) for key, each in HEART_WORDS.items()})
    return X.astype(float).assign(label=y)


def _coded(column, codes):
    words = column.astype(str)
    if len(unknown := words[~words.isin(codes)]):
        raise ValueError(f"{column.name} holds {unknown.iloc[0]!r}, not one of {list(codes)}")
    return words.map(codes)


def schema(name):
    """For scikit-learn's models, what evomed's do by themselves."""
    codes = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    columns = make_column_transformer(
        (codes, CODES.get(name, [])), remainder=SimpleImputer(strategy="median")
    )
    return make_pipeline(columns, StandardScaler())


def outer_folds(X, y, repeats=1, folds=5):
    """Training rows and labels, then test rows and labels. Each repeat shuffles anew."""
    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=0)
    for train, test in splitter.split(X, y):
        yield X.iloc[train], y[train], X.iloc[test], y[test]
