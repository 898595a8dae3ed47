"""Text files whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import TextIOWrapper
from itertools import chain, islice
from typing import IO, Any

import chardet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evomed import EvomedError
from evomed_learn import limits
from evomed_learn.io.layout import SAMPLE_ROWS, Layout, Row, find_layout
from evomed_learn.io.source import Options, Source, in_pieces, rows_at_once
from evomed_learn.notices import notify

# Of two that split the rows equally well, the earlier is less likely to stand inside a cell.
SEPARATORS = "\t;|,"
# The other alphabets of Latin letters are not told from Windows-1252 by a few words.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "mac-roman", "cp1251", "cp1253"),
    *("gb18030", "big5", "cp932", "cp949"),
)
BYTES_JUDGED = 2**24
_NO_TEXT = "it is no table of text; save it as UTF-8 CSV, or name its --encoding"
_ASCII = bytes(range(128))


def as_text(file: IO[bytes], encoding: str | None) -> IO[str]:
    if encoding is None:
        head = file.read(BYTES_JUDGED)
        file.seek(0)
        # Rows that repeat the same few letters tell no more than one of them does.
        lines = head.splitlines() if not head.isascii() else [head[:100]]
        firsts = {line.translate(None, _ASCII): line for line in reversed(lines)}
        sample = b"\n".join(reversed(firsts.values()))
        found = chardet.detect(sample, max_bytes=BYTES_JUDGED, include_encodings=ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise EvomedError(_NO_TEXT)
        if not encoding.lower().startswith(("ascii", "utf")):
            notify(f"read the file as {encoding}; if letters come out wrong, name its --encoding")
        encoding = encoding.replace("ascii", "utf-8")
    try:
        return TextIOWrapper(file, encoding, newline="")
    except LookupError:
        raise EvomedError(f"there is no encoding {encoding!r}; try utf-8 or cp1250") from None


def _count_lines(file: IO[bytes]) -> int:
    """Past the limit, the rest is not counted."""
    place, count = file.tell(), 0
    file.seek(0)
    while count <= 2 * limits.MAX_ROWS and (block := file.read(2**18)):
        count += block.count(b"\n")
    file.seek(place)
    return count


def delimited(file: IO[bytes], options: Options) -> Source:
    text: Any = as_text(file, options.encoding)
    lines = []
    for line in islice(iter(partial(text.readline, limits.MAX_LINE_BYTES), ""), SAMPLE_ROWS):
        if len(line) == limits.MAX_LINE_BYTES:
            raise EvomedError(f"it has a line of over {limits.MAX_LINE_BYTES >> 20} MiB")
        lines.append(line)
    if any("\0" in line for line in lines):
        raise EvomedError(_NO_TEXT)
    separator = max(SEPARATORS, key=partial(_regular_rows, lines))
    if 2 * _regular_rows(lines, separator) < _regular_rows(lines, " "):
        separator = " "
    layout = find_layout(
        _records(chain(lines, text), separator), options.header, options.keep_empty
    )
    text.seek(0)
    return Source(
        layout.names,
        _pieces(islice(text, layout.start - 1, None), layout, separator),
        lambda: _count_lines(text.buffer) - layout.start + 1,
        separator if layout.names[1:] else " ",
    )


def _regular_rows(lines: list[str], separator: str) -> int:
    """How many rows have the commonest number of cells above one."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader((line.rstrip("\r\n ") for line in lines), **_dialect(separator))
        widths.update(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0)


def _dialect(separator: str) -> dict[str, Any]:
    return {"delimiter": separator, "skipinitialspace": True}


def _records(lines: Iterable[str], separator: str, first: int = 1) -> Iterator[Row]:
    # Unless it is strict, a stray quote swallows the rows that follow.
    reader, line = csv.reader(lines, strict=True, **_dialect(separator)), first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise EvomedError(f"line {line} has a stray quote or an overlong cell: {error}") from error


def _pieces(lines: Iterator[str], layout: Layout, separator: str) -> Iterator[list[Any]]:
    """Arrow splits regular rows far faster. The csv module takes over where they end."""
    line, width = layout.start, len(layout.names)
    while block := list(islice(lines, rows_at_once(width))):
        columns = _split_regular(block, width, separator)
        if columns is None or layout.is_footnote([each[-1].as_py() for each in columns]):
            rows = layout.fitted(_records(chain(block, lines), separator, line))
            yield from in_pieces(rows, width)
            return
        yield columns
        line += len(block)


def _split_regular(lines: list[str], width: int, separator: str) -> list[Any] | None:
    """The columns, if each line is one row that is not empty and has `width` cells."""
    content, names = "".join(lines).encode(), list(map(str, range(width)))
    if separator == " " or (b'"' in content and (content.count(b'"') % 2 or b' "' in content)):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(lines):
        return None
    columns, empty = [column.combine_chunks() for column in table.columns], pa.scalar(True)
    for column in columns:
        empty = pc.and_(empty, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not pc.any(empty).as_py():
            return columns
    return None
