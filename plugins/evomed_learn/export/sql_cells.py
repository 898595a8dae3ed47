"""From a table's raw cells to a model's features, in SQL."""

import math
from collections.abc import Container, Iterable
from functools import partial

from evomed_learn.export.sql_steps import Steps, Term, literal
from evomed_learn.io.cells import MISSING, cell_key, key_number
from evomed_learn.preprocessing.columns import CategoryColumn, NumberColumn
from evomed_learn.preprocessing.schema import Feature

_OTHER_SPACES = "\t\n\r\xa0"
# SQLite stores truth values as numbers.
_TRUTHS = {"false": "0", "true": "1"}


def read_feature(steps: Steps, feature: Feature) -> Term:
    """The feature's value. It is NULL where a number column holds other text."""
    column, cell = feature.column, steps.column(feature.column.name)
    if not isinstance(column, CategoryColumn):
        return steps.named(_read_number(steps, cell, column), "x")
    keys, wanted = list(column.numbering), column.key(str(feature.category))
    # A missing value or a new category counts as the fill: whatever is none of the others.
    is_fill = wanted == column.key(column.fill)
    sought = [key for key in keys if (key == wanted) != is_fill]
    if set(keys) == set(_TRUTHS):
        sought += [_TRUTHS[key] for key in sought]
    found = _is_among(steps, cell, sought, column.categories, column.twins)
    then, otherwise = (0.0, 1.0) if is_fill else (1.0, 0.0)
    chosen = steps.apply(lambda a: f"(CASE WHEN {a} THEN {then} ELSE {otherwise} END)", found)
    return steps.named(chosen, "x")


def _read_number(steps: Steps, cell: Term, column: NumberColumn) -> Term:
    fill = literal(float(column.fill))
    return steps.apply(
        lambda cell, absent, number: (
            f"(CASE WHEN {cell} IS NULL OR {absent} THEN {fill} ELSE {number} END)"
        ),
        cell,
        _is_among(steps, cell, [*MISSING, *column.missing], column.missing),
        _number(steps, cell),
    )


def _number(steps: Steps, cell: Term) -> Term:
    # SQLite casts "<5" to 0, but the two compare equal only if the text spells a number.
    cast = "CAST({0} AS DOUBLE PRECISION)"
    return steps.apply(f"(CASE WHEN {cast} = {{0}} THEN {cast} END)".format, cell)


def _is_among(
    steps: Steps, cell: Term, keys: list[str], spellings: Iterable[str], twins: Container[str] = ()
) -> Term:
    """Whether the cell has one of these keys. Numbers match by value, unless they are `twins`."""
    words = [key for key in keys if not math.isfinite(key_number(key)) or cell_key(key) in twins]
    numbers = [key_number(key) for key in keys if key not in words]
    tests = []
    if words:
        tests.append(steps.apply(partial(_in, words), _key(steps, cell, "".join(spellings))))
    if numbers:
        tests.append(steps.apply(partial(_in, numbers), _number(steps, cell)))
    return steps.apply("({} OR {})".format, *tests) if tests[1:] else tests[0]


def _in(values: Iterable[object], text: str) -> str:
    return f"({text} IN ({', '.join(map(literal, values))}))"


def _key(steps: Steps, cell: Term, spelt: str) -> Term:
    """`cell_key`, as far as it takes to recognise words made of these characters."""
    changes = []
    if any(map(str.isalpha, spelt)) or " " in spelt:
        changes += [(f"CHAR({ord(space)})", "' '") for space in _OTHER_SPACES]
    if " " in spelt:
        # Runs of spaces become one.
        changes += [("' '", "' ' || CHAR(1)"), ("CHAR(1) || ' '", "''"), ("CHAR(1)", "''")]
    # SQLite's LOWER knows only ASCII.
    signs = {*spelt, *spelt.upper(), *spelt.lower(), *"\u2212" * ("-" in spelt)}
    foreign = sorted(sign for sign in signs if not sign.isascii() and cell_key(sign) != sign)
    changes += [(literal(sign), literal(cell_key(sign))) for sign in foreign]
    text = steps.apply("CAST({} AS TEXT)".format, cell)
    for old, new in changes:
        text = steps.apply(partial(_replace, old, new), text)
    key = steps.apply("LOWER(TRIM({}))".format, text)
    return steps.named(key, "key") if changes else key


def _replace(old: str, new: str, text: str) -> str:
    return f"REPLACE({text}, {old}, {new})"
