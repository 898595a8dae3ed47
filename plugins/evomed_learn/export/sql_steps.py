"""A calculation as a chain of SQL steps, each of which adds named values to a row.

SQL has no variables, and a protected function reads its argument several times, so nesting such
functions as text would grow exponentially. A value that is read twice gets a name in an earlier
step instead. So does one that is deeply nested, as SQLite's parser has a small stack.
"""

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import NamedTuple

from evomed import EvomedError
from evomed_learn.export.source_maths import Source

MAX_BRACKETS = 10
# SQLite's default limit.
MAX_COLUMNS = 2000
_HOLE = "\0{}\0"


class Term(NamedTuple):
    """An SQL expression, the named values that it reads, and how deep its brackets go."""

    text: str
    needs: frozenset[str] = frozenset()
    depth: int = 0


def identifier(name: str) -> str:
    return _quoted(name, '"')


def literal(value: object) -> str:
    if isinstance(value, str):
        return _quoted(value, "'")
    text = str(value).upper() if isinstance(value, bool) else repr(value)
    # Two minus signs in a row would begin a comment.
    return f"({text})" if text.startswith("-") else text


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise EvomedError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, 2 * mark) + mark


class Steps:
    """Collects named values, and writes each in the first step that has what it reads."""

    def __init__(self, table: str) -> None:
        self._table = table
        self._values: dict[str, tuple[int, Term]] = {}
        self._names: dict[str, str] = {}

    def column(self, name: str) -> Term:
        # Without the table's name, SQLite would take a column that is not there for a string.
        return self.named(Term(f"source.{identifier(name)}", depth=1), "cell")

    def named(self, term: Term, stem: str = "v") -> Term:
        """The same value, under a name."""
        if not term.depth:
            return term
        if term.text not in self._names:
            name = self._names[term.text] = f"{stem}{len(self._values) + 1}"
            earliest = 0 if stem == "cell" else 1
            after = (self._values[need][0] + 1 for need in term.needs)
            self._values[name] = max(after, default=earliest), term
        return Term(self._names[term.text], frozenset([self._names[term.text]]))

    def apply(self, write: Callable[..., str], *arguments: Term) -> Term:
        """`write` makes a bracketed expression of its arguments' texts."""
        holes = [Source(_HOLE.format(number)) for number in range(len(arguments))]
        pattern = write(*holes)
        own = max(1, *accumulate((sign == "(") - (sign == ")") for sign in pattern))
        terms = [
            self.named(term) if pattern.count(hole) > 1 or own + term.depth > MAX_BRACKETS else term
            for term, hole in zip(arguments, holes, strict=True)
        ]
        return Term(
            write(*(Source(term.text) for term in terms)),
            frozenset().union(*(term.needs for term in terms)),
            own + max((term.depth for term in terms), default=0),
        )

    def query(self, results: Mapping[str, Term]) -> str:
        """One statement with these columns. A step hands on only what is read later."""
        needed = frozenset().union(*(term.needs for term in results.values()))
        last = max((self._values[name][0] for name in needed), default=-1)
        final = [f"{term.text} AS {identifier(name)}" for name, term in results.items()]
        steps = []
        for step in range(last, -1, -1):
            kept = [name for name in self._values if name in needed]
            new = {name: self._values[name][1] for name in kept if self._values[name][0] == step}
            old = [name for name in kept if name not in new]
            if len(kept) > MAX_COLUMNS:
                raise EvomedError(f"the model is too large for SQL's {MAX_COLUMNS:,} columns")
            columns = [", ".join(old)] * bool(old) + [f"{t.text} AS {n}" for n, t in new.items()]
            # Or else the database would paste the values back into their uses.
            kind = "AS MATERIALIZED" if step else "AS"
            steps.append(f"evomed_{step} {kind} (\n{self._select(columns or ['1'], step, '  ')}\n)")
            needed = frozenset(old).union(*(term.needs for term in new.values()))
        head = "WITH " + ",\n".join(reversed(steps)) + "\n" if steps else ""
        return f"{head}{self._select(final, last + 1, '')};\n"

    def _select(self, columns: list[str], step: int, indent: str) -> str:
        source = f"evomed_{step - 1}" if step else f"{identifier(self._table)} AS source"
        listed = ",\n".join(f"{indent}  {column}" for column in columns)
        return f"{indent}SELECT\n{listed}\n{indent}FROM {source}"
