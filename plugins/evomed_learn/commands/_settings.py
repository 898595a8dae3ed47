"""Settings as they are typed on the command line."""

import tomllib
from argparse import Namespace
from typing import Any

from evomed import EvomedError, suggestion
from evomed_plugins.column_names import find_column


def read_setting(text: str, option: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise EvomedError(f"{option} takes NAME=VALUE, not {text!r}")
    try:
        read = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        if value.startswith(("[", "{", '"', "'")):
            raise EvomedError(
                f"{option} {name}: {value} is no TOML value; put text in quotes"
            ) from error
        # The shell has taken the quotes off a word.
        return name, {"true": True, "false": False, "none": None}.get(value.lower(), value)
    is_count = isinstance(read, float) and read >= 1e3 and read.is_integer()
    return name, int(read) if is_count else read


def read_settings(texts: list[str], option: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in (read_setting(text, option) for text in texts):
        if settings.setdefault(name, value) is not value and settings[name] != value:
            raise EvomedError(f"{option} gives {name} twice, as {settings[name]!r} and {value!r}")
    return settings


def with_settings(estimator: Any, settings: dict[str, Any], owner: str) -> Any:
    for name in settings:
        if name not in (known := estimator.get_params()):
            raise EvomedError(f"{owner} has no setting {name!r}; {suggestion(name, known)}")
    return estimator.set_params(**settings)


def named_column(arguments: Namespace, table: Any, name: str) -> str:
    """The column that an option names. A position counts all columns of the file."""
    return find_column(getattr(arguments, "file_columns", table), name)


def kept_columns(arguments: Namespace) -> list[str]:
    """Those that are to be learned from, whatever they look like."""
    declared = *arguments.keep, *arguments.categorical
    return [find_column(arguments.file_columns, name) for name in declared]


def missing_values(
    arguments: Namespace, table: Any, target: str | None = None
) -> dict[str, list[str]] | None:
    """For each column of the table, the cells that --missing declares missing."""
    declared: dict[str, list[str]] = {}
    for text in arguments.missing:
        column, _, value = text.rpartition("=")
        # As in "<=5", an equals sign can be part of the value.
        if column.strip("<> "):
            names = [named_column(arguments, table, column)]
        else:
            # A 0 that means not measured elsewhere is still a label.
            names, value = [name for name in table.columns if name != target], text
        for name in names:
            declared.setdefault(name, []).append(value)
    return {name: values for name, values in declared.items() if name in table} or None


def constraints(arguments: Namespace, table: Any) -> dict[str, Any]:
    """The settings that --force, --increasing, --decreasing and --reference give."""

    def by_column(pairs: list[tuple[str, Any]], clash: str) -> dict[str, Any] | None:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if found.setdefault(column := named_column(arguments, table, name), value) != value:
                raise EvomedError(f"column {column!r} cannot {clash}")
        return found or None

    signs = [(n, 1) for n in arguments.increasing] + [(n, -1) for n in arguments.decreasing]
    levels = []
    for text in arguments.reference:
        # As in "size=<=20", an equals sign can be part of the level.
        name, equals, level = text.partition("=")
        if not equals:
            raise EvomedError(f"--reference takes COL=VALUE, not {text!r}")
        levels.append((name.strip(), level))
    return {
        "force": [named_column(arguments, table, name) for name in arguments.force] or None,
        "monotonic_cst": by_column(signs, "be both --increasing and --decreasing"),
        "reference": by_column(levels, "have two references"),
    }
