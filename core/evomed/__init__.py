"""The core of evomed: one evolutionary loop, whose every step is a plugin's hook."""

from evomed.algorithm import Algorithm, map_plugin
from evomed.ask_tell import AskTell
from evomed.batch import Array, Batch, Brood
from evomed.catalogue import Catalogue, Command, catalogue
from evomed.deme import Deme
from evomed.errors import (
    CompositionError,
    EvomedError,
    Interrupted,
    check_name,
    check_number,
    suggestion,
)
from evomed.hookspecs import STALLED, hookimpl
from evomed.loop import evolve, steps
from evomed.result import Result
from evomed.roles import call, override
from evomed.run import Run

__all__ = [
    "STALLED",
    "Algorithm",
    "Array",
    "AskTell",
    "Batch",
    "Brood",
    "Catalogue",
    "Command",
    "CompositionError",
    "Deme",
    "EvomedError",
    "Interrupted",
    "Result",
    "Run",
    "call",
    "catalogue",
    "check_name",
    "check_number",
    "evolve",
    "hookimpl",
    "map_plugin",
    "override",
    "steps",
    "suggestion",
]
