"""A formula model as a drawing, in Graphviz's language."""

from itertools import repeat
from typing import Any

from evomed_learn.export.text import rule_lines, score_names
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import Constant, Expression, Input, scaled, terms_of, write

_SIGNS = {"mul": "×", "div": "÷", "neg": "−", "lt": "<", "gt": ">", "eq": "=", "pow": "power"}
_ROLES: dict[str, tuple[str, ...]] = {
    "if": ("", "then", "else"),
    "div": ("", "by"),
    "pow": ("", "to"),
    "lt": ("", "than"),
    "gt": ("", "than"),
}
_INPUT_STYLE = 'shape=box, style=filled, fillcolor="#dbe9f6"'


def quoted(label: str, line_end: str = "\\n") -> str:
    """Graphviz reads backslashes and HTML entities even in quotes."""
    escaped = label.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + line_end.join(escaped.split("\n")) + '"'


def formula_dot(model: Formulas, schema: Schema, classes: list[Any]) -> str:
    """One tree a formula, above a caption with the decision and what stands for a missing value."""
    caption = quoted("\n".join(["", *rule_lines(model, schema, classes), ""]), "\\l")
    lines = ["rankdir=LR", "ordering=out", f"label={caption}", "labeljust=l"]
    names = [f"[{f.name}]" if f.is_indicator else f.name for f in schema.features]

    def draw(part: Expression, parent: str, role: str = "") -> None:
        """`role` labels the line from the parent."""
        name, (label, style, children) = f"n{len(lines)}", _node(part, names)
        lines.append(f"{name} [label={quoted(label)}, {style}]")
        lines.append(f"{parent} -> {name} [dir=back, label={quoted(role)}]")
        for child, own in children:
            draw(child, name, own)

    scores = zip(score_names(model, classes), model.printed, strict=True)
    for number, (score, expression) in enumerate(scores):
        lines.append(f"score{number} [label={quoted(score)}, shape=doubleoctagon]")
        draw(expression, f"score{number}")
    return "digraph formula {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _node(part: Expression, names: list[str]) -> tuple[str, str, list[tuple[Expression, str]]]:
    """Its label, its style, and its children with their roles. A chain of sums is one node."""
    if isinstance(part, Constant):
        return write(part, names, {}), "shape=box", []
    if isinstance(part, Input):
        return write(part, names, {}).replace("*", " × ", part.weight != 1), _INPUT_STYLE, []
    if len(terms := terms_of(part)) > 1:
        return "+", "shape=ellipse", [(t, "") if sign > 0 else _subtracted(t) for sign, t in terms]
    name = part.function.name
    children = zip(part.arguments, _ROLES.get(name, repeat("")), strict=False)
    return _SIGNS.get(name, name) if part.function.meaning else name, "shape=ellipse", [*children]


def _subtracted(term: Expression) -> tuple[Expression, str]:
    is_weighted = isinstance(term, Input) and term.weight != 1
    return (scaled(term, -1), "") if is_weighted else (term, "minus")
