"""The entry point through which our own plugins and commands reach the catalogue."""

import pkgutil
import re
from collections.abc import Mapping
from types import ModuleType

import evomed_plugins
from evomed import hookimpl
from evomed_plugins import commands

BASE_CLASSES = ("FormulaFitness",)


def commands_in(package: ModuleType) -> dict[str, str]:
    """Each public module of the package is a subcommand, and calls it `command`."""
    names = (module.name for module in pkgutil.iter_modules(package.__path__))
    return {name: f"{package.__name__}.{name}:command" for name in names if name[0] != "_"}


@hookimpl
def evomed_components() -> Mapping[str, object]:
    """Every public class, by a name such as "offspring-selection"."""
    return {
        re.sub("(?<=[a-z])(?=[A-Z])", "-", name).lower(): f"evomed_plugins:{name}"
        for name in dir(evomed_plugins)
        if name[0].isupper() and name not in BASE_CLASSES
    }


@hookimpl
def evomed_commands() -> Mapping[str, object]:
    return commands_in(commands)
