"""Reading a table from a file as people save it."""

import math
import os
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from lzma import LZMAError
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa

from evomed import EvomedError
from evomed_learn.io.formats import open_source
from evomed_learn.io.numerals import OTHER_MARK, Numerals, as_typed
from evomed_learn.io.source import Options, Source
from evomed_learn.limits import check_size
from evomed_learn.notices import notify
from evomed_plugins.column_names import UNNAMED, find_column

# Under fewer rows, a sum may be chance.
MIN_ROWS_TOTALLED = 10


def read_table(
    path: str | os.PathLike[str],
    as_text: Collection[str] = (),
    *,
    categorical: Collection[str] = (),
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, ARFF, or a file of SPSS, Stata or SAS.

    Titles, footnotes and empty rows are skipped.

    Parameters
    ----------
    as_text : names of columns, or their positions from 1, that are to stay as typed
    categorical : columns of codes, which stay text, so that 250 and 250.0 remain two
    header : False if there is none; the columns are then called column_1 and so on
        True if the names are numbers.
    sheet : needed if a workbook holds several tables
    decimal : "." or ","; needed if the file leaves it open what 1,234 or 1.234 means
    encoding : such as "cp1250"; needed if the letters come out wrong
    """
    with open_table(path, header=header, sheet=sheet, decimal=decimal, encoding=encoding) as file:
        typed = {find_column(file.columns, name) for name in as_text}
        return file.read(typed, {find_column(file.columns, name) for name in categorical})


class TableFile:
    """An open table, which is read once and in pieces.

    Attributes
    ----------
    columns : the `names` that a position counts, so without those of empty, unnamed columns
    """

    def __init__(self, path: Path, source: Source, decimal: str | None) -> None:
        self.path, self.source, self.decimal = path, source, decimal
        self.names = self.columns = source.names
        self._arrays = source.pieces
        if any(map(UNNAMED.fullmatch, self.names)) and (first := next(source.pieces, None)):
            self._arrays = chain([first], source.pieces)
            pairs = zip(self.names, first, strict=True)
            self.columns = [name for name, cells in pairs if not _is_padding(name, cells)]

    def read(self, as_text: Collection[str], codes: Collection[str]) -> pd.DataFrame:
        """The whole table, without a row of totals, and columns with neither name nor cells."""
        with _naming(self.path):
            check_size(self.source.count_rows(), len(self.names))
        table = pd.concat(self.pieces(self.names, as_text, codes), ignore_index=True)
        padding = [name for name in table if UNNAMED.fullmatch(name) and table[name].isna().all()]
        if _ends_in_totals(table):
            notify("left out the last row, as it holds the totals of the others")
            table = table.iloc[:-1]
        return table.drop(columns=padding)

    def pieces(
        self, wanted: Sequence[str], as_text: Collection[str] = (), codes: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """The wanted columns, some rows at a time."""
        numerals = None
        with _naming(self.path):
            for arrays in self._arrays:
                columns = dict(zip(self.names, arrays, strict=True))
                texts = {n: a for n, a in columns.items() if _is_text(a) and n not in as_text}
                numerals = numerals or Numerals(texts, self.source.separator, self.decimal)
                read = {}
                for name in wanted:
                    if name not in texts:
                        read[name] = _as_stored(columns[name], name in as_text)
                    elif name in codes:
                        read[name] = numerals.read_codes(name, texts[name])
                    else:
                        read[name] = numerals.read(name, texts[name])
                yield pd.DataFrame(read, index=pd.RangeIndex(len(arrays[0])))
            if numerals is None:
                raise EvomedError("there are no rows under the header")


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    keep_empty: bool = False,
) -> Iterator[TableFile]:
    """Open a file as `read_table` does, for a table that need not fit in memory.

    With `keep_empty`, empty rows stay, so that results can stand beside the file's rows.
    """
    if decimal is not None and decimal not in OTHER_MARK:
        raise EvomedError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    with ExitStack() as stack:
        with _naming(path):
            options = Options(header, sheet, encoding, keep_empty)
            source = stack.enter_context(open_source(Path(path), options))
            check_size(1, len(source.names))
            file = TableFile(Path(path), source, decimal)
        yield file


@contextmanager
def _naming(path: object) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise EvomedError(
            f"{path}: it is not all in {error.encoding}; save it as UTF-8, or name its --encoding"
        ) from error
    except (EOFError, OSError, BadZipFile, LZMAError, zlib.error) as error:
        # gzip and bz2 raise an OSError that is not the system's.
        if getattr(error, "errno", None):
            raise
        raise EvomedError(f"{path}: it is damaged or cut short: {error}") from error
    except (EvomedError, pa.ArrowException) as error:
        raise EvomedError(f"{path}: {error}") from error


def _ends_in_totals(table: pd.DataFrame) -> bool:
    """Whether each number in the last row is its column's sum, and one is larger than any above."""
    last = table.iloc[-1:].select_dtypes("number").dropna(axis=1)
    if len(table) <= MIN_ROWS_TOTALLED or last.empty:
        return False
    # One column at a time, as the first usually tells.
    if not all(math.isclose(table[n].iloc[:-1].sum(), last[n].item(), rel_tol=1e-3) for n in last):
        return False
    # Rare counts can add up by chance, but a row of totals has no patient's sex or diagnosis.
    words = table.iloc[-1:].select_dtypes(exclude="number").dropna(axis=1)
    if not words.empty and all(table[n].astype(str).duplicated().iloc[-1] for n in words):
        return False
    return any(last[name].item() > table[name].iloc[:-1].max() for name in last)


def _is_padding(name: str, array: Any) -> bool:
    return bool(UNNAMED.fullmatch(name) and _as_stored(array, as_text=True).isna().all())


def _is_text(array: Any) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def _as_stored(array: Any, as_text: bool) -> Any:
    if as_text:
        return as_typed(array.cast(pa.string()))
    return array.to_pandas(date_as_object=False)
