"""Each format of file, opened by its library."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import pyarrow as pa

from evomed import EvomedError
from evomed.errors import suggestion
from evomed_learn.notices import listing
from evomed_learn.tables import limits
from evomed_learn.tables.layout import SAMPLE_ROWS, Row, clean_names, find_table

# Of two that split the rows equally well, the earlier is less likely to stand inside a cell.
SEPARATORS = "\t;|,"
ENCODINGS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}
_NO_TEXT = "it is no table in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 CSV"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK = 2**18


@dataclass(frozen=True)
class Source:
    """An open table.

    Attributes
    ----------
    pieces : some rows at a time, as one Arrow array a column
    count_rows : quickly gives the number of rows, or somewhat more
    """

    names: list[str]
    pieces: Iterator[list[Any]]
    count_rows: Callable[[], int]
    separator: str = ""


@contextmanager
def open_source(path: Path, header: bool | None, sheet: str | None) -> Iterator[Source]:
    with path.open("rb") as file:
        if not file.seekable():
            raise EvomedError("it is a pipe, and a table is read twice; save it as a file")
        start = file.read(4)
        file.seek(0)
        if start in _WORKBOOK_STARTS:
            yield _workbook(path, file, header, sheet)
        elif sheet is not None:
            raise EvomedError("it is no workbook, so it has no sheets")
        elif start == b"PAR1":
            yield _parquet(file)
        else:
            with path.open(encoding=_encoding(file), newline="") as text:
                is_arff = path.suffix.lower() == ".arff"
                yield _arff(path, text) if is_arff else _delimited(text, file, header)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")


def _encoding(file: IO[bytes]) -> str:
    """Judged by the first block that is more than ASCII, as the file may not fit in memory."""
    block = next((block for block in _blocks(file) if not block.isascii()), b"")
    whole = block + b"\0" * (len(block) % 2)
    # A table is no prose, so what decodes at all counts for more than what reads well.
    found = charset_normalizer.from_bytes(whole, threshold=math.inf, cp_isolation=list(ENCODINGS))
    fitting = {name for match in found for name in match.could_be_from_charset}
    if not fitting:
        raise EvomedError(_NO_TEXT)
    return next(codec for name, codec in ENCODINGS.items() if name in fitting)


def _delimited(text: IO[str], raw: IO[bytes], header: bool | None) -> Source:
    lines = list(islice(text, SAMPLE_ROWS))
    if any("\0" in line for line in lines):
        raise EvomedError(_NO_TEXT)
    separator = max(SEPARATORS, key=partial(_regular_rows, lines))
    if 2 * _regular_rows(lines, separator) < _regular_rows(lines, " "):
        separator = " "
    names, rows = find_table(_records(chain(lines, text), separator), header)
    return Source(
        names,
        _in_pieces(rows, len(names)),
        lambda: sum(block.count(b"\n") for block in _blocks(raw)) - (header is not False),
        separator,
    )


def _regular_rows(lines: list[str], separator: str) -> int:
    """How many rows have the commonest number of cells above one."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader(map(str.rstrip, lines, ["\r\n "] * len(lines)), **_dialect(separator))
        widths.update(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0)


def _dialect(separator: str) -> dict[str, Any]:
    return {"delimiter": separator, "skipinitialspace": True}


def _records(lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Unless it is strict, a stray quote swallows the rows that follow.
    reader, line = csv.reader(lines, strict=True, **_dialect(separator)), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise EvomedError(f"line {line} has a stray quote or an overlong cell: {error}") from error


def _in_pieces(rows: Iterator[list[str]], width: int) -> Iterator[list[Any]]:
    count = max(100, limits.CELLS_AT_ONCE // width)
    while flat := list(chain.from_iterable(islice(rows, count))):
        cells = pa.array(flat, pa.string())
        starts = np.arange(0, len(flat), width)
        yield [cells.take(starts + column) for column in range(width)]


def _check_bytes(path: Path, largest: int) -> None:
    if path.stat().st_size > largest:
        raise EvomedError(f"this format is limited to {largest >> 20} MiB; save it as CSV")


def _workbook(path: Path, file: IO[bytes], header: bool | None, name: str | None) -> Source:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _check_bytes(path, limits.LARGEST_WORKBOOK)
    try:
        book = CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise EvomedError(f"it has no sheet {name!r}; {suggestion(name, book.sheet_names)}")
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(each) for each in (shown if name is None else [name])]
    except CalamineError as error:
        raise EvomedError(f"it is damaged, locked or no workbook: {error}") from error
    filled = [sheet for sheet in sheets if sheet.height]
    # A sheet of notes has a single column.
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if len(tables) > 1:
        raise EvomedError(f"choose a sheet with --sheet: {listing((s.name for s in tables), 20)}")
    cells = (list(map(_cell_text, row)) for sheet in tables for row in sheet.iter_rows())
    names, rows = find_table(enumerate(cells, 1), header)
    return Source(names, _in_pieces(rows, len(names)), lambda: tables[0].height - 1)


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that the point in 1.234 is not one between thousands.
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text


def _parquet(file: IO[bytes]) -> Source:
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(file, buffer_size=_BLOCK, pre_buffer=False)
    # pandas stores its row labels under such names.
    stored = [n for n in table.schema_arrow.names if not re.fullmatch(r"__index_level_\d+__", n)]
    for field in table.schema_arrow:
        if pa.types.is_nested(field.type):
            raise EvomedError(f"column {field.name!r} holds lists or records, not plain cells")
    batches = table.iter_batches(max(100, limits.CELLS_AT_ONCE // len(stored)), columns=stored)
    pieces = (batch.columns for batch in batches)
    return Source(clean_names(stored), pieces, lambda: table.metadata.num_rows)


def _arff(path: Path, text: IO[str]) -> Source:
    from scipy.io import arff

    _check_bytes(path, limits.LARGEST_ARFF)
    try:
        data, meta = arff.loadarff(text)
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
