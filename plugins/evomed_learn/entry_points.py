"""The entry point through which our methods, exporters, readers and commands are found."""

from collections.abc import Mapping

from evomed import hookimpl
from evomed_learn import commands
from evomed_learn.hookspecs import LearnHooks
from evomed_learn.methods import BUILT_IN
from evomed_plugins.entry_points import commands_in

EXPORTERS = ("text", "latex", "python", "sql", "dot", "html")
READERS = {
    "DELIMITED": (".csv", ".tsv", ".txt"),
    "WORKBOOK": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "PARQUET": (".parquet",),
    "ARFF": (".arff",),
    "COMPRESSED": (".gz", ".bz2", ".xz"),
    "ZIPPED": (".zip",),
    "SPSS": (".sav", ".zsav"),
    "STATA": (".dta",),
    "SAS": (".sas7bdat",),
    "SAS_TRANSPORT": (".xpt",),
}


@hookimpl
def evomed_hookspecs() -> type:
    return LearnHooks


@hookimpl
def evomed_methods() -> Mapping[str, object]:
    return {name: f"evomed_learn:{method.estimator}" for name, method in BUILT_IN.items()}


@hookimpl
def evomed_exporters() -> Mapping[str, object]:
    return {name: f"evomed_learn.export.formats:{name}" for name in EXPORTERS}


@hookimpl
def evomed_readers() -> Mapping[str, object]:
    return {s: f"evomed_learn.io.formats:{name}" for name, each in READERS.items() for s in each}


@hookimpl
def evomed_components() -> Mapping[str, object]:
    """For the layers that may not import these."""
    return {
        "read-table": "evomed_learn.io.reading:read_table",
        "write-report": "evomed_learn.report.page:write_report",
    }


@hookimpl
def evomed_commands() -> Mapping[str, object]:
    return commands_in(commands)
