"""Reading a table from a file as people save it."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from evomed import EvomedError
from evomed.errors import suggestion
from evomed_learn.tables.formats import open_source
from evomed_learn.tables.layout import UNNAMED
from evomed_learn.tables.limits import check_size
from evomed_learn.tables.numerals import OTHER_MARK, Numerals, as_typed
from evomed_learn.tables.source import Source


def read_table(
    path: str | os.PathLike[str],
    as_text: Collection[str] = (),
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet or ARFF. Titles and empty rows are skipped.

    Parameters
    ----------
    as_text : names of columns, or their positions from 1, that are to stay as typed
    header : False if there is none; the columns are then called column_1 and so on
        True if the names are numbers.
    sheet : needed if a workbook holds several tables
    decimal : "." or ","; needed if the file leaves it open what 1,234 or 1.234 means
    """
    with open_table(path, header=header, sheet=sheet, decimal=decimal) as file:
        typed = {find_column(file.names, name) for name in as_text}
        with _naming(path):
            check_size(file.source.count_rows(), len(file.names))
        table = pd.concat(file.pieces(file.names, typed), ignore_index=True)
    padding = [name for name in table if UNNAMED.fullmatch(name) and table[name].isna().all()]
    return table.drop(columns=padding)


class TableFile:
    """An open table, which is read once and in pieces."""

    def __init__(self, path: Path, source: Source, decimal: str | None) -> None:
        self.path, self.source, self.decimal, self.names = path, source, decimal, source.names

    def pieces(self, wanted: Sequence[str], as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        """The wanted columns, some rows at a time."""
        numerals = None
        with _naming(self.path):
            for arrays in self.source.pieces:
                columns = dict(zip(self.names, arrays, strict=True))
                texts = {n: a for n, a in columns.items() if _is_text(a) and n not in as_text}
                numerals = numerals or Numerals(texts, self.source.separator, self.decimal)
                read = {
                    name: numerals.read(name, texts[name])
                    if name in texts
                    else _as_stored(columns[name], name in as_text)
                    for name in wanted
                }
                yield pd.DataFrame(read, index=pd.RangeIndex(len(arrays[0])), copy=False)
            if numerals is None:
                raise EvomedError("there are no rows under the header")


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Iterator[TableFile]:
    """Open a file as `read_table` does, for a table that need not fit in memory."""
    if decimal is not None and decimal not in OTHER_MARK:
        raise EvomedError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    with ExitStack() as stack:
        with _naming(path):
            source = stack.enter_context(open_source(Path(path), header, sheet))
            check_size(1, len(source.names))
        yield TableFile(Path(path), source, decimal)


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def find_column(names: Any, name: str, *, by_position: bool = True) -> str:
    """The table's spelling of a name, which may differ in case or spaces.

    A number that is no name is a position: 1 is the first column and -1 the last.
    `names` is a table or its names.
    """
    if name in names:
        return name
    names, key = list(names), name_key(name)
    if len(alike := [each for each in names if name_key(each) == key]) == 1:
        return str(alike[0])
    if by_position and not alike and re.fullmatch(r"-?[1-9]\d*", name):
        named = names[: 1 + max(i for i, n in enumerate(names) if not i or not UNNAMED.match(n))]
        if abs(position := int(name)) > len(named):
            raise EvomedError(f"there is no column {position}: the table has {len(named)}")
        return str(named[position - (position > 0)])
    raise EvomedError(f"the table has no column {name!r}; {suggestion(name, names)}")


@contextmanager
def _naming(path: object) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise EvomedError(f"{path}: it mixes encodings; save it as UTF-8 CSV") from error
    except (EvomedError, pa.ArrowException) as error:
        raise EvomedError(f"{path}: {error}") from error


def _is_text(array: Any) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def _as_stored(array: Any, as_text: bool) -> pd.Series:
    if as_text:
        return as_typed(array.cast(pa.string()))
    return array.to_pandas(date_as_object=False)
