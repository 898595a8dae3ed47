"""Discovery: what the installed packages offer, found through the entry-point group `evomed`."""

import pkgutil
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from evomed.errors import EvomedError, suggestion
from evomed.hookspecs import CatalogueHooks

OURS = "evomed"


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
    dispute: str | None = None

    def load(self) -> Any:
        if self.dispute:
            raise EvomedError(self.dispute)
        try:
            return (
                pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
            )
        except (Exception, SystemExit) as error:
            message = f"{self.name!r} of the package {self.package} failed to load: {error!r}"
            raise EvomedError(message) from error


class Catalogue:
    """Components and commands by name. A broken package only adds a line to `problems`."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.problems: list[str] = []
        components: list[Entry] = []
        commands: list[Entry] = []
        # Entry points arrive in any order.
        for point in sorted(points, key=lambda p: (_package(p) != OURS, _package(p), p.name)):
            try:
                offered = _offers(point)
            except (Exception, SystemExit) as error:
                self.problems.append(f"the package {_package(point)} failed to load: {error!r}")
            else:
                components += offered[0]
                commands += offered[1]
        self.components, self.commands = self._by_name(components), self._by_name(commands)

    def _by_name(self, entries: list[Entry]) -> dict[str, Entry]:
        """Our names stay ours. Of other claimants none wins, or installing would change results."""
        claims: dict[str, dict[str, Entry]] = {}
        for entry in entries:
            claims.setdefault(entry.name, {}).setdefault(entry.package, entry)
        named = {}
        for name, claimants in claims.items():
            named[name] = next(iter(claimants.values()))
            if len(claimants) > 1:
                others = {f"{p}:{name}": entry for p, entry in claimants.items() if p != OURS}
                verdict = "evomed keeps it, so write" if OURS in claimants else "write"
                problem = (
                    f"the packages {' and '.join(claimants)} each claim the name {name!r}; "
                    f"{verdict} {' or '.join(others)}"
                )
                self.problems.append(problem)
                if OURS not in claimants:
                    named[name] = replace(named[name], dispute=problem)
                named |= others
        return named

    def entry(self, name: str) -> Entry:
        """The component of that name, which may be written "package:name"."""
        for key in name, name.partition(":")[2]:
            if (found := self.components.get(key)) and name in (key, f"{found.package}:{key}"):
                return found
        hints = "; ".join([suggestion(name, self.components), *self.problems])
        raise EvomedError(f"no installed plugin is called {name!r}; {hints}")

    def component(self, name: str) -> Any:
        """The factory of that name."""
        return self.entry(name).load()


def _offers(point: EntryPoint) -> list[list[Entry]]:
    """An entry point's components, and its commands."""
    manager = pluggy.PluginManager("evomed")
    manager.add_hookspecs(CatalogueHooks)
    manager.register(point.load())
    manager.check_pending()
    hooks = manager.hook.evomed_components, manager.hook.evomed_commands
    if not any(hook.get_hookimpls() for hook in hooks):
        raise EvomedError(f"{point.value} has no hook marked with @evomed.hookimpl")
    package = _package(point)
    return [
        [Entry(str(name), package, target) for offer in hook() for name, target in offer.items()]
        for hook in hooks
    ]


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


@cache
def catalogue() -> Catalogue:
    """The catalogue of this environment, built on first use."""
    return Catalogue(entry_points(group="evomed"))
