"""What a user's own functions and classes depend on, for their fingerprints."""

import dis
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

OUR_PACKAGES = ("evomed", "evomed_plugins", "evomed_learn")
CHANGING_METHODS = ("append", "extend", "add", "update", "setdefault", "write")


def is_installed(module: str | None) -> bool:
    """Whether a module is a library's, whose upgrade should not make a checkpoint useless."""
    package = str(module).partition(".")[0]
    if package in OUR_PACKAGES or package in sys.stdlib_module_names:
        return True
    folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    return package != "__main__" and ("site-packages" in folders or "dist-packages" in folders)


def own_methods(kind: type) -> dict[str, Any]:
    """The methods and plain constants of a class, as far as they are not a library's."""
    return _members(base for base in kind.__mro__ if not is_installed(base.__module__))


def mentions(kind: type, attributes: Container[str]) -> bool:
    """Whether a method of the class reads one of these attributes of anything."""
    methods = (each for each in _members(kind.__mro__).values() if isinstance(each, FunctionType))
    steps = (step for method in methods for step in _instructions(method.__code__))
    return any(step.opname == "LOAD_ATTR" and step.argval in attributes for step in steps)


def _members(classes: Iterable[type]) -> dict[str, Any]:
    found = {}
    for base in classes:
        for name, member in vars(base).items():
            for holder in "__func__", "fget", "func":
                member = getattr(member, holder, member)
            is_own = name == "__call__" or not name.startswith("__")
            if is_own and isinstance(member, FunctionType | int | float | str | tuple):
                found[f"{base.__name__}.{name}"] = member
    return found


def outer_variables(function: FunctionType, *, with_globals: bool) -> dict[str, Any]:
    """The variables that a function reads from outside, but for its own counters and logs."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    changed = set()
    for step, following in pairwise(_instructions(function.__code__)):
        if step.opname == "LOAD_GLOBAL" and with_globals and step.argval in function.__globals__:
            found[step.argval] = function.__globals__[step.argval]
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF") or (
            step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and following.argval in CHANGING_METHODS
        ):
            changed.add(step.argval)
    return {name: value for name, value in found.items() if name not in changed}


def module_members(function: FunctionType) -> dict[str, Any]:
    """The same for what it reads as `module.name` from the user's own modules, by that name."""
    outer, value = outer_variables(function, with_globals=True), None
    found: dict[str, Any] = {}
    steps = [step for step in _instructions(function.__code__) if step.opname != "EXTENDED_ARG"]
    changed = {step.argval for step in steps if step.opname == "STORE_ATTR"}
    for step, following in pairwise(steps):
        is_own = isinstance(value, ModuleType) and not is_installed(value.__name__)
        module, value = value if is_own else None, None
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            value = outer.get(step.argval)
        elif module and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            value = vars(module).get(step.argval)
            if step.argval not in changed and following.argval not in CHANGING_METHODS:
                found[f"{module.__name__}.{step.argval}"] = value
    return found


def names_in(function: FunctionType) -> list[str]:
    """The global variables and the attributes that its code names."""
    return [step.argval for step in _instructions(function.__code__) if step.opcode in dis.hasname]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
