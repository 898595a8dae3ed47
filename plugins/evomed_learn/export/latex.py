"""A formula model as LaTeX that needs only the package amsmath."""

from typing import Any

from evomed_learn.export.equations import Equation, equations
from evomed_learn.export.typeset_maths import Notation
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.schema import Schema

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    # Braces keep these from joining the next sign in a ligature.
    | {sign: f"{sign}{{}}" for sign in "-`'"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        # Common in the names of lab values, and unknown to pdfLaTeX.
        "≤": r"\ensuremath{\le}",
        "≥": r"\ensuremath{\ge}",
        "−": r"\ensuremath{-}",
        "α": r"\ensuremath{\alpha}",
        "β": r"\ensuremath{\beta}",
        "γ": r"\ensuremath{\gamma}",
        "μ": r"\ensuremath{\mu}",
    }
    | dict.fromkeys([*map(chr, range(32)), "\x7f"], " ")
)

LATEX = Notation(
    lambda text: text.translate(_ESCAPES),
    {
        "words": r"\text{$0}",
        "name": r"\text{$0}",
        "letter": "$0",
        "function": r"\operatorname{\text{$0}}",
        "indicator": "{[$0]}",
        "below": "$0_{$1}",
        "power": "{$0}^{$1}",
        "beside": "$0 $1",
        "of": r"$0\mathopen{}$1",
        "comma": "$0, $1",
        "plus": "+ $0",
        "minus": "- $0",
        "negative": "-$0",
        "times": r"$0 \cdot $1",
        "over": "$0 / $1",
        "fraction": r"\dfrac{$0}{$1}",
        "brackets": r"\left($0\right)",
        "abs": r"\left|$0\right|",
        "root": r"\sqrt{$0}",
        "sum": r"\sum_{$0} $1",
        "<": "$0 < $1",
        ">": "$0 > $1",
        ">=": r"$0 \ge $1",
        "and": r"$0 \text{ and } $1",
        "or": r"$0 \text{ or } $1",
        "xor": r"$0 \text{ xor } $1",
        "not": r"\text{not } $0",
        "if": r"$0 & \text{if } $1",
        "otherwise": r"$0 & \text{otherwise}",
        "rows": r"$0 \\ $1",
        "cases": r"\begin{cases} $0 \end{cases}",
    },
)


def latex_text(model: Formulas, schema: Schema, classes: list[Any]) -> str:
    parts = equations(model, schema, classes, LATEX)
    lines = [
        r"% A model evolved by evomed. It needs \usepackage{amsmath}.",
        _aligned([_row(each) for each in parts.formulas + parts.decision]),
    ]
    if model.link:
        lines.append(f"Here {model.link.summary}.".translate(_ESCAPES))
    if parts.has_indicators:
        lines.append("A statement in square brackets counts as 1 if it is true, and else as 0.")
    if parts.missing:
        listed = ",\n".join(f"${each.left}$: ${each.right[0]}$" for each in parts.missing)
        lines.append(f"A missing value counts as follows.\n{listed}.")
    if parts.guards:
        rows = []
        for short, *pieces in parts.guards:
            rows += [_row(short, r"\text{ stands for }"), *map(_row, pieces)]
        lines += ["", "These functions are protected:", _aligned(rows)]
    return "\n".join(lines) + "\n"


def _row(equation: Equation, relation: str = "=") -> str:
    return f"  {equation.left} &{relation} " + " \\\\\n    &\\quad ".join(equation.right)


def _aligned(rows: list[str]) -> str:
    body = " \\\\\n".join(rows)
    return f"{{\\allowdisplaybreaks\\begin{{align*}}\n{body}\n\\end{{align*}}}}"
