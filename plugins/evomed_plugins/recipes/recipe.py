"""Reading a recipe. Its text can call installed components, and nothing else."""

import inspect
import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evomed import EvomedError, Result, catalogue, check_name, evolve, override
from evomed.loop import SETTINGS
from evomed_plugins.files import read_limited
from evomed_plugins.recipes.data import Data, read_data

MAX_FILE_BYTES, MAX_DEPTH = 4 * 2**20, 20


@dataclass(frozen=True, eq=False)
class Recipe:
    """The plugins, the keywords for `evolve`, and the names of the data's inputs, if any."""

    plugins: list[object]
    settings: dict[str, Any]
    names: list[str] | None = None

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Recipe":
        content = read_limited(path, MAX_FILE_BYTES, "a recipe")
        try:
            return cls._build(tomllib.loads(content.decode()), Path(path).parent)
        except UnicodeDecodeError as error:
            raise EvomedError(f"{path} is not UTF-8 text; save it as that") from error
        except (ValueError, RecursionError) as error:
            raise EvomedError(f"{path}: {error}") from error

    @classmethod
    def _build(cls, settings: dict[str, Any], folder: Path) -> "Recipe":
        for name in settings:
            check_name("setting", name, [*SETTINGS, "data"])
        listed = settings.pop("plugins", None)
        if not isinstance(listed, list):
            raise EvomedError("a recipe needs a list of plugins, each under [[plugins]]")
        data = read_data(settings.pop("data"), folder, None) if "data" in settings else None
        plugins = []
        for number, given in enumerate(listed, 1):
            table = {"name": given} if isinstance(given, str) else given
            if not isinstance(table, dict) or "name" not in table:
                raise EvomedError(f"plugin {number} needs a name")
            built = _Builder(folder, data).component(table)
            plugins += built if isinstance(built, list) else [built]
        return cls(plugins, settings, data.arguments["names"] if data else None)

    def run(self, plugins: Iterable[object] = ()) -> Result:
        """Evolve. Each of `plugins` replaces the recipe's owner of the same role, or is added."""
        return evolve(override(self.plugins, plugins), **self.settings)


@dataclass(frozen=True)
class _Builder:
    folder: Path
    data: Data | None
    depth: int = 0

    def value(self, given: Any) -> Any:
        if not isinstance(given, list | dict):
            return given
        if self.depth >= MAX_DEPTH:
            raise EvomedError(f"a recipe may be nested {MAX_DEPTH} deep")
        inner = _Builder(self.folder, self.data, self.depth + 1)
        if isinstance(given, list):
            return [inner.value(item) for item in given]
        if "name" in given:
            return inner.component(given)
        if list(given) == ["ref"]:
            return catalogue().component(str(given["ref"]))
        return {key: inner.value(item) for key, item in given.items()}

    def component(self, table: dict[str, Any]) -> Any:
        given = dict(table)
        name = str(given.pop("name"))
        factory = catalogue().component(name)
        try:
            return self._call(factory, given)
        except (ValueError, TypeError) as error:
            raise EvomedError(f"in {name}: {error}") from error

    def _call(self, factory: Any, given: dict[str, Any]) -> Any:
        declared = inspect.signature(factory).parameters.values()
        parameters = {
            p.name: p for p in declared if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }
        data = self.data
        if "data" in given and "data" not in parameters:
            data = read_data(given.pop("data"), self.folder, data)
        if not any(each.kind is each.VAR_KEYWORD for each in declared):
            # In TOML, a line after the last [[plugins]] belongs to that plugin.
            for name in given:
                if name in SETTINGS and name not in parameters:
                    raise EvomedError(f"{name} is a setting of the run; put it at the file's top")
                check_name("parameter", name, parameters)
        builder = _Builder(self.folder, data, self.depth)
        arguments = {k: v for k, v in (data.arguments if data else {}).items() if k in parameters}
        arguments |= {name: builder.value(value) for name, value in given.items()}
        for name, parameter in parameters.items():
            _check_argument(parameter, arguments.get(name, parameter.default))
        return factory(**arguments)


def _check_argument(parameter: inspect.Parameter, value: object) -> None:
    if value is parameter.empty:
        raise EvomedError(f"the parameter {parameter.name!r} is missing")
    # The text "false" would count as true.
    if isinstance(parameter.default, bool) and isinstance(value, str):
        raise EvomedError(f"{parameter.name} must be true or false, without quotes")
