"""A toolbox's individuals as plain data, and back. Saved text can name only what it has."""

import array
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from deap import base, creator, gp

from evomed import EvomedError
from evomed_plugins.checkpoints.functions import is_installed, names_in, outer_variables

ATOMS = frozenset({type(None), bool, int, float, str, bytes, np.float64, np.int64, np.bool_})
CONTAINERS = list, tuple, set, frozenset, dict, Counter, OrderedDict, array.array, np.ndarray


class Codec:
    """Knows the classes and the tree nodes that can be reached from some functions and samples."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.classes: dict[str, Any] = {kind.__qualname__: kind for kind in CONTAINERS}
        self.nodes: dict[str, Any] = {}
        for value in _reachable(roots):
            if isinstance(value, gp.PrimitiveSetTyped):
                self.nodes |= {_label(node): node for node in value.mapping.values()}
            kind = value if isinstance(value, type) else type(value)
            if _can_rebuild(kind):
                self.classes.setdefault(kind.__qualname__, kind)

    def dump(self, value: Any) -> Any:
        """An atom as it is, and anything else as a tuple that begins with its kind."""
        kind = type(value)
        if kind in ATOMS or isinstance(value, np.number | np.str_):
            return value
        if isinstance(value, gp.Primitive | gp.Terminal):
            drawn = isinstance(kind, gp.MetaEphemeral)
            if (label := _label(kind if drawn else value)) not in self.nodes:
                raise _refusal(
                    f"the node {value.name!r}, whose primitive set is not in the toolbox"
                )
            return "tree node", label, self.dump(value.value) if drawn else None
        if kind.__qualname__ not in self.classes or not _can_rebuild(kind):
            raise _refusal(f"a value of type {kind.__qualname__}")
        items: Any = None
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                raise _refusal("an array of objects")
            items = np.array(value)
        elif isinstance(value, array.array):
            items = value.typecode, value.tolist()
        elif isinstance(value, CONTAINERS):
            items = list(value.items() if isinstance(value, dict) else value)
            items = items if ATOMS.issuperset(map(type, items)) else list(map(self.dump, items))
        attributes = getattr(value, "__dict__", {}).items()
        return kind.__qualname__, items, {name: self.dump(each) for name, each in attributes}

    def load(self, saved: Any) -> Any:
        if not isinstance(saved, tuple):
            return saved
        name, items, rest = saved
        if name == "tree node":
            if isinstance(node := self.nodes[items], gp.MetaEphemeral):
                # Calling the class would draw from the global generator.
                node = node.__new__(node)
                node.value = self.load(rest)
            return node
        value = self._instance(self.classes[name], items)
        if rest:
            vars(value).update({key: self.load(each) for key, each in rest.items()})
        return value

    def _instance(self, kind: Any, items: Any) -> Any:
        """An instance with its items, made without the class's own `__init__`."""
        if issubclass(kind, np.ndarray):
            return items.view(kind)
        if issubclass(kind, array.array):
            return array.array.__new__(kind, *items)
        loaded = list(map(self.load, items or ()))
        if issubclass(kind, tuple | frozenset):
            return (tuple if issubclass(kind, tuple) else frozenset).__new__(kind, loaded)
        value = kind.__new__(kind)
        if issubclass(kind, dict):
            for key, item in loaded:
                value[key] = item
        elif loaded:
            (list.extend if issubclass(kind, list) else set.update)(value, loaded)
        return value


def _refusal(what: str) -> EvomedError:
    return EvomedError(
        f"a checkpoint cannot hold {what}: an individual must be made of numbers, text, arrays, "
        "tree nodes, and lists, sets, dicts or plain objects of those"
    )


def _can_rebuild(kind: type) -> bool:
    """Whether an instance is nothing but its items and its `__dict__`."""
    if any(getattr(each, "__slots__", ()) for each in kind.__mro__) or issubclass(
        kind, defaultdict
    ):
        return False
    return issubclass(kind, CONTAINERS) or (
        kind.__new__ is object.__new__ and "__dict__" in dir(kind)
    )


def _label(node: Any) -> str:
    types = (*getattr(node, "args", ()), node.ret)
    shown = node.format() if isinstance(node, gp.Terminal) else ""
    return " ".join([node.name, shown, *(each.__name__ for each in types)])


def _reachable(roots: Iterable[object]) -> Iterator[Any]:
    """The values themselves and, nearest first, all that they hold or that their code reads."""
    queue, seen = list(roots), set()
    for value in queue:
        if type(value) in ATOMS or id(value) in seen:
            continue
        seen.add(id(value))
        yield value
        if isinstance(value, partial):
            queue += [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, MethodType):
            queue += [value.__func__, value.__self__]
        elif isinstance(value, FunctionType):
            own = not is_installed(value.__module__)
            queue += outer_variables(value, with_globals=own).values()
            queue += [vars(creator).get(name) for name in names_in(value) if own]
        elif isinstance(value, list | tuple | set | frozenset | dict):
            queue += [*value, *(value.values() if isinstance(value, dict) else ())]
        if (
            isinstance(value, (base.Toolbox, *CONTAINERS))
            or not is_installed(type(value).__module__)
            or hasattr(value, "fitness")
        ):
            queue += getattr(value, "__dict__", {}).values()
