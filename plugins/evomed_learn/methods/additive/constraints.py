"""What the user demands of a formula, checked against the table's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from evomed import EvomedError, suggestion
from evomed_learn.io.cells import category_key, cell_key
from evomed_learn.notices import listing
from evomed_learn.preprocessing.columns import CategoryColumn
from evomed_learn.preprocessing.schema import Schema, as_list, positions_of


@dataclass(frozen=True, eq=False)
class Constraints:
    """Columns are numbered as in `Schema.columns`.

    Attributes
    ----------
    n_levels : of each column; 0 for numbers
    monotonic : 1 or −1; of two levels, the direction from the first to the second
    reference : the level that others are compared with, where that is not the commonest
    """

    names: list[str]
    n_levels: list[int]
    force: frozenset[int] = frozenset()
    monotonic: dict[int, int] = field(default_factory=dict)
    reference: dict[int, int] = field(default_factory=dict)

    @classmethod
    def of(
        cls, schema: Schema, force: Any = None, monotonic_cst: Any = None, reference: Any = None
    ) -> Self:
        levels = [getattr(column, "categories", ()) for column in schema.columns]
        forced = _numbers(schema, as_list(force), "force")
        names, counts = [column.name for column in schema.columns], list(map(len, levels))
        given = _monotonic(schema, monotonic_cst), _reference(schema, reference)
        return cls(names, counts, frozenset(forced), *given)

    def forces(self, column: int, kind: str) -> bool:
        return column in self.force and kind != "missing"

    def direction(self, column: int, kind: str, level: int) -> int:
        sign = 0 if kind == "missing" else self.monotonic.get(column, 0)
        return -sign if kind == "level" and level == 0 else sign


def _numbers(schema: Schema, columns: list[Any], setting: str) -> list[int]:
    numbers = {column.position: number for number, column in enumerate(schema.columns)}
    found = list(positions_of(columns, schema.names, setting))
    for name in (schema.names[position] for position in found if position not in numbers):
        reason = schema.left_out.get(name, "is left out")
        raise EvomedError(f"{setting} names column {name!r}, which is not used, as it {reason}")
    return [numbers[position] for position in found]


def _by_column(schema: Schema, given: Any, setting: str) -> dict[int, Any]:
    if not isinstance(given, Mapping):
        raise EvomedError(f"{setting} must be a dict by column, not {given!r}")
    found: dict[int, Any] = {}
    for number, value in zip(_numbers(schema, list(given), setting), given.values(), strict=True):
        if found.setdefault(number, value) != value:
            raise EvomedError(f"{setting} has two values for {schema.columns[number].name!r}")
    return found


def _monotonic(schema: Schema, given: Any) -> dict[int, int]:
    if isinstance(given, list | tuple | np.ndarray) and len(given) == len(schema.names):
        given = {position: sign for position, sign in enumerate(given) if sign}
    signs = _by_column(schema, {} if given is None else given, "monotonic_cst")
    for number, sign in signs.items():
        column = schema.columns[number]
        if sign not in (-1, 0, 1):
            raise EvomedError(f"monotonic_cst for {column.name!r} must be 1, -1 or 0, not {sign!r}")
        if sign and isinstance(column, CategoryColumn):
            order = [cell_key(level) for level in column.categories]
            if order not in (["no", "yes"], ["false", "true"], ["0", "1"]):
                raise EvomedError(
                    f"column {column.name!r} cannot be increasing or decreasing, as its "
                    "categories have no order; code them as numbers"
                )
    return {number: int(sign) for number, sign in signs.items() if sign}


def _reference(schema: Schema, given: Any) -> dict[int, int]:
    found = {}
    for number, level in _by_column(schema, {} if given is None else given, "reference").items():
        column = schema.columns[number]
        if not isinstance(column, CategoryColumn):
            raise EvomedError(
                f"reference names column {column.name!r}, which holds numbers; declare it "
                "categorical if they are codes"
            )
        if (key := category_key(level, column.twins)) not in column.numbering:
            raise EvomedError(
                f"column {column.name!r} has no level {listing([level])} to be the reference; "
                f"{suggestion(str(level), column.categories)}"
            )
        found[number] = column.numbering[key]
    return found
