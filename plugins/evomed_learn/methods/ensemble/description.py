"""An ensemble in words."""

from textwrap import indent
from typing import Any, ClassVar

from evomed_learn.export.text import describe, missing_line
from evomed_learn.methods.exported import Exported
from evomed_learn.methods.network.description import network_lines, positive_last
from evomed_learn.models.ensemble import MIN_PROBABILITY, EnsembleModel, Member
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import format_formula, format_number


class FittedEnsemble(Exported):
    model_type: ClassVar[type] = EnsembleModel

    @property
    def members_(self) -> dict[str, Any]:
        """The members that were kept, by name: `Network`s, `FormulaModel`s and classifiers."""
        return {m.name: getattr(m.model, "classifier", m.model) for m in self.model_.members}

    @property
    def formula_(self) -> str:
        """How the members' probabilities are combined."""
        model, names = self.model_, [member.name for member in self.model_.members]
        if model.formula:
            return format_formula(model.formula.expression, names)
        terms = zip(model.weights, names, strict=True)
        return " + ".join(f"{format_number(w)}*" * (w != 1) + name for w, name in terms)

    def describe(self) -> str:
        """The combination, then each member in full."""
        model, schema, classes = self.model_, self.schema_, self._labels
        which = classes[model.positive] if model.n_classes == 2 else "a class"
        notes = ["A member's name stands for its own probability of that class."]
        if model.formula:
            notes.append(f"The result is kept from {MIN_PROBABILITY} to {1 - MIN_PROBABILITY}.")
        if model.n_classes > 2:
            notes.append("The classes' results are scaled to add up to 1.")
        sections = [f"Probability of {which} = {self.formula_}\n{' '.join(notes)}"]
        sections += self._threshold_lines
        for member in model.members:
            text = _member_text(member, schema, classes, model.positive).replace("\n\n", "\n")
            sections.append(f"{member.name}:\n{indent(text, '  ')}")
        return "\n\n".join([*sections, missing_line(model.inputs, schema)]).rstrip()


def _member_text(member: Member, schema: Schema, classes: list[Any], positive: int) -> str:
    if member.network:
        shown = positive_last(member.network, classes, positive)
        return "\n".join(network_lines(*shown, schema.feature_names))
    if member.formula:
        text = describe(member.formula, schema, classes)
        return text.removesuffix(missing_line(member.formula.inputs, schema)).rstrip()
    return repr(member.model.classifier)
