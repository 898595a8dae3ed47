"""From a table's raw cells, of any type, to their values and the rules' verdicts, in SQL."""

import math
import operator
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby
from typing import Self

from evomed_learn.export.calculation import Cell
from evomed_learn.export.sql_maths import SqlMaths, Term, cases, chain, condition, form, literal
from evomed_learn.export.sql_steps import BLANKS, MAX_NESTING, MISSING_WORDS, Steps
from evomed_learn.io.cells import MISSING, cell_key, key_number
from evomed_learn.preprocessing.columns import CategoryColumn, Column, NumberColumn
from evomed_learn.preprocessing.rules import NOTHING_MEASURED, SEPARATOR, Rule, Rules
from evomed_plugins.expressions import AND, SUM

_OTHER_SPACES = "\t\n\r\xa0"
_LIMITS, _FOOTNOTES, _NUMERAL = "<>=≤≥ ", "*†‡ ", "0123456789.+-"
# Full-width signs, and Arabic and Persian digits.
_UNREAD = "\uff01-\uff5e\u0660-\u0669\u06f0-\u06f9"


@dataclass(frozen=True)
class SqlCell(Cell[Term]):
    """`value` is a number or a level, or else NULL. `text` is the cell as it was typed, tidied."""

    text: Term

    @classmethod
    def of(cls, text: Term, value: Term, is_missing: Term) -> Self:
        return cls(value, is_missing, _is_null(value), text)

    def test(self, rule: Rule) -> Term:
        if rule.when == "missing":
            return self.is_missing
        if rule.when == "unknown":
            return self.has_no_value & SqlMaths.logical_not(self.is_missing)
        limits = (operator.gt, rule.above), (operator.lt, rule.below)
        tests: list[Term] = [
            beyond(self.value, float(x)) for beyond, x in limits if math.isfinite(x)
        ]
        return reduce(operator.and_, tests or [literal(False)])


def read_cell(steps: Steps, column: Column) -> SqlCell:
    is_number, name = isinstance(column, NumberColumn), column.name
    if isinstance(column, NumberColumn):
        # The micro sign's key is the Greek letter.
        spellings = [column.unit + "\xb5" * ("\u03bc" in column.unit)]
    else:
        spellings = [*column.categories, *column.positions]
    spelt = "".join([*spellings, *column.missing])
    if_text = partial(form, steps.dialect.if_text if is_number else "{1}")
    source = steps.source(name)
    text = steps.named(if_text(source, _key(steps, source, spelt)), f"{name}_text")
    is_given = condition(f"{{}} NOT IN {MISSING_WORDS}", text)
    words, codes = _words_and_numbers(key for key in column.missing if key not in MISSING)
    if words:
        is_given &= SqlMaths.logical_not(text.among(words))
    bare = text
    if is_number:
        unlimited = form(steps.dialect.trim_start, text, _LIMITS)
        bare = if_text(text, form(steps.dialect.trim_end, unlimited, _FOOTNOTES))
    given = steps.named(cases([(is_given, bare)]), f"{name}_given")
    if isinstance(column, NumberColumn):
        value = _number(steps, _without_unit(steps, given, column), name)
    else:
        value = _level(steps, text, column)
    if not codes:
        return SqlCell.of(text, value, _is_null(given))
    # ">999" was measured, even where 999 is a code.
    is_code = (value if is_number else _number(steps, text, name)).among(codes)
    is_code &= condition("{} = {}", text, if_text(text, unlimited)) if is_number else literal(True)
    is_missing = steps.named(_is_null(given) | is_code, f"{name}_missing")
    value = steps.named(cases([(SqlMaths.logical_not(is_missing), value)]), f"{name}_value")
    return SqlCell.of(text, value, is_missing)


