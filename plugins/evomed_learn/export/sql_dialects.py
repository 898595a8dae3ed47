"""The query's expressions are written in PostgreSQL's syntax, and sqlglot translates them.

The table here holds what differs in meaning between databases, which no translation can know.
"""

from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from evomed import EvomedError, suggestion

# Without the exponents that PostgreSQL would refuse with an error.
_NUMERAL = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e([+]?|-[0-2]?)[0-9]{{1,2}})?$'"


class Dialect(NamedTuple):
    """In the patterns {0} is a cell, and {1} a set of characters.

    Attributes
    ----------
    code : sqlglot's name for it
    if_text : {1}, which tidies a cell as text; but a stored number, if its text would lose digits
    number : the number that a text spells, or else NULL
    has : whether a text has a character of the set
    collation : one that tells accents apart, where the database's own may not
    materializes : whether a step can be kept from being pasted into its uses
    """

    title: str
    code: str
    if_text: str = "{1}"
    number: str = f"CASE WHEN {{0}} ~ {_NUMERAL} THEN CAST({{0}} AS DOUBLE PRECISION) END"
    trim_start: str = "LTRIM({0}, {1})"
    trim_end: str = "RTRIM({0}, {1})"
    trim: str = "TRIM({0}, {1})"
    has: str = "{0} ~ '[{1}]'"
    blanks: str = "' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160)"
    collation: str = ""
    materializes: bool = True

    def lines(self, text: str, *, spread: bool = False) -> list[str]:
        """The text in this dialect. If `spread`, a sum has a line a term and a CASE one a WHEN."""
        node = sqlglot.parse_one(text, read="postgres").transform(self._adapted, copy=False)
        later: list[str] = []
        if spread and isinstance(node, exp.Case):
            for case in node.args["ifs"]:
                when, then = map(self._written, (case.this, case.args["true"]))
                later.append(f"WHEN {when} THEN {then}")
            otherwise = [f"ELSE {self._written(each)}" for each in [node.args["default"]] if each]
            return ["CASE", *later, " ".join([*otherwise, "END"])]
        while spread and isinstance(node, exp.Add | exp.Sub):
            later.append(("+ " if isinstance(node, exp.Add) else "- ") + self._written(node.right))
            node = node.left
        return [self._written(node), *reversed(later)]

    def _written(self, node: Any) -> str:
        return str(node.sql(self.code, unsupported_level=sqlglot.ErrorLevel.IGNORE))

    def _adapted(self, node: Any) -> Any:
        if isinstance(node, exp.Greatest | exp.Least):
            # No argument is ever NULL, so each database's own function will do.
            node.set("ignore_nulls", self.code not in ("sqlite", "mysql"))
        elif self.collation and isinstance(node, exp.EQ | exp.In | exp.Replace):
            if any(x.is_string or isinstance(x, exp.Subquery) for x in node.iter_expressions()):
                node.set("this", exp.Collate(this=node.this, expression=exp.var(self.collation)))
        elif self.code == "mysql" and isinstance(node, exp.Chr):
            # There CHAR gives a byte, not a character.
            return exp.Literal.string(chr(int(node.expressions[0].name)))
        elif self.code == "tsql" and node.is_string and not node.name.isascii():
            return exp.National(this=node.name)
        elif self.code == "tsql" and isinstance(node, exp.Cast) and node.to.is_type("text"):
            # A plain cast would keep six digits, and only one code page's letters.
            kind = exp.DataType.build("NVARCHAR(MAX)", dialect="tsql")
            return exp.Convert(this=kind, expression=node.this, style=exp.Literal.number(3))
        return node


DIALECTS = {
    "sqlite": Dialect(
        "SQLite 3.35 or later",
        "sqlite",
        if_text="IIF(TYPEOF({0}) IN ('real', 'integer'), {0}, {1})",
        # SQLite casts "5x" to 5, but the two compare equal only if the text spells a number.
        number="CASE WHEN CAST({0} AS FLOAT) = {0} THEN CAST({0} AS FLOAT) END",
        has="{0} GLOB '*[{1}]*'",
    ),
    "postgresql": Dialect("PostgreSQL 12 or later", "postgres"),
    "duckdb": Dialect("DuckDB", "duckdb"),
    "sqlserver": Dialect(
        "SQL Server 2022 or later",
        "tsql",
        number="TRY_CAST(NULLIF({0}, '') AS DOUBLE PRECISION)",
        has="{0} LIKE '%[{1}]%' COLLATE Latin1_General_BIN2",
        collation="Latin1_General_BIN2",
        materializes=False,
    ),
    "mysql": Dialect(
        "MySQL 8.0.17 or later",
        "mysql",
        # MySQL's TRIM removes a word, not a set of characters.
        trim_start="REGEXP_REPLACE({0}, '^[' || {1} || ']+', '')",
        trim_end="REGEXP_REPLACE({0}, '[' || {1} || ']+$', '')",
        trim="REGEXP_REPLACE({0}, '^[' || {1} || ']+|[' || {1} || ']+$', '')",
        blanks="'[:space:]'",
        collation="utf8mb4_bin",
        materializes=False,
    ),
}
_OTHER_NAMES = {"mssql": "sqlserver"} | {each.code: name for name, each in DIALECTS.items()}


def find_dialect(name: str) -> Dialect:
    key = "".join(str(name).lower().split())
    if (found := DIALECTS.get(_OTHER_NAMES.get(key, key))) is None:
        raise EvomedError(f"there is no SQL dialect {name!r}; {suggestion(key, list(DIALECTS))}")
    return found
