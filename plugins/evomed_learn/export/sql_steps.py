"""A calculation as a chain of SQL steps, each of which adds named values to a row.

SQL has no variables, and a protected function reads its argument several times, so nesting such
functions as text would grow exponentially. A long value that is read twice gets a name in an
earlier step instead. So does one that is deeply nested, as SQLite's parser has a small stack.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

from evomed import EvomedError
from evomed_learn.export.source_maths import meaning_of
from evomed_learn.export.sql_dialects import Dialect
from evomed_learn.export.sql_maths import SqlMaths, Term, condition, identifier, literal
from evomed_learn.io.cells import MISSING
from evomed_plugins.expressions import ATOM, Function

MAX_NESTING, MAX_REPEATED = 10, 80
# PostgreSQL's limits, which are the lowest. A name leaves room for a number after it.
MAX_COLUMNS, MAX_NAME_BYTES = 1600, 56
MISSING_WORDS = "(SELECT * FROM evomed_missing)"
BLANKS = Term("signs.blanks")


class Steps:
    """Collects named values, and writes each in the first step of its stage that can have it."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._steps: defaultdict[int, list[str]] = defaultdict(list)
        self._stages: dict[int, tuple[str, str]] = {}
        self._known: dict[str, Term] = {}
        self._taken: set[str] = set()

    def begin(self, stage: str, comment: str) -> None:
        self._stages[len(self._steps)] = stage, comment

    def source(self, column: str) -> Term:
        # Without the table's name, SQLite would take a column that is not there for a string.
        return Term(f"source.{identifier(column)}")

    def named(self, term: Term, name: str = "part", *, spread: bool = False) -> Term:
        """The same value, under this name or one like it."""
        if term.is_condition:
            return condition("{} = 1", self.named(term.as_number(), name))
        if term.text not in self._known:
            if len(self._known) >= MAX_COLUMNS:
                raise EvomedError(f"the model is too large for SQL's {MAX_COLUMNS:,} columns")
            stem = " ".join(name.split()).encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip()
            tried = (f"{stem}_{n}" if n > 1 or not stem else stem for n in count(1))
            name = next(each for each in tried if each.casefold() not in self._taken)
            self._taken.add(name.casefold())
            step = max(term.step + 1, max(self._stages))
            self._steps[step].append(self._column(term, name, spread))
            self._known[term.text] = Term(identifier(name), step=step)
        return self._known[term.text]

    def call(self, function: Function, *arguments: Term) -> Term:
        meaning, holes = meaning_of(function), [Term(f"\0{n}\0") for n in range(len(arguments))]
        pattern = meaning(SqlMaths(), *holes)
        terms = []
        for term, hole in zip(arguments, holes, strict=True):
            is_long = pattern.text.count(hole.text) > 1 and len(term.text) > MAX_REPEATED
            # The left side of a sum or product lengthens a chain, which is no nesting.
            is_chain = pattern.text.startswith(hole.text) and ATOM > term.binding >= pattern.binding
            is_deep = term.depth + pattern.depth > MAX_NESTING and not is_chain
            terms.append(self.named(term) if term.depth and (is_long or is_deep) else term)
        return literal(meaning(SqlMaths(), *terms))

    def query(self, table: str, results: Mapping[str, Term]) -> str:
        """One statement with these columns."""
        # SQLite's tables may have points in their names, and are rarely in a schema.
        path = [table] if self.dialect.code == "sqlite" else table.split(".")
        source = f"{'.'.join(self._one(identifier(part)) for part in path)} AS source"
        source += f" CROSS JOIN (SELECT {self._one(self.dialect.blanks)} AS blanks) AS signs"
        words = ", ".join(f"({literal(word).text})" for word in MISSING)
        listed = self._one(f"SELECT * FROM (VALUES {words}) AS listed (word)")
        steps, stage, seen = [f"evomed_missing AS (\n  {listed}\n)"], "", Counter[str]()
        # Or else the database would paste the values back into their uses.
        kind = "AS MATERIALIZED" if self.dialect.materializes else "AS"
        for step, columns in sorted(self._steps.items()):
            stage, comment = self._stages.get(step, (stage, ""))
            seen[stage] += 1
            name = f"evomed_{stage}" + f"_{seen[stage]}" * (seen[stage] > 1)
            select = _select("SELECT *," if step else "SELECT", columns, source, "  ")
            steps.append(f"-- {comment}\n" * bool(comment) + f"{name} {kind} (\n{select}\n)")
            source = name
        final = [self._column(term, name, False, "  ") for name, term in results.items()]
        return "WITH " + ",\n".join(steps) + f"\n{_select('SELECT', final, source, '')};\n"

    def _one(self, text: str) -> str:
        return self.dialect.lines(text)[0]

    def _column(self, term: Term, name: str, spread: bool, indent: str = "    ") -> str:
        lines = self.dialect.lines(term.as_double().text, spread=spread)
        return f"\n{indent}  ".join(lines) + f" AS {self._one(identifier(name))}"


def _select(head: str, columns: Iterable[str], source: str, indent: str) -> str:
    listed = ",\n".join(f"{indent}  {column}" for column in columns)
    return f"{indent}{head}\n{listed}\n{indent}FROM {source}"
