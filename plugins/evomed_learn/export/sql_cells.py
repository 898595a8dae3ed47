"""From a table's raw cells to a model's features, in SQL."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from evomed_learn.export.sql_steps import Steps, Term, literal
from evomed_learn.io.cells import MISSING, cell_key, key_number
from evomed_learn.preprocessing.columns import CategoryColumn, NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.rules import NOTHING_MEASURED, SEPARATOR, Rule, Rules

_OTHER_SPACES = "\t\n\r\xa0"
_UNREAD = "COALESCE({} GLOB '*[\uff01-\uff5e\u0660-\u0669\u06f0-\u06f9]*' AND {} IS NULL, FALSE)"


class Row(NamedTuple):
    """`values` has each column's number or its category's position, or else NULL."""

    values: dict[str, Term]
    note: Term
    withheld: Term


def read_row(steps: Steps, rules: Rules) -> Row:
    values, notes, refusals, absences = {}, [], [], []
    for column, own in rules.columns:
        cell = steps.column(column.name)
        declared = _is_among(steps, cell, [*MISSING, *column.missing], column.missing)
        if isinstance(column, NumberColumn):
            read, is_code = _measurement(steps, cell, column)
            declared = steps.apply("({} OR {})".format, declared, is_code) if is_code else declared
        else:
            read = _position(steps, cell, column)
            # Not to be taken for a new level: these signs may spell a known one.
            refusals.append(steps.apply(_UNREAD.format, cell, read := steps.named(read, "level")))
        absent = steps.apply("({} IS NULL OR COALESCE({}, FALSE))".format, cell, declared)
        absences.append(absent := steps.named(absent, "missing"))
        value = steps.apply("(CASE WHEN NOT {} THEN {} END)".format, absent, read)
        values[column.name] = value = steps.named(value, "x")
        said = [literal(SEPARATOR + rule.note) for rule in own]
        notes.append(steps.apply(partial(_first, own, said, "''"), absent, value))
        refused = [literal(rule.withholds) for rule in own]
        refusals.append(steps.apply(partial(_first, own, refused, "FALSE"), absent, value))
    if not notes:
        return Row(values, Term("''"), Term("FALSE"))
    note = steps.apply(
        lambda *texts: f"SUBSTR({chain('||', *texts)}, {len(SEPARATOR) + 1})", *notes
    )
    if rules.needs_a_value:
        refusals.append(
            empty := steps.named(steps.apply(partial(chain, "AND"), *absences), "empty")
        )
        instead = literal(NOTHING_MEASURED)
        note = steps.apply(lambda a, b: f"(CASE WHEN {a} THEN {instead} ELSE {b} END)", empty, note)
    withheld = steps.apply(partial(chain, "OR"), *refusals)
    return Row(values, steps.named(note, "note"), steps.named(withheld, "withheld"))


def read_feature(steps: Steps, feature: Feature, value: Term) -> Term:
    column, known = feature.column, "0.0"
    if feature.kind == "among":
        known = f"CASE WHEN {_in(feature.positions, '{0}')} THEN 1.0 ELSE 0.0 END"
    elif feature.kind == "value" and isinstance(column, NumberColumn):
        known = "MIN(MAX({{0}}, {}), {})".format(*map(literal, column.bounds))
    chosen = f"(CASE WHEN {{0}} IS NULL THEN {literal(feature.fill)} ELSE {known} END)"
    return steps.named(steps.apply(chosen.format, value), "x")


def chain(operator: str, *texts: str) -> str:
    if len(texts) > 100:
        # A chain counts towards SQLite's limit on depth.
        half = len(texts) // 2
        texts = chain(operator, *texts[:half]), chain(operator, *texts[half:])
    return "(" + f" {operator} ".join(texts) + ")"


def _first(rules: list[Rule], results: list[str], otherwise: str, absent: str, value: str) -> str:
    """The result of the first rule that applies."""
    cases = []
    for rule, result in zip(rules, results, strict=True):
        limits = (">", rule.above), ("<", rule.below)
        between = " AND ".join(f"{value} {s} {literal(x)}" for s, x in limits if math.isfinite(x))
        tests = {"missing": absent, "unknown": f"{value} IS NULL AND NOT {absent}"}
        cases.append(f"WHEN {tests.get(rule.when, between)} THEN {result}")
    return f"(CASE {' '.join(cases)} ELSE {otherwise} END)"


def _measurement(steps: Steps, cell: Term, column: NumberColumn) -> tuple[Term, Term | None]:
    """The number of `measurement_key`, and whether it is a code for a missing value."""
    # The micro sign's key is the Greek letter.
    key = _key(steps, cell, column.unit + "\xb5" * ("\u03bc" in column.unit))
    text = steps.apply("RTRIM(LTRIM({}, '<>=≤≥ '), '*†‡ ')".format, key)
    if column.unit:
        rest = steps.apply("LTRIM({}, '+-.0123456789')".format, text)
        units = [column.unit] + [f"{column.unit}s"] * (len(column.unit) > 2)

        def without_unit(text: str, rest: str) -> str:
            has_unit = _in(units, f"REPLACE({rest}, ' ', '')")
            number = f"SUBSTR({text}, 1, LENGTH({text}) - LENGTH({rest}))"
            return f"(CASE WHEN {has_unit} THEN {number} ELSE {text} END)"

        text = steps.apply(without_unit, text, rest)
    # A stored number keeps the digits that its text would lose.
    number = steps.apply("COALESCE({}, {})".format, _number(steps, cell), _number(steps, text))
    finite = steps.apply("(CASE WHEN ABS({0}) < 1e308 THEN {0} END)".format, number)
    if not (codes := [code for code in map(key_number, column.missing) if math.isfinite(code)]):
        return finite, None
    is_code = f"({_in(codes, '{}')} AND {{}} NOT GLOB '[<>=≤≥]*')"
    return finite, steps.apply(is_code.format, steps.named(number), key)


def _position(steps: Steps, cell: Term, column: CategoryColumn) -> Term:
    keys = defaultdict(list)
    for key, position in column.positions.items():
        keys[position].append(key)
    spellings = [*column.categories, *column.positions]
    found = [_is_among(steps, cell, each, spellings, column.twins) for each in keys.values()]
    return steps.apply(partial(_cases, list(keys)), *found)


def _cases(results: Sequence[int], *tests: str) -> str:
    return (
        f"(CASE {' '.join(f'WHEN {t} THEN {r}' for t, r in zip(tests, results, strict=True))} END)"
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
