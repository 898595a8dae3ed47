"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Any, TypeAlias
from zipfile import ZipFile, is_zipfile

from evomed import EvomedError, suggestion
from evomed_learn import limits
from evomed_learn.io.layout import Row, find_layout
from evomed_learn.io.source import Options, Source, cell_text, check_bytes, in_pieces
from evomed_learn.notices import listing, notify

# The row and column of a range's first cell, and those of its last.
Range: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

# calamine allocates the rectangle around a sheet's cells. One of this many costs little.
SMALL_AREA = 10_000
# A few cells beyond so many empty rows or columns are not part of the table.
FAR_ROWS, FAR_COLUMNS, MAX_STRAYS = 1000, 100, 20
_FILLED_CELL = re.compile(
    rb'<((?:\w+:)?c) (?:[^>]*? )?r="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</\1>', re.DOTALL
)


def workbook(path: Path, file: IO[bytes], options: Options) -> Source:
    check_bytes(path, limits.MAX_WORKBOOK_BYTES)
    sheet, merged = _open_sheet(file, options.sheet)
    limits.check_size(sheet.height, sheet.width)

    def rows(ranges: Iterable[Range]) -> Iterator[Row]:
        # calamine gives the empty rows above the first cell, but not the empty columns before it.
        cells = (list(map(cell_text, row)) for row in sheet.iter_rows())
        return enumerate(_unmerged(cells, ranges, sheet.start[1]) if sheet.height else (), 1)

    # A title that spans the table is no header, and a header may span several rows.
    downwards = [(first, (last[0], first[1])) for first, last in merged if last[0] > first[0]]
    layout = find_layout(rows(downwards), options.header, options.keep_empty)
    below = [last[0] for first, last in downwards if first[0] + 1 < layout.start <= last[0] + 1]
    if below and options.header is not False:
        layout = find_layout(
            islice(rows(downwards), max(below), None), options.header, options.keep_empty
        )
    data = layout.fitted(islice(rows(merged), layout.start - 1, None))
    return Source(layout.names, in_pieces(data, len(layout.names)), lambda: sheet.height - 1)


def _open_sheet(file: IO[bytes], name: str | None) -> tuple[Any, list[Range]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file, is_ods = _screened(file) if is_zipfile(file) else (file, False)
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise EvomedError(f"it has no sheet {name!r}; {suggestion(name, book.sheet_names)}")
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        wanted = shown if name is None else [name]
        sheets = [book.get_sheet_by_name(each, load_merged_cells=not is_ods) for each in wanted]
    except CalamineError as error:
        raise EvomedError(f"it is damaged, locked or no workbook: {error}") from error
    if not (filled := [sheet for sheet in sheets if sheet.height]):
        raise EvomedError("the file is empty")
    # A sheet of notes has a single column.
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if len(tables) > 1:
        raise EvomedError(f"choose a sheet with --sheet: {listing((s.name for s in tables), 20)}")
    return tables[0], [] if is_ods else tables[0].merged_cell_ranges


def _unmerged(rows: Iterable[list[str]], ranges: Iterable[Range], left: int) -> Iterator[list[str]]:
    """Each cell of a merged range gets the value that is shown. A note across a row stays one."""
    waiting, begun = sorted(ranges, reverse=True), []
    for number, cells in enumerate(rows):
        while waiting and waiting[-1][0][0] <= number:
            (_, first), (bottom, last) = waiting.pop()
            if 0 <= first - left < len(cells):
                last = last if sum(map(bool, cells)) > 1 else first
                columns = range(first - left, min(last - left + 1, len(cells)))
                begun.append((bottom, columns, cells[first - left]))
        begun = [each for each in begun if each[0] >= number]
        for _, columns, value in begun:
            cells[columns.start : columns.stop] = [value] * len(columns)
        yield cells


def _screened(file: IO[bytes]) -> tuple[IO[bytes], bool]:
    """The workbook without stray cells, and whether it is an OpenDocument."""
    archive, mended = ZipFile(file), {}
    if sum(part.file_size for part in archive.infolist()) > limits.MAX_SHEET_BYTES:
        raise EvomedError(f"it unpacks to over {limits.MAX_SHEET_BYTES >> 30} GiB; save it as CSV")
    names = archive.namelist()
    if "content.xml" in names:
        if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
            raise EvomedError("it has cells that are merged over rows; save it as .xlsx")
        return file, True
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, names):
        if _is_sparse(xml := archive.read(name)):
            mended[name] = _without_strays(xml)
    if mended:
        with ZipFile(file := BytesIO(), "w") as copy:
            for name in names:
                copy.writestr(name, mended.get(name) or archive.read(name))
    return file, False


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _is_sparse(xml: bytes) -> bool:
    """Whether the rectangle around the cells has more places than the sheet has bytes."""
    last = re.match(rb' r="[A-Z]*(\d+)', xml[max(0, at := xml.rfind(b' r="')) : at + 20])
    width = max(map(_column_number, {b"Z", *re.findall(rb' r="([A-Z]{2,3})\d', xml)}))
    return last is not None and int(last[1]) * width > max(SMALL_AREA, len(xml))


def _without_strays(xml: bytes) -> bytes:
    cells = [(int(c[3]), _column_number(c[2]), c[2] + c[3]) for c in _FILLED_CELL.finditer(xml)]
    rows, columns = {row for row, _, _ in cells}, {column for _, column, _ in cells}
    bottom, right = _before_gap(rows, FAR_ROWS), _before_gap(columns, FAR_COLUMNS)
    strays = {name for row, column, name in cells if row > bottom or column > right}
    if not 0 < len(strays) <= min(MAX_STRAYS, len(cells) / 2):
        limits.check_size(max(rows, default=0), max(columns, default=0))
        return xml
    notify(
        f"left out what is far from the table: cell {listing(map(bytes.decode, sorted(strays)))}"
    )
    return _FILLED_CELL.sub(lambda cell: b"" if cell[2] + cell[3] in strays else cell[0], xml)


def _before_gap(places: set[int], gap: int) -> int:
    ends = (a for a, b in pairwise(sorted(places)) if b - a > gap)
    return next(ends, max(places, default=0))
