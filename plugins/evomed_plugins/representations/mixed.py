"""Named variables of several kinds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from evomed import Array, Deme, EvomedError, hookimpl
from evomed_plugins.representations.vectors import MAX_WHOLE, whole_move

KINDS = ("real", "integer", "choice")
# Up to here, a whole number can be told from its logarithm.
MAX_WHOLE_ON_LOG_SCALE = 10**13


@dataclass(frozen=True, eq=False)
class Mixed:
    """Named reals, integers and choices. An individual is a dict of their values.

    `BatchFitness` and `ask` hand out a record array, so `x["rate"]` is a column. The genes
    themselves are floats: a value, its logarithm, or the position of a choice.

    Parameters
    ----------
    variables : dict
        For each name `{"real": (low, high)}`, `{"integer": (low, high)}` or `{"choice": [...]}`.
        With `"log": True`, a number is searched on a logarithmic scale.
    """

    variables: Mapping[str, Mapping[str, Any]]
    encoding: ClassVar[str] = "mixed"

    def __post_init__(self) -> None:
        if not isinstance(self.variables, Mapping) or not self.variables:
            raise EvomedError(f"Mixed needs a dict of variables, not {self.variables!r}")
        for name, variable in self.variables.items():
            _limits(name, variable)

    @cached_property
    def limits(self) -> Array:
        """The values' lows and highs, of shape (2, variables)."""
        return np.array(list(starmap(_limits, self.variables.items())), float).T

    @cached_property
    def is_whole(self) -> Array:
        return np.array(["real" not in each for each in self.variables.values()])

    @cached_property
    def is_choice(self) -> Array:
        return np.array(["choice" in each for each in self.variables.values()])

    @cached_property
    def is_log(self) -> Array:
        return np.array([each.get("log", False) for each in self.variables.values()])

    @cached_property
    def bounds(self) -> Array:
        """The same for the genes."""
        return self._genes(self.limits)

    @cached_property
    def spans(self) -> Array:
        return np.asarray(self.bounds[1] - self.bounds[0])

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        # Half a step beyond each end, so that rounding makes the ends no rarer.
        low, high = self._genes(self.limits + np.outer([-0.5, 0.5], self.is_whole))
        return self.clip(deme.rng.uniform(low, high, (count, len(low))))

    def clip(self, genes: Array) -> Array:
        return self._genes(self.values(genes))

    def move(self, old: Array, steps: Array, columns: Array, rng: np.random.Generator) -> Array:
        """Single genes after a mutation's steps. A choice becomes any other."""
        (low, high), before = self.limits[:, columns], self.values(old, columns)
        after = self.values(old + steps, columns)
        whole = whole_move(before, np.copysign(after - before, steps), low, high)
        other = (before + 1 + np.floor(rng.random(len(old)) * high)) % np.maximum(high + 1, 1)
        moved = np.select([self.is_choice[columns], self.is_whole[columns]], [other, whole], after)
        return self._genes(moved, columns)

    def present(self, genes: Array) -> Array:
        """The values as a record array, with a field for each variable."""
        columns = []
        for variable, values in zip(self.variables.values(), self.values(genes).T, strict=True):
            column = values if "real" in variable else values.astype(np.int64)
            if "choice" in variable:
                choices = variable["choice"]
                alike = len(set(map(type, choices))) == 1 and np.isscalar(choices[0])
                column = (np.array(choices) if alike else np.fromiter(choices, object))[column]
            columns.append(column)
        records = np.empty(
            len(genes), [(n, c.dtype) for n, c in zip(self.variables, columns, strict=True)]
        )
        for name, column in zip(self.variables, columns, strict=True):
            records[name] = column
        return records

    def decode(self, genes: Array) -> dict[str, Any]:
        """One row of genes as a dict."""
        return self.decode_all(genes[None])[0]

    def decode_all(self, genes: Array) -> list[dict[str, Any]]:
        return [dict(zip(self.variables, row, strict=True)) for row in self.present(genes).tolist()]

    def encode(self, individuals: Iterable[Mapping[str, Any]]) -> Array:
        """Genes for dicts of values. Refuses one that lacks a variable or is out of its range."""
        rows = [[self._number(name, each) for name in self.variables] for each in individuals]
        return self._genes(np.array(rows, float).reshape(-1, len(self.variables)))

    def _number(self, name: str, individual: Mapping[str, Any]) -> Any:
        variable = self.variables[name]
        if isinstance(individual, Mapping) and name in individual:
            value, (low, high) = individual[name], _limits(name, variable)
            if "choice" in variable:
                if value in variable["choice"]:
                    return list(variable["choice"]).index(value)
            elif (
                isinstance(value, Real if "real" in variable else Integral) and low <= value <= high
            ):
                return value
        raise EvomedError(f"an individual needs {name} as in {variable}, not {individual!r:.80}")

    def _genes(self, values: Array, columns: Any = slice(None)) -> Array:
        return np.asarray(np.log(values, out=values.copy(), where=self.is_log[columns]))

    def values(self, genes: Array, columns: Any = slice(None)) -> Array:
        """The genes on their variables' own scales. A choice stays its position."""
        genes = np.clip(genes, *self.bounds[:, columns])
        values = np.exp(genes, out=genes, where=self.is_log[columns])
        np.rint(values, out=values, where=self.is_whole[columns])
        return np.asarray(np.clip(values, *self.limits[:, columns]))


def _limits(name: object, variable: Any) -> tuple[Any, Any]:
    kinds = [key for key in variable if key != "log"] if isinstance(variable, Mapping) else []
    if not isinstance(name, str) or len(kinds) != 1 or kinds[0] not in KINDS:
        raise EvomedError(
            f"the variable {name!r} must be like {{'real': (0, 1)}}, {{'integer': (1, 9), "
            f"'log': True}} or {{'choice': ['a', 'b']}}, not {variable!r}"
        )
    kind, log = kinds[0], variable.get("log", False)
    given = (
        list(variable[kind])
        if isinstance(variable[kind], list | tuple | range | np.ndarray)
        else []
    )
    if not isinstance(log, bool):
        raise EvomedError(f"log must be true or false for {name!r}, not {log!r}")
    if kind == "choice":
        if not given or log:
            raise EvomedError(f"the choice {name!r} needs a list of values, and has no log scale")
        return 0, len(given) - 1
    numbers = all(isinstance(end, Real if kind == "real" else Integral) for end in given)
    if not (
        len(given) == 2 and numbers and (0 if log else -np.inf) < given[0] <= given[1] < np.inf
    ):
        raise EvomedError(
            f"{name!r} needs two finite {kind}s, the lower first, and above 0 on a log scale; "
            f"not {variable[kind]!r}"
        )
    largest = MAX_WHOLE_ON_LOG_SCALE if log else MAX_WHOLE
    if kind == "integer" and not -largest <= given[0] <= given[1] <= largest:
        raise EvomedError(f"the integer {name!r} must lie within ±{largest:,}; make it a real")
    return given[0], given[1]
