"""External validation: a fitted model is scored as `evomed predict` would score the table."""

from dataclasses import replace
from typing import Any

import numpy as np

from evomed import Array, EvomedError
from evomed_learn.evaluation.cohort import Cohort, Predictions
from evomed_learn.evaluation.folds import Fitting
from evomed_learn.evaluation.wrappers import innermost
from evomed_learn.methods.fitted import Fitted
from evomed_learn.notices import notify, without_notices
from evomed_learn.preprocessing.matching import as_trained
from evomed_learn.preprocessing.summaries import MIN_DESCRIBED


def score_as_saved(model: Any, fitting: Fitting) -> tuple[Predictions, Array]:
    """The predictions, as one fold, and the positions of the rows that have one."""
    cohort = fitting.cohort
    one_fold, (inner, X) = np.zeros(len(cohort.y), int), innermost(model, cohort.table)
    if not isinstance(inner, Fitted):
        return Predictions(*fitting.score(model), one_fold), np.arange(len(one_fold))
    if not inner.used_columns_:
        notify("the model is a constant that uses no column")
    with without_notices():
        said, remarks = Predictions(*fitting.score(model), one_fold), inner._read(X)[1]
    if (withheld := remarks.withheld).all():
        raise EvomedError(f"the model gives no row a score; in the first, {inner.check(X).iloc[0]}")
    advice = "Every row is scored"
    if withheld.any():
        advice = f"Left out of all results, as they get no score: {withheld.sum():,} rows"
        events = fitting.assessment.events(cohort.y)
        if events is not None and cohort.count_patients(withheld) >= MIN_DESCRIBED:
            advice += f", {events[withheld].sum():,} of them with the outcome"
    remarks.tell(f"{advice}; check(X) gives each row's note")
    return said.take(kept := np.flatnonzero(~withheld)), kept


def with_its_columns(cohort: Cohort, model: Any) -> Cohort:
    """An external table need have only the columns in use, so the other methods get just those."""
    if not hasattr(model, "schema_"):
        return cohort
    given = dict(zip(model.schema_.names, cohort.table.columns, strict=True))
    used = {name: given[name] for name in model.used_columns_}
    return replace(cohort, table=as_trained(model.schema_, cohort.table, used))
