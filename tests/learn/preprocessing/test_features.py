"""Ranges, levels and features: what a schema learns from patients."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed_learn import SelfConfiguringRegressor, load, save
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.schema import Schema
from learn.export.models import assert_exports_agree, model_of

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")


def column_of(cells, **options):
    return Schema.learn(pd.DataFrame({"c": cells}), **options).columns[0]


@pytest.mark.parametrize("wild", [[999], [1e6], [-1e6], [1e6, 1e5, 999]])
def test_wild_cells_do_not_widen_the_range(wild):
    values = np.random.default_rng(0).normal(size=300)
    column = column_of([*values, *wild])
    assert -4 <= column.low <= -2
    assert 2 <= column.high <= 4
    assert -12 < column.floor < column.ceiling < 12


def test_one_patient_does_not_set_the_range_however_many_visits():
    ages, groups = [*range(30, 89), *[104.3] * 6], [*range(59), *[99] * 6]
    assert column_of(ages, groups=groups).high == 90
    assert column_of(ages).high == 105


@pytest.mark.parametrize(
    ("cells", "ends", "two_valued"),
    [
        ([0] * 500 + [1], (0, 1), True),
        ([0, 1] * 50 + [999], (0, 1), True),
        ([1, 2, 6], (1, 6), False),
        ([3] * 5 + [10] * 50 + [27] * 5, (3, 27), False),
        ([0] * 500 + [3.71], (0, 3.8), False),
    ],
)
def test_small_tables_and_rare_values_keep_their_range(cells, ends, two_valued):
    column = column_of(cells)
    assert (column.low, column.high, column.two_valued) == (*ends, two_valued)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.floats(-1e9, 1e9) | st.integers(0, 3), st.integers(1, 30)),
        min_size=2,
        max_size=12,
        unique_by=lambda row: float(row[0]),
    )
)
def test_whole_weights_are_counts(rows):
    values, counts = map(np.array, zip(*rows, strict=True))
    table = pd.DataFrame({"x": values, "level": [f"l{'abc'[n % 3]}" for n in range(len(rows))]})
    counted = Schema.learn(table, counts=counts)
    assert counted == Schema.learn(table.loc[table.index.repeat(counts)])
    assert len(np.unique(counted.encode(table)[:, 0])) > 1


def test_levels_are_named_by_patients_and_encoded_in_one_column():
    cells = ["north"] * 15 + ["south"] * 5 + ["annex"] * 8 + [None]
    table, groups = pd.DataFrame({"ward": cells}), [*range(20), *[20, 21] * 4, 22]
    schema = Schema.learn(table, groups=groups)
    assert (schema.columns[0].categories, schema.columns[0].shares) == (
        ("north", "south"),
        (0.75, 0.25),
    )
    np.testing.assert_array_equal(
        schema.encode(table)[:, 0], [0] * 15 + [1] * 5 + [-1] * 8 + [np.nan]
    )


def test_chosen_features_are_saved_and_exported(tmp_path):
    table = pd.DataFrame({"ward": ["north", "south", "east"] * 8, "lactate": [1, 2, 4, None] * 6})
    model = model_of(table, "`ward = east` + 2*`ward = north` + 3*`ward = south` + lactate")
    ward, lactate = model.schema_.columns
    chosen = [
        Feature.among(ward, [1, 2], 0.6),
        Feature.missing(lactate),
        Feature.among(ward, [0], 0.4, "eastern"),
        Feature.value(lactate),
    ]
    model.schema_ = model.schema_.with_features(chosen)
    names = ["ward in (north, south)", "lactate is missing", "eastern", "lactate"]
    assert model.schema_.feature_names == names
    new = pd.DataFrame({"ward": ["south", "west", None, "east"], "lactate": [None, 5, 1, 99]})
    expected = [[1, 1, 0, 2], [0.6, 0, 0.4, 4], [0.6, 0, 0.4, 1], [0, 0, 1, 4]]
    assert model.schema_.transform(new).tolist() == expected
    assert_exports_agree(model, new)
    model.n_evaluations_, model.stop_reason_, model.logbook_ = 0, "", []
    save(model, tmp_path / "m.json")
    assert load(tmp_path / "m.json").schema_.features == chosen


def test_a_regressor_learns_from_plausible_values_as_they_are():
    x = np.r_[np.linspace(0, 4, 98), 6.5, 1e6]
    line = SelfConfiguringRegressor(max_evaluations=2000, random_state=0)
    line.fit(x[:-1, None], 3 * x[:-1] + 1)
    np.testing.assert_allclose(line.predict([[1], [3], [6.5]]), [4, 10, 20.5], rtol=1e-3)
    schema = Schema.learn(table := pd.DataFrame({"x": x}))
    schema.release(table, features := schema.transform(table))
    assert features[-2:, 0].tolist() == [6.5, 6.5]
