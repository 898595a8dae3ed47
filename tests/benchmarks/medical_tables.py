"""The tables and the outer folds that several benchmarks share."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

POSITIVE = ("positive", "present", "malignant", "calcification")
CODES = {"heart": ["chest_pain_type", "resting_ecg", "st_slope", "thal"]}
PIMA_ZEROS = ["glucose", "diastolic_blood_pressure", "triceps_skinfold", "insulin", "bmi"]


def load(name, folder):
    """Features, and 1 for the ill. Of diabetes_labs, 950 rows: the size of the paper's table."""
    table = pd.read_csv(Path(folder) / f"{name}.csv")
    if name == "diabetes_labs":
        table = table.sample(frac=1, random_state=0)[:950]
        table["sex"] = (table["sex"] == "male").astype(int)
    if name == "pima":
        table[PIMA_ZEROS] = table[PIMA_ZEROS].replace(0, np.nan)
    return table.iloc[:, :-1], table.iloc[:, -1].isin(POSITIVE).to_numpy().astype(int)


def preparation(name):
    """For peers, what evomed does by itself."""
    codes = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    columns = make_column_transformer(
        (codes, CODES.get(name, [])), remainder=SimpleImputer(strategy="median")
    )
    return make_pipeline(columns, StandardScaler())


def outer_folds(X, y, repeats):
    splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(X, y)
    for train, test in splits:
        yield X.iloc[train], y[train], X.iloc[test], y[test]


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def main(description, *experiments):
    by_name = {each.__name__: each for each in experiments}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("experiment", choices=by_name)
    parser.add_argument("--data", required=True, metavar="FOLDER")
    parser.add_argument("--tables", nargs="+", default=["heart", "pima", "diabetes_labs"])
    parser.add_argument("--repeats", type=int, default=1, help="of the five outer folds")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        by_name[arguments.experiment](arguments)
