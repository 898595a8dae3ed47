"""Joining a method's plugins, its user's, and the rows that their fitness is to score."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import evomed
from evomed.roles import expand, roles_of


def compose(
    defaults: Iterable[object], plugins: Iterable[object] | None, *rows: Any
) -> list[object]:
    """The defaults as the user's plugins override them, with the fitness bound to these rows."""
    recipe = evomed.override(defaults, plugins or ())
    fitness = owner_of("evaluate", recipe)
    return [_bound(each, rows) if each is fitness else each for each in recipe]


def owner_of(role: str, plugins: Iterable[object] | None) -> Any:
    return next((plugin for plugin in expand(plugins or ()) if role in roles_of(plugin)), None)


def _bound(plugin: Any, rows: Sequence[Any]) -> Any:
    """The fitness may be held by another plugin, such as a cache, or take no rows at all."""
    if hasattr(plugin, "on"):
        return plugin.on(*rows)
    is_wrapper = is_dataclass(plugin) and hasattr(plugin, "evomed_evaluate")
    for each in fields(plugin) if is_wrapper else ():
        held = getattr(plugin, each.name)
        if (bound := _bound(held, rows)) is not held:
            return replace(plugin, **{each.name: bound})
    return plugin
