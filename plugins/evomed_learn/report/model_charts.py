"""The charts of the fitted model and of its search."""

import numpy as np

from evomed_learn.evaluation.result import Evaluation
from evomed_learn.models.formula import Formulas
from evomed_learn.notices import without_notices
from evomed_learn.report.charts import BLUE, COLOURS, RED, Chart, Drawing, Key, short
from evomed_plugins.expressions import compute, inputs_of, terms_of
from evomed_plugins.history import to_frame

SCORE_BINS, MAX_TERMS = 20, 12


def outputs_chart(evaluation: Evaluation, model: Formulas) -> Chart | None:
    """One formula's values by true class, with its thresholds."""
    if len(model.expressions) > 1 or not model.inputs or len(evaluation.labels) > len(COLOURS):
        return None
    with without_notices():
        scores = evaluation.model.formula_values(evaluation.cohort.table)[:, 0]
    marks = [*np.quantile(scores, [0.02, 0.98]), *model.thresholds]
    margin = 0.05 * (np.ptp(marks) or 1)
    edges = np.linspace(min(marks) - margin, max(marks) + margin, SCORE_BINS + 1)
    drawing = Drawing("the formula's score", "% of the class's rows")
    for c in np.unique(evaluation.cohort.y):
        counts, _ = np.histogram(scores[evaluation.cohort.y == c].clip(*edges[[0, -1]]), edges)
        colour = COLOURS[int(c == evaluation.positive) if len(evaluation.labels) == 2 else c]
        shares = 100 * counts / counts.sum()
        drawing.axes.stairs(shares, edges, color=colour, fill=True, alpha=0.25)
        drawing.axes.stairs(shares, edges, color=colour, linewidth=1.4)
        drawing.explain(Key(str(evaluation.labels[c]), colour))
    for threshold in model.thresholds:
        drawing.axes.axvline(threshold, color="#111827", linestyle="dashed", linewidth=1.2)
        drawing.explain(Key("threshold", "#111827", "dashed"))
    rows = "the rows that it was fitted to, so the classes look further apart than on new patients"
    if evaluation.external:
        rows = "the external table"
    caption = f"The model's formula on {rows}. The outer bars take in the extremes."
    return drawing.finish("Outputs against thresholds", caption)


def terms_chart(evaluation: Evaluation, model: Formulas) -> Chart | None:
    """How far each term of one formula moves the score, which its coefficient does not tell."""
    terms = [(sign, term) for sign, term in terms_of(model.expressions[0]) if inputs_of(term)]
    if len(model.expressions) > 1 or len(terms) < 2:
        return None
    schema = evaluation.model.schema_
    names = schema.feature_names
    with without_notices():
        X = schema.transform(evaluation.cohort.table, model.inputs)
    bars = []
    for sign, term in terms:
        low, middle, high = np.quantile(sign * compute(term, X), [0.05, 0.5, 0.95])
        bars.append((high - low, low - middle, ", ".join(names[i] for i in inputs_of(term))))
    widths, lefts, labels = zip(*sorted(bars, reverse=True)[:MAX_TERMS], strict=True)
    drawing = Drawing("change in the score", "", left=0.42)
    drawing.axes.use_sticky_edges = False
    drawing.axes.barh(range(len(labels)), widths, 0.6, lefts, color=BLUE)
    drawing.axes.set_yticks(range(len(labels)), [short(label, 28) for label in labels], size=8)
    drawing.axes.axvline(0, color="#111827", linewidth=0.8)
    drawing.axes.invert_yaxis()
    caption = "Each term's range over the middle 90% of all rows, from its median, by its columns."
    caption += f" The {MAX_TERMS} widest of {len(terms)} are shown." * (len(terms) > MAX_TERMS)
    return drawing.finish("What moves the score", caption)


def history_chart(evaluation: Evaluation) -> Chart | None:
    if not getattr(evaluation.model, "logbook_", None):
        return None
    frame = to_frame(evaluation.model).reset_index()
    frame["tried"] = frame["evals"].cumsum()
    drawing = Drawing("candidates tried", "fitness, in the search's own measure", left=0.17)
    # Of several objectives, the first is the error.
    keys = dict.fromkeys(["best", "best_0"], Key("best on the rows searched", BLUE))
    keys["validation"] = Key("on rows set aside within the fit", RED, "dashed")
    stages = (
        [rows for _, rows in frame.groupby("stage", sort=False)] if "stage" in frame else [frame]
    )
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
