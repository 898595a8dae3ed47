"""Digests of settings and data that are the same in every process."""

import dataclasses
import hashlib
import os
from collections.abc import Mapping
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from deap import gp

from evomed import Array
from evomed_plugins.checkpoints import functions
from evomed_plugins.global_random import GLOBAL_GENERATORS

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})


def fingerprint(value: object) -> str:
    """A digest of plugins, arrays, tables, containers, primitive sets and functions.

    An installed library's code counts by its name. Other code counts by what it says, with
    the outer variables that it reads. Plugins that cannot affect a result are left out of lists.
    """
    return _Reader().digest(value)


def own_module_members(value: object) -> dict[str, Any]:
    """What the user's code in a value reads as `module.name`, which its fingerprint leaves out.

    They are kept apart so that a checkpoint that does not list them still resumes.
    """
    (finder := _MemberFinder()).digest(value)
    return finder.found


def affects_result(plugin: object) -> bool:
    return getattr(plugin, "affects_result", True) and not hasattr(plugin, "evomed_map")


def attributes(value: Any) -> dict[str, Any]:
    """An object's settings by name, without what it has only cached."""
    if dataclasses.is_dataclass(value):
        return {
            f.name: getattr(value, f.name, None) for f in dataclasses.fields(value) if f.compare
        }
    if hasattr(value, "get_params"):
        return dict(value.get_params(deep=False))
    state = object.__getstate__(value)
    held: Any = {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state or {}
    return {
        name: each
        for name, each in held.items()
        if not isinstance(getattr(type(value), name, None), cached_property)
    }


class _Reader:
    def __init__(self) -> None:
        # Holding each value keeps its id from being used again.
        self.seen: dict[int, tuple[object, str]] = {}

    def digest(self, value: Any) -> str:
        if isinstance(value, np.number | np.bool_ | np.str_):
            value = value.item()
        if type(value) in SCALARS:
            return _hash(repr(value).encode())
        if id(value) not in self.seen:
            self.seen[id(value)] = value, "a cycle"
            kind, *parts = self._parts(value)
            self.seen[id(value)] = value, _hash(" ".join([kind, *map(self.digest, parts)]).encode())
        return self.seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        """A word for the kind of value, then all that tells it from others of that kind."""
        if isinstance(value, type | ModuleType | CodeType | FunctionType | MethodType | partial):
            return _code_parts(value)
        if isinstance(value, np.ndarray):
            return ["array", value.shape, _contents(value)]
        if isinstance(value, list | tuple):
            if SCALARS.issuperset(map(type, value)):
                return ["list", repr(list(value))]
            items = [each.item() if isinstance(each, np.generic) else each for each in value]
            items = list(filter(affects_result, items))
            return self._parts(items) if SCALARS.issuperset(map(type, items)) else ["items", *items]
        if isinstance(value, Mapping):
            return ["dict", *sorted(self.digest(k) + self.digest(v) for k, v in value.items())]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(map(self.digest, value))]
        return _object_parts(value)


class _MemberFinder(_Reader):
    def __init__(self) -> None:
        super().__init__()
        self.found: dict[str, Any] = {}

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, FunctionType) and _is_own(value):
            self.found |= (members := functions.module_members(value))
            return [*super()._parts(value), members]
        is_data = isinstance(value, np.ndarray) and not value.dtype.hasobject
        return ["array"] if is_data else super()._parts(value)


def _hash(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_same(value: object, scalar: object) -> bool:
    value = value.item() if isinstance(value, np.generic) else value
    return type(value) is type(scalar) and value == scalar


def _contents(array: Array) -> Any:
    if array.dtype.names:
        # Field by field, as the padding between fields holds anything.
        return {name: array[name] for name in array.dtype.names}
    if array.dtype.kind in "OUT":
        return array.ravel().tolist()
    return array.dtype.str, _hash(np.ascontiguousarray(array).reshape(-1).view(np.uint8))


def _code_parts(value: Any) -> list[Any]:
    if isinstance(value, gp.MetaEphemeral):
        return ["ephemeral", value.name, value.func, value.ret]
    if isinstance(value, type):
        return ["class", value.__name__, functions.own_methods(value)]
    if isinstance(value, ModuleType):
        return ["module", value.__name__]
    if isinstance(value, CodeType):
        return ["code", value.co_code, value.co_consts, value.co_names]
    if isinstance(value, MethodType):
        return ["method", value.__func__, value.__self__]
    if isinstance(value, partial):
        return ["partial", value.func, value.args, value.keywords]
    outer = functions.outer_variables(value, with_globals=(is_own := _is_own(value)))
    if is_own:
        return ["function", value.__code__, (value.__defaults__, value.__kwdefaults__), outer]
    return ["installed", value.__qualname__, outer]


def _is_own(function: FunctionType) -> bool:
    return not functions.is_installed(function.__globals__.get("__name__"))


def _object_parts(value: Any) -> list[Any]:
    # Their state differs from process to process, and DEAP's operators get them seeded anyway.
    if any(value is generator for generator in GLOBAL_GENERATORS):
        return ["generator"]
    if isinstance(value, os.PathLike):
        return ["path", os.fspath(value)]
    if isinstance(value, gp.PrimitiveSetTyped):
        symbols = [(each, value.context.get(name)) for name, each in value.mapping.items()]
        return ["primitives", value.ret, value.arguments, symbols]
    if hasattr(value, "columns") and hasattr(value, "dtypes"):
        return ["table", *((name, value[name]) for name in value.columns)]
    if hasattr(value, "to_numpy"):
        return ["column", value.to_numpy(), getattr(value.dtype, "categories", None)]
    if hasattr(value, "__wrapped__"):
        return ["wrapper", value.__wrapped__]
    kind: Any = type(value)
    if dataclasses.is_dataclass(value):
        # Without plain defaults, so that a later release can add a setting.
        usual = {f.name: f.default for f in dataclasses.fields(value) if type(f.default) in SCALARS}
        chosen = {
            name: each
            for name, each in attributes(value).items()
            if name not in usual or not _is_same(each, usual[name])
        }
        return ["object", kind, chosen]
    if kind.__reduce__ is object.__reduce__ and (settings := attributes(value)):
        return ["object", kind, settings]
    if isinstance(value, np.ufunc):
        # Those of numpy 2.0 have no attributes, and would all be opaque alike.
        return ["named", value.__name__]
    try:
        # Dates, patterns, built-in functions and the like say here what they are made from.
        recipe = value.__reduce_ex__(2)
    except Exception:
        return ["opaque", kind]
    if isinstance(recipe, str):
        return ["named", recipe]
    return ["made", kind, *recipe[1:3], *(list(items or ()) for items in recipe[3:5])]
