"""Discovery: what the installed packages offer, found through the entry-point group `evomed`."""

import pkgutil
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from evomed.errors import EvomedError, suggestion
from evomed.hookspecs import CatalogueHooks


@dataclass(frozen=True)
class Command:
    """A subcommand of `evomed`. Its module should import heavy libraries only inside `run`."""

    summary: str
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], None]


@dataclass(frozen=True)
class Entry:
    """A component or command, and the package that offers it."""

    name: str
    package: str
    target: object

    def load(self) -> Any:
        try:
            return (
                pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
            )
        except Exception as error:
            message = f"{self.name!r} of the package {self.package} failed to load: {error!r}"
            raise EvomedError(message) from error


class Catalogue:
    """Components and commands by name. A broken package only adds a line to `problems`."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.components: dict[str, Entry] = {}
        self.commands: dict[str, Entry] = {}
        self.problems: list[str] = []
        # Entry points arrive in any order. Ours go first, so that no stranger takes their names.
        for point in sorted(points, key=lambda p: (_package(p) != "evomed", _package(p), p.name)):
            try:
                self._add(point)
            except Exception as error:
                self.problems.append(f"the package {_package(point)} failed to load: {error!r}")

    def _add(self, point: EntryPoint) -> None:
        manager = pluggy.PluginManager("evomed")
        manager.add_hookspecs(CatalogueHooks)
        manager.register(point.load())
        manager.check_pending()
        for entries, offers in (
            (self.components, manager.hook.evomed_components()),
            (self.commands, manager.hook.evomed_commands()),
        ):
            for name, target in (item for offer in offers for item in offer.items()):
                entry = Entry(name, _package(point), target)
                if (holder := entries.setdefault(name, entry)) is not entry:
                    self.problems.append(
                        f"the package {entry.package} claims the name {name!r}, which "
                        f"{holder.package} has; use {entry.package}:{name} for it"
                    )
                    entries[f"{entry.package}:{name}"] = entry

    def component(self, name: str) -> Any:
        """The factory of that name."""
        if name not in self.components:
            hints = "; ".join([suggestion(name, self.components), *self.problems])
            raise EvomedError(f"no installed plugin is called {name!r}; {hints}")
        return self.components[name].load()


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


@cache
def catalogue() -> Catalogue:
    """The catalogue of this environment, built on first use."""
    return Catalogue(entry_points(group="evomed"))
