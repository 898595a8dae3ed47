"""A formula model as one page that computes it in the browser, and loads and sends nothing."""

import base64
import hashlib
import math
from collections.abc import Sequence
from typing import Any

from evomed_learn.export.calculation import Addends, Calculation
from evomed_learn.export.source_maths import JAVASCRIPT
from evomed_learn.export.templating import templates_of
from evomed_learn.export.text import allowed_values
from evomed_learn.io import cells
from evomed_learn.preprocessing.columns import CategoryColumn, Column
from evomed_learn.preprocessing.rules import NOTHING_MEASURED, SEPARATOR, Rule
from evomed_plugins.expressions import format_number


def calculator_page(
    calculation: Calculation,
    sums: Sequence[Addends],
    about: Sequence[str],
    description: str,
    positive: int | None,
) -> str:
    """`about` begins with the title. Of two classes, only the `positive` one's risk is shown."""
    terms = [[calculation.named("term", term).index for _, term in each.terms] for each in sums]
    columns = [column for column, _ in calculation.rules.columns]
    names, cut = [column.name for column in columns], calculation.cut
    used = {index: calculation.features[index] for index in calculation.inputs}
    model = {
        "columns": [_column(*each) for each in calculation.rules.columns],
        "needsAValue": calculation.rules.needs_a_value,
        "typical": [each.typical for each in used.values()],
        "scores": [each.index for each in calculation.scores],
        "outputs": [each.index for each in calculation.outputs.values()],
        "terms": terms,
        "cut": cut and [cut.value.index, cut.thresholds],
        "labels": list(map(str, cut.labels if cut else calculation.classes)),
        "nothing": NOTHING_MEASURED,
        "separator": SEPARATOR,
        "missing": cells.MISSING,
        "signs": cells.PLAIN_SIGNS,
        "measurement": f"^({cells.LIMIT}) ?({cells.CURRENCY}) ?({cells.NUMBER.pattern})(.*?)"
        f"{cells.FOOTNOTE}$",
    }
    templates = templates_of(__package__, keep_trailing_newline=True)
    program = JAVASCRIPT.program(calculation)
    features = {
        n: JAVASCRIPT.feature_value(each, f"cells[{names.index(each.column.name)}]")
        for n, each in used.items()
    }
    script = templates.get_template("calculator.js").render(program=program, features=features)
    style = templates.get_template("calculator.css").render()
    titles = [f"Probability of {label}" for label in calculation.classes]
    titles = titles or [name.capitalize() for name in calculation.outputs]
    return templates.get_template("calculator.html").render(
        about=about,
        description=description,
        fields=[(c, allowed_values(c), _options(c)) for c in columns],
        outputs=list(zip(calculation.outputs, titles, strict=True)),
        shown=range(len(titles)) if positive is None else [positive],
        summary=calculation.summary,
        sums=sums,
        model=model,
        script=script,
        style=style,
        hashes=[
            base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in (script, style)
        ],
    )


def _column(column: Column, rules: list[Rule]) -> dict[str, Any]:
    """JSON has no infinity, so an open end is null. So is the unit of a category."""
    listed = [[None if x in (math.inf, -math.inf) else x for x in rule] for rule in rules]
    return {"rules": listed, "missing": column.missing, "unit": getattr(column, "unit", None)}


def _options(column: Column) -> list[tuple[str, str]]:
    """The values and texts to choose from; none for a measurement."""
    if isinstance(column, CategoryColumn):
        listed, other = [(str(n), level) for n, level in enumerate(column.categories)], "other"
    elif column.two_valued:
        listed = [(format_number(each),) * 2 for each in (column.low, column.high)]
        other = format_number((column.low + column.high) / 2)
    else:
        return []
    return [("", "(not ticked)" if column.ticks else "(missing)"), *listed, (other, "(other)")]
