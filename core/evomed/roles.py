"""What a plugin does and holds, read from its hooks and fields."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from evomed.errors import CompositionError, suggestion
from evomed.hookspecs import LoopHooks

PREFIX = "evomed_"
ROLES = tuple(name.removeprefix(PREFIX) for name in vars(LoopHooks) if name.startswith(PREFIX))
SHARED_ROLES = ("start", "adapt", "record", "observe", "pause")


def name_of(plugin: object) -> str:
    return str(getattr(plugin, "__name__", type(plugin).__name__))


def hooks_of(plugin: object) -> dict[str, Any]:
    """The hook implementations of a plugin or its class, by role. Refuses a misspelt one."""
    hooks, kind = {}, plugin if isinstance(plugin, type) else type(plugin)
    # Read from the namespaces, so that no property is run.
    holders = *reversed(kind.__mro__[:-1]), plugin
    attributes = {k: v for each in holders for k, v in getattr(each, "__dict__", {}).items()}
    for name, attribute in attributes.items():
        function = getattr(attribute, "__func__", attribute)
        if name.startswith("__") or not inspect.isfunction(function):
            continue
        marked = hasattr(function, "evomed_impl")
        if marked and (not name.startswith(PREFIX) or name.removeprefix(PREFIX) not in ROLES):
            hint = suggestion(name, [PREFIX + role for role in ROLES])
            raise CompositionError(f"{name_of(plugin)} has the unknown hook {name!r}; {hint}")
        if marked:
            hooks[name.removeprefix(PREFIX)] = getattr(plugin, name)
        elif name.startswith(PREFIX):
            raise CompositionError(f"{name_of(plugin)}.{name} lacks the @evomed.hookimpl mark")
    return hooks


def roles_of(plugin: object) -> list[str]:
    """The roles that a plugin plays itself. A hook wrapper plays none."""
    hooks = hooks_of(plugin)
    return [role for role in ROLES if role in hooks and not hooks[role].evomed_impl["wrapper"]]


def expand(plugins: Iterable[object]) -> list[object]:
    """The plugins, each followed by the `parts` that it brings into the run."""
    return [each for plugin in plugins for each in (plugin, *expand(getattr(plugin, "parts", ())))]


def walk(value: object) -> Iterator[object]:
    """Every plugin in a value: itself, and those in its dataclass fields, lists and tuples."""
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, int | float | str):
                yield from walk(item)
    elif any(hasattr(value, PREFIX + role) for role in ROLES) or hasattr(value, "parts"):
        yield value
        for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
            yield from walk(getattr(value, field.name, None))


def override(defaults: Iterable[object], plugins: Iterable[object]) -> list[object]:
    """Add plugins to a list, dropping each default that owns one of the same roles."""

    def owned(*some: object) -> set[str]:
        return {role for each in expand(some) for role in roles_of(each)} - set(SHARED_ROLES)

    added = list(plugins)
    taken = owned(*added)
    return [default for default in defaults if not owned(default) & taken] + added


def call(plugin: object, role: str, **arguments: Any) -> Any:
    """Call one hook of a plugin that another holds, passing the arguments that it names.

    Given `algorithm` and `deme`, the run's wrappers go around the call, as `wrap_each` says.
    """
    wrapped = getattr(arguments.get("algorithm"), "wrapped", None)
    if wrapped and (id(plugin), role) in wrapped and "deme" in arguments:
        return wrapped[id(plugin), role](**{"columns": {}} | arguments)
    hook = getattr(plugin, PREFIX + role, None)
    if hook is None:
        raise CompositionError(f"{name_of(plugin)} cannot {role}: it has no {PREFIX}{role} hook")
    for name in arguments.keys() - _parameters(getattr(hook, "__func__", hook)):
        del arguments[name]
    return hook(**arguments)


@lru_cache(maxsize=256)
def _parameters(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)