def refusals(steps: Steps, rules: Rules, cells: dict[str, SqlCell]) -> list[Term]:
    """The conditions under which a row gets no score: one a column, and one for an empty row."""
    found = []
    for column, own in rules.columns:
        cell = cells[column.name]
        if tests := [cell.test(rule) for rule in own if rule.withholds]:
            found.append(reduce(operator.or_, tests))
        else:
            # Not to be taken for a new level: these signs may spell a known one.
            found.append(cell.has_no_value & condition(steps.dialect.has, cell.text, Term(_UNREAD)))
    return [*found, _is_empty(cells)] if rules.needs_a_value else found


def note(steps: Steps, rules: Rules, cells: dict[str, SqlCell]) -> Term:
    notes = []
    for column, own in rules.columns:
        cell = cells[column.name]
        alike = groupby(own, lambda rule: SEPARATOR + rule.note)
        said = [(reduce(operator.or_, map(cell.test, same)), text) for text, same in alike]
        notes.append(steps.named(cases(said, ""), f"{column.name}_note"))
    if not notes:
        return literal("")
    joined = form("SUBSTRING({}, {}, 1000000)", chain("||", notes, SUM), len(SEPARATOR) + 1)
    return cases([(_is_empty(cells), NOTHING_MEASURED)], joined) if rules.needs_a_value else joined


def _is_null(value: Term) -> Term:
    return condition("{} IS NULL", value)


def _is_empty(cells: dict[str, SqlCell]) -> Term:
    return chain("AND", [cell.is_missing for cell in cells.values()], AND)


def _number(steps: Steps, text: Term, name: str) -> Term:
    return steps.named(form(steps.dialect.number, text), f"{name}_number")


def _without_unit(steps: Steps, text: Term, column: NumberColumn) -> Term:
    if not column.unit:
        return text
    unit = steps.named(form(steps.dialect.trim_start, text, _NUMERAL), f"{column.name}_unit")
    units = [column.unit] + [f"{column.unit}s"] * (len(column.unit) > 2)
    has_unit = form("REPLACE({}, ' ', '')", unit).among(units)
    number = form("SUBSTRING({0}, 1, LENGTH({0}) - LENGTH({1}))", text, unit)
    return steps.named(cases([(has_unit, number)], text), f"{column.name}_bare")


def _level(steps: Steps, text: Term, column: CategoryColumn) -> Term:
    keys, choices = defaultdict(list), []
    for key, position in column.positions.items():
        if key not in column.missing:
            keys[column.categories[position]].append(key)
    for level, own in keys.items():
        words, numbers = _words_and_numbers(own, column.twins)
        tests = [text.among(words)] if words else []
        tests += [_number(steps, text, column.name).among(numbers)] if numbers else []
        choices.append((reduce(operator.or_, tests), level))
    return steps.named(cases(choices), f"{column.name}_level")


def _words_and_numbers(
    keys: Iterable[str], twins: Container[str] = ()
) -> tuple[list[str], list[float]]:
    """Numbers match by value, unless they are `twins`."""
    numbers = {key: key_number(key) for key in keys}
    words = [key for key, x in numbers.items() if not math.isfinite(x) or cell_key(key) in twins]
    return words, [x for key, x in numbers.items() if key not in words]


def _key(steps: Steps, cell: Term, spelt: str) -> Term:
    """`cell_key`, as far as it takes to recognise words made of these characters."""
    changes = []
    if " " in spelt:
        changes += [(f"CHR({ord(space)})", "' '") for space in _OTHER_SPACES]
        # Runs of spaces become one.
        changes += [("' '", "' \u241f'"), ("'\u241f '", "''"), ("'\u241f'", "''")]
    # In some databases LOWER knows only ASCII.
    signs = {*spelt, *spelt.upper(), *spelt.lower(), *"\u2212" * ("-" in spelt)}
    foreign = sorted(sign for sign in signs if not sign.isascii() and cell_key(sign) != sign)
    changes += [(literal(sign).text, literal(cell_key(sign)).text) for sign in foreign]
    text = form(steps.dialect.trim, form("CAST({} AS TEXT)", cell), BLANKS)
    for old, new in changes:
        text = steps.named(text) if text.depth >= MAX_NESTING else text
        text = form("REPLACE({}, {}, {})", text, Term(old), Term(new))
    return form("LOWER({})", text)
