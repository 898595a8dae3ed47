"""From a list of plugins to a checked plugin manager of a run's own."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import pluggy

from evomed.errors import CompositionError
from evomed.hookspecs import LoopHooks
from evomed.roles import PREFIX, ROLES, SHARED_ROLES, hooks_of, name_of, roles_of, walk

REQUIRED_ROLES = ("populate", "demand", "evaluate", "survive")


def find_owners(plugins: Sequence[object]) -> dict[str, object]:
    """The plugin that owns each role. Refuses a missing role, or a second owner but of mutate."""
    owners: dict[str, object] = {}
    for plugin in plugins:
        if isinstance(plugin, type):
            raise CompositionError(f"{plugin.__name__} is a class; pass {plugin.__name__}(...)")
        if not hooks_of(plugin) and not hasattr(plugin, "parts"):
            raise CompositionError(f"{name_of(plugin)} is not a plugin: it implements no hook")
        for role in roles_of(plugin):
            if role in owners and role != "mutate":
                raise CompositionError(
                    f"{name_of(owners[role])} and {name_of(plugin)} both own the role "
                    f"{role!r}; keep one"
                )
            if role not in SHARED_ROLES:
                owners[role] = plugin
    if missing := [role for role in REQUIRED_ROLES if role not in owners]:
        names = ", ".join(map(name_of, plugins))
        raise CompositionError(f"no plugin owns {', '.join(map(repr, missing))} among [{names}]")
    return owners


def check_encoding(plugins: Sequence[object], representation: object) -> None:
    """Refuse a plugin, nested or not, whose `accepts` leaves out the genes' `encoding`."""
    encoding = getattr(representation, "encoding", None)
    for plugin in walk(plugins):
        accepts = getattr(plugin, "accepts", None)
        if accepts is not None and encoding not in accepts:
            raise CompositionError(
                f"{name_of(plugin)} works on {' or '.join(accepts)} genes, but "
                f"{name_of(representation)} makes {encoding or 'other'} genes"
            )


def build_hooks(plugins: Sequence[object], roles: Sequence[str] = ROLES) -> SimpleNamespace:
    """What to call for each hook, by its name."""
    manager = pluggy.PluginManager("evomed")
    manager.add_hookspecs(LoopHooks)
    # pluggy calls the last registered first, and compares plugins with ==, which fails on
    # dataclasses that hold arrays. So it gets only their hooks, in reverse.
    for position, plugin in reversed(list(enumerate(plugins))):
        hooks = {PREFIX + role: hook for role, hook in hooks_of(plugin).items() if role in roles}
        try:
            if hooks:
                manager.register(SimpleNamespace(**hooks, at=position), str(position))
        except pluggy.PluginValidationError as error:
            reason = str(error).splitlines()[-1]
            raise CompositionError(f"a hook of {name_of(plugin)} is wrong: {reason}") from error
    return SimpleNamespace(**{name: _shortcut(hook) for name, hook in vars(manager.hook).items()})


def _shortcut(hook: Any) -> Any:
    """Skip pluggy where it has no choice to make: it takes a fifth of a small generation's time."""
    found = hook.get_hookimpls()
    if not found:
        return lambda **_: None
    if len(found) > 1 or found[0].wrapper or not hook.spec.opts["firstresult"]:
        return hook
    function, names = found[0].function, found[0].argnames
    return lambda **arguments: function(*map(arguments.__getitem__, names))


def wrap_each(plugins: Sequence[object]) -> dict[tuple[int, str], Any]:
    """A hook with the run's wrappers around it for each plugin, held or not, by its id and role."""
    wrapped: dict[tuple[int, str], Any] = {}
    for role in "select", "cross", "mutate", "evaluate":
        wrappers = [p for p in plugins if hasattr(p, PREFIX + role) and role not in roles_of(p)]
        # What the run's fitness holds is within the wrappers already, and a penalty counts once.
        within = [p for p in plugins if role == "evaluate" and hasattr(p, PREFIX + role)]
        exempt = {id(held) for held in walk([*wrappers, *within])} if wrappers else set()
        for plugin in walk(plugins) if wrappers else ():
            if id(plugin) not in exempt and role in roles_of(plugin):
                hooks = build_hooks([*wrappers, plugin], [role])
                wrapped[id(plugin), role] = getattr(hooks, PREFIX + role)
    return wrapped
