"""A formula as a tree to draw, and a formula model in Graphviz's language."""

from dataclasses import replace
from typing import Any, NamedTuple

from evomed_learn.export.text import rule_lines, score_names
from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import Apply, Constant, Expression, Input, terms_of, write

_SIGNS = {"mul": "×", "div": "÷", "neg": "−", "lt": "<", "gt": ">", "eq": "=", "pow": "power"}
_ROLES: dict[str, tuple[str, ...]] = {
    "if": ("", "then", "else"),
    "div": ("", "by"),
    "pow": ("", "to"),
    "lt": ("", "than"),
    "gt": ("", "than"),
}
_STYLES = {
    "function": "shape=ellipse",
    "input": 'shape=box, style=filled, fillcolor="#dbe9f6"',
    "constant": "shape=box",
}


class Node(NamedTuple):
    """A "function", "input" or "constant". `role` labels the line from its parent."""

    label: str
    kind: str
    children: tuple["Node", ...] = ()
    role: str = ""


def outline(expression: Expression, features: list[Feature]) -> Node:
    """A chain of sums is one node. Arguments keep their order."""
    names = [f"[{f.name}]" if f.is_indicator else f.name for f in features]

    def node(part: Expression, role: str = "") -> Node:
        if not isinstance(part, Apply):
            if isinstance(part, Constant):
                return Node(write(part, names, {}), "constant", role=role)
            label = write(part, names, {})
            if part.weight != 1:
                label = label.replace("*", " × ", 1)
            return Node(label, "input", role=role)
        if len(terms := terms_of(part)) > 1:
            added = tuple(node(term) if sign > 0 else subtracted(term) for sign, term in terms)
            return Node("+", "function", added, role)
        name = part.function.name
        roles = _ROLES.get(name, [""] * len(part.arguments))
        label = _SIGNS.get(name, name) if part.function.meaning else name
        return Node(label, "function", tuple(map(node, part.arguments, roles)), role)

    def subtracted(term: Expression) -> Node:
        if isinstance(term, Input) and term.weight != 1:
            return node(replace(term, weight=-term.weight))
        return node(term, "minus")

    return node(expression)


def quoted(label: str, line_end: str = "\\n") -> str:
    """Graphviz reads backslashes and HTML entities even in quotes."""
    escaped = label.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + line_end.join(escaped.split("\n")) + '"'


def formula_dot(model: Formulas, schema: Schema, classes: list[Any]) -> str:
    """One tree a formula, above a caption with the decision and what stands for a missing value."""
    caption = quoted("\n".join(["", *rule_lines(model, schema, classes), ""]), "\\l")
    lines = ["rankdir=LR", "ordering=out", f"label={caption}", "labeljust=l"]

    def draw(node: Node, parent: str) -> None:
        name = f"n{len(lines)}"
        lines.append(f"{name} [label={quoted(node.label)}, {_STYLES[node.kind]}]")
        lines.append(f"{parent} -> {name} [dir=back, label={quoted(node.role)}]")
        for child in node.children:
            draw(child, name)

    scores = zip(score_names(model, classes), model.printed, strict=True)
    for number, (score, expression) in enumerate(scores):
        lines.append(f"score{number} [label={quoted(score)}, shape=doubleoctagon]")
        draw(outline(expression, schema.features), f"score{number}")
    return "digraph formula {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"
