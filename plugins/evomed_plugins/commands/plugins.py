"""evomed plugins"""

import inspect
from argparse import ArgumentParser, Namespace
from typing import Any

from evomed import Command, EvomedError, catalogue
from evomed.roles import ROLES, hooks_of, roles_of
from evomed_plugins.cli import tell
from evomed_plugins.expressions.functions import Function

KINDS: dict[type, str] = {float: "number", bool: "condition"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="show this one's parameters")


def run(arguments: Namespace) -> None:
    if arguments.name is None:
        _list_all()
    else:
        _show(arguments.name)


def _list_all() -> None:
    rows, problems = [], list(catalogue().problems)
    for name, entry in catalogue().components.items():
        try:
            found = entry.load()
            rows.append((name, _role(found), entry.package, _about(found).partition("\n")[0]))
        except EvomedError as error:
            problems.append(str(error))
    order = {role: position for position, role in enumerate(ROLES)}
    rows.sort(key=lambda row: (order.get(row[1].split(",")[0], len(ROLES)), row[1], row[0]))
    rows.insert(0, ("NAME", "ROLE", "PACKAGE", "SUMMARY"))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for row in rows:
        print("  ".join(map(str.ljust, row, [*widths, 0])).rstrip())
    for problem in dict.fromkeys(problems):
        tell(f"warning: {problem}")


def _show(name: str) -> None:
    entry = catalogue().entry(name)
    found = entry.load()
    print(f"{name}\nrole: {_role(found)}\npackage: {entry.package}")
    if isinstance(accepts := getattr(found, "accepts", None), tuple | list):
        print(f"works on: {', '.join(accepts)}")
    if callable(found) and not isinstance(found, Function):
        parameters = inspect.signature(found).parameters.values()
        print("parameters:", *map(_parameter, parameters) if parameters else ["  none"], sep="\n")
    print(f"\n{_about(found)}")


def _parameter(parameter: inspect.Parameter) -> str:
    if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
        return f"  {parameter}"
    if parameter.default is parameter.empty:
        return f"  {parameter.name} (required)"
    return f"  {parameter.name} = {parameter.default!r}".replace("= <factory>", "(optional)")


def _role(found: Any) -> str:
    if not isinstance(found, type):
        return "function"
    own = roles_of(found)
    wrapped = [f"around {role}" for role in ROLES if role in hooks_of(found) and role not in own]
    return ", ".join(own or wrapped) or "bundle"


def _about(found: Any) -> str:
    if isinstance(found, Function):
        takes = ", ".join(KINDS.get(kind, kind.__name__) for kind in found.takes)
        return f"In formulas, {found.name}({takes}) gives a {KINDS.get(found.gives, 'value')}."
    return inspect.getdoc(found) or ""


command = Command("list the installed plugins, or show one's parameters", add_arguments, run)
