"""The charts of the fitted model and of its search."""

import numpy as np

from evomed_learn.evaluation.result import Evaluation
from evomed_learn.models.formula import Formulas
from evomed_learn.notices import without_notices
from evomed_learn.report.charts import BLUE, COLOURS, INK, RED, Chart, Drawing, Key
from evomed_plugins.history import to_frame

SCORE_BINS = 20


def outputs_chart(evaluation: Evaluation, model: Formulas) -> Chart | None:
    """One formula's values by true class, where its thresholds part more than two."""
    strata = evaluation.assessment.strata(evaluation.cohort.y)
    if len(model.expressions) > 1 or not model.inputs or not 2 < len(strata) <= len(COLOURS):
        return None
    with without_notices():
        scores = evaluation.model.formula_values(evaluation.cohort.table)[:, 0]
    marks = [*np.quantile(scores, [0.02, 0.98]), *model.thresholds]
    margin = 0.05 * (np.ptp(marks) or 1)
    edges = np.linspace(min(marks) - margin, max(marks) + margin, SCORE_BINS + 1)
    drawing = Drawing("the formula's score", "% of the class's rows")
    for (label, own), colour in zip(strata.items(), COLOURS, strict=False):
        drawing.histogram(scores[own], edges, Key(label, colour))
    for threshold in model.thresholds:
        drawing.axes.axvline(threshold, color=INK, linestyle="dashed", linewidth=1.2)
        drawing.explain(Key("threshold", INK, "dashed"))
    rows = "the rows that it was fitted to, so the classes look further apart than on new patients"
    if evaluation.external:
        rows = "the external table"
    caption = f"The model's formula on {rows}. The outer bars take in the extremes."
    return drawing.finish("Outputs against thresholds", caption)


def history_chart(evaluation: Evaluation) -> Chart | None:
    if not getattr(evaluation.model, "logbook_", None):
        return None
    frame = to_frame(evaluation.model).reset_index()
    frame["tried"] = frame["evals"].cumsum()
    drawing = Drawing("candidates tried", "fitness, in the search's own measure", left=0.17)
    # Of several objectives, the first is the error.
    keys = dict.fromkeys(["best", "best_0"], Key("best on the rows searched", BLUE))
    keys["validation"] = Key("on rows set aside within the fit", RED, "dashed")
    stages = [rows for _, rows in frame.groupby(frame.get("stage", lambda _: 0), sort=False)]
    for rows in stages:
        for column in (name for name in keys if name in rows and np.isfinite(rows[name]).any()):
            marker = "o" if len(rows) == 1 else None
            drawing.line(rows["tried"], rows[column], keys[column], linewidth=1.3, marker=marker)
    drawing.axes.locator_params(axis="x", integer=True, nbins=4)
    drawing.axes.xaxis.set_major_formatter("{x:,.0f}")
    caption = (
        f"The search for the model shown: {evaluation.model.n_evaluations_:,} candidates"
        f"{f' in {len(stages)} runs, a line each' * (len(stages) > 1)}, on training rows. "
        f"Stopped by: {evaluation.model.stop_reason_}."
    )
    return drawing.finish("History of the search", caption)
