"""The files of SPSS, Stata and SAS, with their value labels and declared missing values."""

from pathlib import Path
from typing import IO, Any

import pandas as pd

from evomed import EvomedError
from evomed_learn.io.cells import cell_key
from evomed_learn.io.source import Options, Source, from_frame
from evomed_learn.limits import check_size


def statistical(kind: str, path: Path, _: IO[bytes], options: Options) -> Source:
    """`kind` ends the name of one of pyreadstat's readers, which apply the missing values."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    try:
        head = read(path, metadataonly=True, encoding=options.encoding)[1]
        # A transport file does not state its rows, and takes up to 8 bytes a number.
        rows = head.number_rows or path.stat().st_size // (8 * max(1, head.number_columns))
        check_size(rows, head.number_columns)
        table, about = read(path, encoding=options.encoding, dates_as_pandas_datetime=True)
        sets = about.value_labels
        if kind == "sas7bdat" and (catalog := _catalog(path)):
            sets = pyreadstat.read_sas7bcat(catalog, encoding=options.encoding)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise EvomedError(f"it is damaged or no {kind} file: {error}") from error
    for name, series in table.items():
        if about.readstat_variable_types[name] == "float":
            # Stata's default type, whose 0.1 would become 0.10000000149.
            series = series.astype("float32").astype(str).astype(float)
        table[name] = _labelled(series, sets.get(about.variable_to_label.get(name), {}))
    return from_frame(table)


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    beside = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
    return next((each for each in beside if each.is_file()), None)


def _labelled(series: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """Labels that name only some values, such as the ends of a scale, leave the numbers."""
    values = series.dropna().unique()
    if not labels or any(value not in labels and cell_key(value) for value in values):
        return series
    named = series.map(labels)
    # Labels such as "1" and "2 weeks" are categories all the same.
    return named.where(named.map(cell_key) != "").astype("category")
