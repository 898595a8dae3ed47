"""Putting the report together. The template escapes all text that it is given."""

import os
import platform
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from evomed_learn.evaluation import tables
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.export.drawing import outline
from evomed_learn.export.equations import equations
from evomed_learn.export.text import score_names
from evomed_learn.methods.symbolic.description import FittedFormula
from evomed_learn.models.formula import Formulas
from evomed_learn.report.charts import house_style
from evomed_learn.report.data_summary import summarise_columns
from evomed_learn.report.formulas import HTML, lay_out
from evomed_learn.report.model_charts import history_chart, outputs_chart, terms_chart
from evomed_learn.report.performance_charts import performance_charts
from evomed_plugins.files import replacing

LIBRARIES = ("evomed", "scikit-learn", "numpy", "numba")


def write_report(
    evaluation: Evaluation, path: str | os.PathLike[str], title: str | None, command: str | None
) -> None:
    """Write an evaluation as one HTML page."""
    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    cohort, model = evaluation.cohort, evaluation.model
    columns, more_columns = summarise_columns(evaluation)
    formula = model.model_ if isinstance(model, FittedFormula) else None
    class_sizes = np.bincount(cohort.y, minlength=len(cohort.classes))
    with house_style():
        charts = performance_charts(evaluation)
        model_charts = [
            formula and draw(evaluation, formula) for draw in (outputs_chart, terms_chart)
        ]
        model_charts.append(history_chart(evaluation))
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        title=title,
        command=command,
        tables=tables,
        metrics=cohort.outcome.metrics,
        verdict=_verdict(evaluation),
        weakest=_weakest_class(evaluation),
        classes=list(zip(evaluation.labels, class_sizes, strict=True)),
        columns=columns,
        more_columns=more_columns,
        charts=charts,
        model_charts=[chart for chart in model_charts if chart],
        formula=formula and _typeset(evaluation, formula),
        description=model.describe() if hasattr(model, "describe") else None,
        versions={name: version(name) for name in LIBRARIES}
        | {"Python": platform.python_version()},
    )
    with replacing(path) as file:
        file.write(page)


def _typeset(evaluation: Evaluation, formula: Formulas) -> dict[str, Any]:
    schema, labels = evaluation.model.schema_, evaluation.labels
    named = zip(score_names(formula, labels), formula.expressions, strict=True)
    risk = None
    if formula.calibration and len(formula.thresholds) == 1:
        (risks,) = formula.calibration.probabilities(np.array([formula.thresholds]))
        risk = risks[evaluation.positive]
    return {
        "risk_at_threshold": risk,
        "equations": equations(formula, schema, labels, HTML),
        "trees": [lay_out(name, outline(each, schema.features)) for name, each in named],
    }


def _verdict(evaluation: Evaluation) -> str:
    """In words, whether the model ranks patients better than logistic regression."""
    difference = evaluation.scores["model"].difference.get("auc")
    if difference is None or difference.interval is None:
        return ""
    low, high = np.round(difference.interval, 3)
    finding = (
        "higher than" if low > 0 else "lower than" if high < 0 else "not clearly different from"
    )
    shown = tables.cell(difference, signed=True)
    return (
        f"The model's AUC is {finding} that of logistic regression on the same rows: "
        f"{shown.value}, with a 95% confidence interval of {shown.interval}."
    )


def _weakest_class(evaluation: Evaluation) -> str:
    """A mean over classes can hide one that is mostly missed."""
    by_class = evaluation.scores["model"].by_class.items()
    found = [
        (v, c) for c, estimates in by_class if (v := estimates["sensitivity"].value) is not None
    ]
    if not found:
        return ""
    share, c = min(found)
    return (
        f"The class recognised least often is '{evaluation.labels[c]}', in {share:.0%} of its rows."
    )
