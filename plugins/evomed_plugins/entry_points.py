"""The entry point through which our own plugins and commands reach the catalogue."""

import pkgutil
import re
from collections.abc import Mapping
from types import ModuleType

import evomed_plugins
from evomed import hookimpl
from evomed_plugins import commands
from evomed_plugins.expressions.functions import BUILT_IN

BASE_CLASSES = ("FormulaFitness",)
WORD_BREAK = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
FOR_RECIPES: dict[str, object] = {
    "deap-benchmark": "evomed_plugins.recipes.problems:deap_benchmark",
    "from-toolbox": "evomed_plugins:from_toolbox",
    "one-max": "evomed_plugins.recipes.problems:OneMax",
    "primitive-set": "evomed_plugins:primitive_set",
    "tour-length": "evomed_plugins.recipes.problems:TourLength",
}
FOR_THE_CORE: dict[str, object] = {
    "default-map": "evomed_plugins.backends.local:default_map",
    "final-evaluation": "evomed_plugins.fitness.finalists:final_evaluation",
}


def commands_in(package: ModuleType) -> dict[str, str]:
    """Each public module of the package is a subcommand, and calls it `command`."""
    names = (module.name for module in pkgutil.iter_modules(package.__path__))
    return {name: f"{package.__name__}.{name}:command" for name in names if name[0] != "_"}


@hookimpl
def evomed_components() -> Mapping[str, object]:
    """Every public class, by a name such as "offspring-selection", and what recipes need."""
    classes = {
        WORD_BREAK.sub("-", name).lower(): f"evomed_plugins:{name}"
        for name in dir(evomed_plugins)
        if name[0].isupper() and name not in BASE_CLASSES
    }
    return classes | FOR_RECIPES | FOR_THE_CORE | BUILT_IN


@hookimpl
def evomed_commands() -> Mapping[str, object]:
    return commands_in(commands)
