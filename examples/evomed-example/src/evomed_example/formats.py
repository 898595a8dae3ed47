"""An exporter and a reader."""

import json

import pandas as pd


def columns_as_json(estimator):
    """The columns that a fitted estimator needs."""
    return json.dumps(estimator.used_columns_)


def read_json_lines(path):
    """A table with one JSON object on each line."""
    return pd.DataFrame(map(json.loads, path.read_bytes().splitlines()))
