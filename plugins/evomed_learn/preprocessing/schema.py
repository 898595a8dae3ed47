"""The schema of a table, learned from training rows. Every estimator uses it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import Struct, structs

from evomed import Array, EvomedError, suggestion
from evomed_learn.io.spellings import missing_keys
from evomed_learn.limits import check_size
from evomed_learn.notices import listing, notify, refuse_all
from evomed_learn.preprocessing.columns import CategoryColumn, Column, NumberColumn
from evomed_learn.preprocessing.counts import Patients
from evomed_learn.preprocessing.features import UNUSED, Feature, Kind, default_features
from evomed_learn.preprocessing.inference import IDENTIFIERS, learn_column
from evomed_learn.preprocessing.remarks import Remarks
from evomed_learn.preprocessing.rules import Rules, rules_for


class StoredFeature(Struct, frozen=True, omit_defaults=True):
    """A `Feature` that names its column."""

    column: str
    kind: Kind
    fill: float
    positions: tuple[int, ...] = ()
    label: str | None = None
    averaged: bool = False


class Schema(Struct, frozen=True, dict=True):
    """How a table's columns become features, which keep the user's units.

    Attributes
    ----------
    names : all columns' names, "x0" and so on if the table has none
    left_out : why a column is not used, by its name
    chosen : the features, where a method has chosen its own; None for one that no model reads
    """

    names: tuple[str, ...]
    named: bool
    columns: tuple[Column, ...]
    left_out: dict[str, str]
    chosen: tuple[StoredFeature | None, ...] | None = None

    def __post_init__(self) -> None:
        places = dict(enumerate(self.names))
        if any(places.get(column.position) != column.name for column in self.columns):
            raise ValueError("a column is not where the table has it")
        if len(set(self.names)) < len(self.names):
            raise ValueError("two columns have one name")
        by_name = {column.name: column for column in self.columns}
        for each in filter(None, self.chosen or ()):
            column = by_name.get(each.column)
            count = len(column.categories) if isinstance(column, CategoryColumn) else 0
            suits = each.kind != ("value" if count else "among")
            if not (column and suits and all(0 <= n < count for n in each.positions)):
                raise ValueError(f"a feature does not suit its column, {each.column!r}")

    @classmethod
    def learn(
        cls,
        table: pd.DataFrame,
        categorical: Any = None,
        missing_values: Any = None,
        groups: Any = None,
        counts: Array | None = None,
        identifiers: Collection[str] = (),
    ) -> "Schema":
        """`missing_values` maps columns to a value or a list, or is one for all columns.

        Rows of one group are one patient, and `counts` say how often each row counts.
        `identifiers` are columns that only the others or the target show to be ids.
        """
        patients = Patients.of(groups, counts)
        learned, problems = survey(table, categorical, missing_values, patients, identifiers)
        refuse_all(problems.values())
        left_out = {name: reason for name, reason in learned.items() if isinstance(reason, str)}
        for reason in dict.fromkeys(left_out.values()):
            alike = [name for name in left_out if left_out[name] == reason]
            notify(f"not used, as it {reason}: column {listing(alike, 20)}")
        columns = tuple(column for column in learned.values() if not isinstance(column, str))
        if not columns:
            reasons = "; ".join(f"{n!r} {reason}" for n, reason in list(left_out.items())[:5])
            raise EvomedError(
                f"the table has no column to learn from (n_samples={len(table)}): {reasons}"
            )
        return cls(column_names(table), is_named(table), columns, left_out)

    @cached_property
    def features(self) -> list[Feature]:
        """By default a number's value, and a 0/1 feature a category."""
        if self.chosen is None:
            return [feature for column in self.columns for feature in default_features(column)]
        by_name = {column.name: column for column in self.columns}
        return [
            Feature(by_name[each.column], *structs.astuple(each)[1:]) if each else UNUSED
            for each in self.chosen
        ]

    def with_features(self, features: Iterable[Feature]) -> "Schema":
        """The same columns, with just these features."""
        chosen = tuple(map(_stored, features))
        return Schema(self.names, self.named, self.columns, self.left_out, chosen)

    def extrapolating(self, extrapolates: bool) -> "Schema":
        """The same, with plausible values beyond the training range left as they are, or held."""
        columns = (
            structs.replace(each, extrapolates=extrapolates)
            if isinstance(each, NumberColumn) and not each.two_valued
            else each
            for each in self.columns
        )
        return Schema(self.names, self.named, tuple(columns), self.left_out, self.chosen)

    def reduced_to(self, inputs: Collection[int]) -> "Schema":
        """With nothing but the names of the columns that these features do not read."""
        used = set(self.names_of(inputs))
        columns = tuple(column for column in self.columns if column.name in used)
        features = (each if each.column.name in used else UNUSED for each in self.features)
        return Schema(self.names, self.named, columns, {}, tuple(map(_stored, features)))

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def names_of(self, inputs: Iterable[int]) -> list[str]:
        """The columns behind the features with these numbers."""
        return list(dict.fromkeys(self.features[index].column.name for index in inputs))

    def rules(self, inputs: Iterable[int]) -> Rules:
        """What is noted and withheld by a model that reads the features with these numbers."""
        return rules_for(self.features[index] for index in inputs)

    def encode(self, table: pd.DataFrame) -> Array:
        """One number for each of `columns`: a value held to its range, or a category's position.

        NaN stands for a missing value, and −1 for a new or rare level.
        """
        matrix = np.empty((len(table), len(self.columns)), order="F")
        for index, column in enumerate(self.columns):
            matrix[:, index] = column.encode(column.read(table.iloc[:, column.position]))
        return matrix

    def transform(
        self,
        table: pd.DataFrame,
        needed: Collection[int] | None = None,
        remarks: Remarks | None = None,
    ) -> Array:
        """The features, with none missing. Those not `needed` stay 0, and their columns unread.

        What is unusual about the rows is added to `remarks`.
        """
        features, by_position = self.features, defaultdict(list)
        if needed is None:
            check_size(len(table), len(features), "features (a category counts as one)")
        for index in range(len(features)) if needed is None else needed:
            if (position := features[index].column.position) >= 0:
                by_position[position].append(index)
        matrix = np.zeros((len(table), len(features)), order="F")
        if remarks:
            remarks.begin(len(table))
        for position, indices in sorted(by_position.items()):
            column = features[indices[0]].column
            reading = column.read(table.iloc[:, position])
            if remarks:
                remarks.add(column, reading)
            values = column.encode(reading)
            for index in indices:
                matrix[:, index] = features[index].from_encoded(values)
        if remarks:
            remarks.end()
        return matrix

    def release(self, table: pd.DataFrame, features: Array) -> None:
        """Give `transform`'s features those values back that were held though they are plausible.

        An exact relation to a numeric target would not hold for a value that was moved.
        """
        for index, (column, kind, *_) in enumerate(self.features):
            if kind == "value" and isinstance(column, NumberColumn):
                values = column.read(table.iloc[:, column.position]).values
                is_plausible = (values >= column.floor) & (values <= column.ceiling)
                features[is_plausible, index] = values[is_plausible]


