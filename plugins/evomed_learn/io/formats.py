"""Each format of file, opened by its library."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa

from evomed import EvomedError, catalogue
from evomed_learn import limits
from evomed_learn.io.delimited import as_text, delimited
from evomed_learn.io.layout import clean_names
from evomed_learn.io.source import Options, Source, check_bytes, from_frame, rows_at_once
from evomed_learn.io.statistical import statistical
from evomed_learn.io.workbooks import workbook


@dataclass(frozen=True)
class Format:
    """A built-in reader. Beyond the hook's contract, it takes options and reads in pieces.

    Attributes
    ----------
    open : gives the `Source` of a path, its open file and the user's options
    starts : the bytes that show a file to be of this format, whatever its name
    """

    open: Callable[[Path, IO[bytes], Options], Source]
    starts: tuple[bytes, ...] = ()

    def __call__(self, path: Path) -> Any:
        return catalogue().component("read-table")(path)


@contextmanager
def open_source(path: Path, options: Options) -> Iterator[Source]:
    readers = catalogue().offered["readers"]
    suffixes = [suffix for suffix in readers if path.name.lower().endswith(suffix.lower())]
    reader = readers[max(suffixes, key=len)].load() if suffixes else DELIMITED
    with path.open("rb") as file:
        if not file.seekable():
            raise EvomedError("it is a pipe, and a table is read twice; save it as a file")
        if isinstance(reader, Format) and not (start := file.peek()).startswith(reader.starts):
            # Files are often misnamed, such as text that a database exports as .xls.
            by_name = DELIMITED if reader.starts else reader
            reader = next((f for f in _BY_CONTENT if start.startswith(f.starts)), by_name)
        if options.sheet is not None and reader is not WORKBOOK:
            raise EvomedError("it is no workbook, so it has no sheets")
        if isinstance(reader, Format):
            yield reader.open(path, file, options)
        elif isinstance(table := reader(path), pd.DataFrame):
            yield from_frame(table)
        else:
            raise EvomedError(f"its reader gave a {type(table).__name__}, not a DataFrame")


def _delimited(path: Path, file: IO[bytes], options: Options) -> Source:
    return delimited(file, options)


def _compressed(path: Path, file: IO[bytes], options: Options) -> Source:
    unpack = next(each for start, each in _UNPACKERS.items() if file.peek().startswith(start))  # type: ignore[attr-defined]
    return delimited(unpack(file), options)


def _zipped(path: Path, file: IO[bytes], options: Options) -> Source:
    archive = ZipFile(file)
    files = [each for each in archive.infolist() if not each.is_dir()]
    files = [each for each in files if not Path(each.filename).name.startswith(".")]
    if len(files) != 1 or files[0].flag_bits & 1:
        raise EvomedError("an archive must hold one file of text and have no password; unpack it")
    return delimited(archive.open(files[0]), options)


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


def _arff(path: Path, file: IO[bytes], options: Options) -> Source:
    from scipy.io import arff

    check_bytes(path, limits.MAX_ARFF_BYTES)
    try:
        data, meta = arff.loadarff(as_text(file, options.encoding))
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


_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
DELIMITED, ARFF = Format(_delimited), Format(_arff)
COMPRESSED, ZIPPED = Format(_compressed, (*_UNPACKERS,)), Format(_zipped, (b"PK\x03\x04",))
WORKBOOK = Format(workbook, (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
PARQUET = Format(_parquet, (b"PAR1",))
SPSS = Format(partial(statistical, "sav"), (b"$FL2", b"$FL3"))
SAS_TRANSPORT = Format(partial(statistical, "xport"), (b"HEADER RECORD*******LIB",))
SAS, STATA = Format(partial(statistical, "sas7bdat")), Format(partial(statistical, "dta"))
_BY_CONTENT = WORKBOOK, PARQUET, COMPRESSED, SPSS, SAS_TRANSPORT
