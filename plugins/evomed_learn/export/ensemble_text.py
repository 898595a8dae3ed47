"""An ensemble in words."""

from textwrap import indent
from typing import Any

from evomed_learn.ensemble_model import MIN_PROBABILITY, EnsembleModel, Member
from evomed_learn.export.network_text import network_lines, positive_last
from evomed_learn.export.text import blanks_line, describe
from evomed_learn.tables.preparation import Preparation
from evomed_plugins.expressions.printing import format_formula, format_number


def combination_text(model: EnsembleModel) -> str:
    names = [member.name for member in model.members]
    if model.formula:
        return format_formula(model.formula.expression, names)
    terms = zip(model.weights, names, strict=True)
    return " + ".join(f"{format_number(weight)}*" * (weight != 1) + name for weight, name in terms)


def ensemble_text(model: EnsembleModel, preparation: Preparation, classes: list[Any]) -> str:
    which = classes[model.positive] if model.n_classes == 2 else "a class"
    notes = ["A member's name stands for its own probability of that class."]
    if model.formula:
        notes.append(f"The result is kept from {MIN_PROBABILITY} to {1 - MIN_PROBABILITY}.")
    if model.n_classes > 2:
        notes.append("The classes' results are scaled to add up to 1.")
    sections = [f"Probability of {which} = {combination_text(model)}\n{' '.join(notes)}"]
    for member in model.members:
        text = _member_text(member, preparation, classes, model.positive).replace("\n\n", "\n")
        sections.append(f"{member.name}:\n{indent(text, '  ')}")
    return "\n\n".join([*sections, blanks_line(model.inputs, preparation)]).rstrip()


def _member_text(
    member: Member, preparation: Preparation, classes: list[Any], positive: int
) -> str:
    if member.network:
        shown = positive_last(member.network, classes, positive)
        return "\n".join(network_lines(*shown, preparation.feature_names))
    if member.formula:
        text = describe(member.formula, preparation, classes)
        return text.removesuffix(blanks_line(member.formula.inputs, preparation)).rstrip()
    return repr(member.model.classifier)
