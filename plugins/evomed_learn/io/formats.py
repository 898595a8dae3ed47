"""Each format of file, opened by its library."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from evomed import EvomedError, catalogue, suggestion
from evomed_learn import limits
from evomed_learn.io.delimited import delimited, encoding_of
from evomed_learn.io.layout import Row, clean_names, find_layout
from evomed_learn.io.source import Source, in_pieces, rows_at_once
from evomed_learn.notices import listing


@dataclass(frozen=True)
class Format:
    """A built-in reader. Beyond the hook's contract, it takes options and reads in pieces.

    Attributes
    ----------
    open : gives the `Source` of a path, its open file, `header` and `sheet`
    starts : the bytes that show a file to be of this format, whatever its name
    """

    open: Callable[[Path, IO[bytes], bool | None, str | None], Source]
    starts: tuple[bytes, ...] = ()

    def __call__(self, path: Path) -> Any:
        return catalogue().component("read-table")(path)


@contextmanager
def open_source(path: Path, header: bool | None, sheet: str | None) -> Iterator[Source]:
    readers = catalogue().offered["readers"]
    suffixes = [suffix for suffix in readers if path.name.lower().endswith(suffix.lower())]
    reader = readers[max(suffixes, key=len)].load() if suffixes else DELIMITED
    with path.open("rb") as file:
        if not file.seekable():
            raise EvomedError("it is a pipe, and a table is read twice; save it as a file")
        if isinstance(reader, Format):
            # Files are often misnamed, such as text that a database exports as .xls.
            start, by_name = file.peek(), DELIMITED if reader.starts else reader
            reader = next((f for f in (WORKBOOK, PARQUET) if start.startswith(f.starts)), by_name)
        if sheet is not None and reader is not WORKBOOK:
            raise EvomedError("it is no workbook, so it has no sheets")
        if isinstance(reader, Format):
            yield reader.open(path, file, header, sheet)
        else:
            yield _frame(reader(path))


def _frame(table: Any) -> Source:
    """What another package's reader gave. Its text is read as a file's is."""
    if not isinstance(table, pd.DataFrame):
        raise EvomedError(f"its reader gave a {type(table).__name__}, not a DataFrame")
    columns = [
        pa.array(series.map(_cell_text, "ignore") if series.dtype == object else series)
        for _, series in table.items()
    ]
    plain = [c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in columns]
    names = clean_names(list(map(str, table.columns)))
    return Source(names, iter([plain] if len(table) else []), table.__len__)


def _text(file: IO[bytes]) -> IO[str]:
    encoding = encoding_of(file)
    file.seek(0)
    return TextIOWrapper(file, encoding, newline="")


def _delimited(path: Path, file: IO[bytes], header: bool | None, _: object) -> Source:
    return delimited(_text(file), path, header)


def _check_bytes(path: Path, largest: int) -> None:
    if path.stat().st_size > largest:
        raise EvomedError(f"this format is limited to {largest >> 20} MiB; save it as CSV")


def _workbook(path: Path, file: IO[bytes], header: bool | None, name: str | None) -> Source:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _check_bytes(path, limits.MAX_WORKBOOK_BYTES)
    try:
        book = CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise EvomedError(f"it has no sheet {name!r}; {suggestion(name, book.sheet_names)}")
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        wanted = shown if name is None else [name]
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in wanted]
    except CalamineError as error:
        raise EvomedError(f"it is damaged, locked or no workbook: {error}") from error
    filled = [sheet for sheet in sheets if sheet.height]
    # A sheet of notes has a single column.
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if len(tables) > 1:
        raise EvomedError(f"choose a sheet with --sheet: {listing((s.name for s in tables), 20)}")

    def rows() -> Iterator[Row]:
        cells = (list(map(_cell_text, row)) for sheet in tables for row in sheet.iter_rows())
        return enumerate(cells, 1)

    layout = find_layout(rows(), header)
    data = layout.fitted(islice(rows(), layout.start - 1, None))
    return Source(layout.names, in_pieces(data, len(layout.names)), lambda: tables[0].height - 1)


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that the point in 1.234 is not one between thousands.
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text


def _parquet(path: Path, file: IO[bytes], *_: object) -> Source:
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(file, buffer_size=2**18, pre_buffer=False)
    # pandas stores its row labels under such names.
    stored = [n for n in table.schema_arrow.names if not re.fullmatch(r"__index_level_\d+__", n)]
    for field in table.schema_arrow:
        if pa.types.is_nested(field.type):
            raise EvomedError(f"column {field.name!r} holds lists or records, not plain cells")
    batches = table.iter_batches(rows_at_once(len(stored)), columns=stored)
    pieces = (batch.columns for batch in batches)
    return Source(clean_names(stored), pieces, lambda: table.metadata.num_rows)


def _arff(path: Path, file: IO[bytes], *_: object) -> Source:
    from scipy.io import arff

    _check_bytes(path, limits.MAX_ARFF_BYTES)
    try:
        data, meta = arff.loadarff(_text(file))
    except (arff.ArffError, ValueError, NotImplementedError, StopIteration, IndexError) as error:
        raise EvomedError(
            f"it is no ARFF file of numbers, categories and dates: {error}"
        ) from error
    columns = [
        pa.array(data[name].astype(str)).dictionary_encode()
        if kind == "nominal"
        else pa.array(data[name].astype("M8[s]" if kind == "date" else float), from_pandas=True)
        for name, kind in zip(meta.names(), meta.types(), strict=True)
    ]
    return Source(clean_names(meta.names()), iter([columns] if len(data) else []), data.__len__)


DELIMITED, ARFF = Format(_delimited), Format(_arff)
WORKBOOK = Format(_workbook, (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
PARQUET = Format(_parquet, (b"PAR1",))