def survey(
    table: pd.DataFrame,
    categorical: Any,
    missing_values: Any,
    patients: Patients,
    identifiers: Collection[str] = (),
) -> tuple[dict[str, Column | str], dict[str, str]]:
    """By name: each column as learned, or why it is left out; and what is wrong with the others."""
    names, named = column_names(table), is_named(table)
    check_size(len(table), len(names))
    if repeated := sorted(set(table.columns[table.columns.duplicated()])):
        raise EvomedError(f"more than one column is called {listing(repeated)}")
    codes = categorical_names(categorical, table)
    missing = missing_by_position(missing_values, names)
    learned: dict[str, Column | str] = {}
    problems = {}
    for i, (name, series) in enumerate(named_series(table)):
        if name in identifiers:
            learned[name] = IDENTIFIERS
            continue
        try:
            learned[name] = learn_column(
                name,
                i,
                series,
                missing.get(i, ()),
                patients,
                categorical=name in codes,
                named=named,
            )
        except EvomedError as error:
            problems[name] = str(error)
    return learned, problems


def _stored(feature: Feature) -> StoredFeature | None:
    return None if feature == UNUSED else StoredFeature(feature.column.name, *feature[1:])


def as_table(X: Any) -> pd.DataFrame:
    """Any two-dimensional input as a DataFrame, without a copy where none is needed."""
    if isinstance(X, pa.Table | pa.RecordBatch):
        X = X.to_pandas(date_as_object=False)
    if not isinstance(X, pd.DataFrame):
        from sklearn.utils import check_array

        # A list of rows may mix numbers and text, which numpy would all turn into text.
        given = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        cells = check_array(given, dtype=None, ensure_all_finite=False)
        X = pd.DataFrame(cells, columns=getattr(X, "columns", None), copy=False)
    if not all(X.shape):
        raise EvomedError(f"the table has {X.shape[0]} rows and {X.shape[1]} columns")
    return X.infer_objects()


def is_named(table: pd.DataFrame) -> bool:
    return all(isinstance(name, str) for name in table.columns)


def column_names(table: pd.DataFrame) -> tuple[str, ...]:
    return tuple(table.columns if is_named(table) else (f"x{i}" for i in range(table.shape[1])))


def named_series(table: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    return zip(column_names(table), (series for _, series in table.items()), strict=True)


def names_in(columns: Any, names: Sequence[str], setting: str) -> set[str]:
    """The columns that a setting lists."""
    return {names[position] for position in positions_of(as_list(columns), names, setting)}


def categorical_names(categorical: Any, table: pd.DataFrame) -> set[str]:
    return names_in(categorical, column_names(table), "categorical")


def missing_by_position(missing_values: Any, names: Sequence[str]) -> dict[int, tuple[str, ...]]:
    """The keys of the cells that each column declares missing."""
    if not isinstance(missing_values, Mapping):
        return dict.fromkeys(range(len(names)), _missing_keys(missing_values))
    positions = positions_of(missing_values, names, "missing_values")
    return dict(zip(positions, map(_missing_keys, missing_values.values()), strict=True))


def _missing_keys(values: Any) -> tuple[str, ...]:
    return missing_keys(as_list(values))


def as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def positions_of(columns: Iterable[Any], names: Sequence[str], setting: str) -> Iterator[int]:
    """A setting gives each column by its name, or by its position from 0."""
    by_name = {name: position for position, name in enumerate(names)}
    for column in columns:
        is_number = isinstance(column, int | np.integer) and not isinstance(column, bool)
        if is_number and 0 <= column < len(names):
            yield int(column)
        elif isinstance(column, str) and column in by_name:
            yield by_name[column]
        else:
            hint = suggestion(str(column), names)
            raise EvomedError(f"{setting} names {column!r}, which is no column; {hint}")
