"""Putting the report together. The template escapes all text that it is given."""

import os
from collections.abc import Callable
from typing import Any

from evomed_learn.evaluation import effect_tables, prose, tables
from evomed_learn.evaluation.assessment import Assessment
from evomed_learn.evaluation.classes.assessment import Classification
from evomed_learn.evaluation.regression import Regression
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.survival.assessment import TimeToEvent
from evomed_learn.export.equations import equations
from evomed_learn.export.templating import templates_of
from evomed_learn.methods.symbolic.description import FittedFormula
from evomed_learn.report.charts import Chart, house_style
from evomed_learn.report.class_charts import class_charts
from evomed_learn.report.effect_charts import contributions_chart, curve_charts
from evomed_learn.report.formulas import HTML
from evomed_learn.report.model_charts import history_chart, outputs_chart
from evomed_learn.report.outcome_charts import regression_charts, survival_charts
from evomed_plugins.files import replacing

PERFORMANCE_CHARTS: dict[type[Assessment], Callable[[Evaluation, Any], list[Chart]]] = {
    Classification: class_charts,
    Regression: regression_charts,
    TimeToEvent: survival_charts,
}


def write_report(
    evaluation: Evaluation, path: str | os.PathLike[str], title: str | None, command: str | None
) -> None:
    """Write an evaluation as one HTML page."""
    templates = templates_of(__package__)
    model, assessment, effects = evaluation.model, evaluation.assessment, evaluation.found_effects
    is_formula = isinstance(model, FittedFormula)
    # A point score is shown as its card.
    is_typeset = isinstance(model, FittedFormula) and not hasattr(model, "score_card_")
    with house_style():
        charts = PERFORMANCE_CHARTS[type(assessment)](evaluation, assessment)
        outputs = outputs_chart(evaluation, model.model_) if is_formula else None
        curves = curve_charts(effects, assessment.effect) if effects else []
        contributions = effects and contributions_chart(effects, assessment.effect)
        history = history_chart(evaluation)
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        title=title,
        command=command,
        source=tables.source(evaluation),
        headline=tables.cells(assessment.metrics, evaluation.scores["model"].estimates),
        tables=dict(evaluation.all_tables),
        charts=[*charts, outputs] if outputs else charts,
        curves=curves,
        about_refits=effects and effect_tables.about_refits(effects),
        contributions=contributions,
        history=history,
        typeset=is_typeset and equations(model.model_, model.schema_, model._labels, HTML),
        column_notes=model.column_notes() if is_formula else [],
        threshold=getattr(model, "threshold_", None),
        description=model.describe() if hasattr(model, "describe") else None,
        versions=prose.versions(),
    )
    with replacing(path) as file:
        file.write(page)
