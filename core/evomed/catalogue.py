"""Discovery: what the installed packages offer, found through the entry-point group `evomed`."""

import pkgutil
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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
    """Something such as a component or a command, and the package that offers it."""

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
    """What packages offer, by name. A broken package only adds a line to `problems`.

    Attributes
    ----------
    offered : for each hook, without its prefix, the entries by name
    """

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.problems: list[str] = []
        modules, specs = {}, [CatalogueHooks]
        # Entry points arrive in any order.
        for point in sorted(points, key=lambda p: (_package(p) != OURS, _package(p), p.name)):
            with self._reporting(point):
                module = point.load()
                specs += [module.evomed_hookspecs()] if hasattr(module, "evomed_hookspecs") else []
                modules[point] = module
        found: dict[str, list[Entry]] = defaultdict(list)
        for point, module in modules.items():
            with self._reporting(point):
                for kind, entries in _entries(point, module, specs).items():
                    found[kind] += entries
        self.offered = defaultdict(dict, {k: self._by_name(each) for k, each in found.items()})
        self.components, self.commands = self.offered["components"], self.offered["commands"]

    @contextmanager
    def _reporting(self, point: EntryPoint) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.problems.append(f"the package {_package(point)} failed to load: {error!r}")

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


def _entries(point: EntryPoint, module: object, specs: Iterable[type]) -> dict[str, list[Entry]]:
    manager = pluggy.PluginManager("evomed")
    for each in specs:
        manager.add_hookspecs(each)
    manager.register(module)
    manager.check_pending()
    if not (hooks := manager.get_hookcallers(module)):
        raise EvomedError(f"{point.value} has no hook marked with @evomed.hookimpl")
    package = _package(point)
    return {
        hook.name.removeprefix("evomed_"): [
            Entry(str(name), package, target) for offer in hook() for name, target in offer.items()
        ]
        for hook in hooks
        if hook.name != "evomed_hookspecs"
    }


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


@cache
def catalogue() -> Catalogue:
    """The catalogue of this environment, built on first use."""
    return Catalogue(entry_points(group="evomed"))
