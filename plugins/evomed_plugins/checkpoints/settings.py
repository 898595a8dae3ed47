"""What a checkpoint notes of a run's settings, so as to name the one that differs."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from evomed import Run
from evomed.roles import name_of, walk
from evomed_plugins.checkpoints.fingerprint import (
    affects_result,
    attributes,
    fingerprint,
    own_module_members,
)
from evomed_plugins.checkpoints.functions import mentions

LIMITS = ("planned_generations", "max_generations", "max_evaluations")
MAX_SHOWN = 60
MAX_NAMED = 4
DATA, OTHER = "data ", "digest "


def describe(value: Any) -> str:
    """A small value as it is written, and any other as its digest."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, int | float | str | None) and len(repr(value)) <= MAX_SHOWN:
        return repr(value)
    return (DATA if hasattr(value, "shape") else OTHER) + fingerprint(value)


def settings_of(run: Run) -> dict[str, str]:
    """All that decides a run's course, but for its limits."""
    plugins = list(filter(affects_result, run.algorithm.plugins))
    settings = {
        "the list of plugins": ", ".join(map(name_of, plugins)),
        "population_size": describe(run.algorithm.population_size),
        "seed": describe(run.seed),
    }
    met: Counter[str] = Counter()
    for plugin in plugins:
        met[name := name_of(plugin)] += 1
        _note(plugin, f"{name} {met[name]}" if met[name] > 1 else name, settings)
    members = own_module_members(plugins)
    return settings | {name: OTHER + fingerprint(value) for name, value in members.items()}


def _note(plugin: object, label: str, settings: dict[str, str]) -> None:
    settings[f"the code of {label}"] = describe(type(plugin))
    for name, value in attributes(plugin).items():
        if value is not None and next(walk(value), None) is value:
            settings[f"{label}.{name}"] = name_of(value)
            _note(value, f"{label}.{name}", settings)
        else:
            settings[f"{label}.{name}"] = describe(value)


def is_scheduled(plugin: object) -> bool:
    """Whether a plugin's course depends on the run's limits.

    One that does not declare `scheduled` is taken to, if its code reads them.
    """
    likely = affects_result(plugin) and mentions(type(plugin), LIMITS)
    return getattr(plugin, "scheduled", likely)


def differences(saved: Mapping[str, str], current: Mapping[str, str]) -> str:
    """Name what differs. A setting that only one release of a plugin has is no difference."""
    changed = [name for name in current if saved.get(name, current[name]) != current[name]]
    phrases = [_phrase(name, saved[name], current[name]) for name in changed]
    return "; ".join(phrases[:MAX_NAMED] + ["and more"] * (len(phrases) > MAX_NAMED))


def _phrase(name: str, was: str, now: str) -> str:
    if was.startswith(DATA) or now.startswith(DATA):
        return f"the data in {name} differs"
    if was.startswith(OTHER) or now.startswith(OTHER):
        return f"{name} differs"
    return f"{name} was {was} and is now {now}"
