"""A formula model as LaTeX that needs only the package amsmath."""

from typing import Any

from evomed_learn.export.equations import equations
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


def latex_text(model: Formulas, schema: Schema, classes: list[Any], notes: list[str]) -> str:
    """`notes` tell of the columns' levels, ranges and missing values."""
    parts = equations(model, schema, classes, LATEX)
    rows = (
        f"  {left} &= " + " \\\\\n    &\\quad ".join(right)
        for left, right in parts.formulas + parts.decision
    )
    lines = [
        r"% A model evolved by evomed. It needs \usepackage{amsmath}.",
        r"{\allowdisplaybreaks\begin{align*}",
        " \\\\\n".join(rows),
        r"\end{align*}}",
        *(note.translate(_ESCAPES) for note in (*parts.notes, *notes) if note),
    ]
    return "\n".join(lines) + "\n"
