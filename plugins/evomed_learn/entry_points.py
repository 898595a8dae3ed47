"""The entry point through which the commands for tables and models reach the catalogue."""

from collections.abc import Mapping

from evomed import hookimpl
from evomed_learn import commands
from evomed_plugins.entry_points import commands_in


@hookimpl
def evomed_components() -> Mapping[str, object]:
    return {"read-table": "evomed_learn.tables.reading:read_table"}


@hookimpl
def evomed_commands() -> Mapping[str, object]:
    return commands_in(commands)
