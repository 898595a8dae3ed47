"""The reference models, whose risks the scores are fitted to."""

from typing import NamedTuple

from evomed_learn.methods.additive.base import note_contradictions
from evomed_learn.methods.additive.constraints import Constraints
from evomed_learn.methods.additive.estimator import FormulaClassifier
from evomed_learn.methods.additive.folds import start
from evomed_learn.methods.additive.front import shortened
from evomed_learn.methods.additive.grammar import Grammar, TermSpace
from evomed_learn.methods.additive.permutation_test import is_significant
from evomed_learn.methods.additive.selection import PROMISING, Selection
from evomed_learn.methods.additive.terms import Candidate
from evomed_learn.methods.additive.variables import Variables
from evomed_learn.methods.additive.working_model import Member, WorkingModel
from evomed_learn.methods.context import FitContext
from evomed_learn.model_selection.budget import StopReason
from evomed_learn.model_selection.dataset import Dataset

# The ridge on a variable that the formula leaves out, as a share of the information on it.
LEFT_OUT_RIDGE = 0.3


class Reference(NamedTuple):
    model: WorkingModel
    rows: Dataset


def fit_references(
    dataset: Dataset, constraints: Constraints, fraction: float, context: FitContext
) -> tuple[dict[str, Reference], list[Dataset]]:
    """The model of all rows and then each inner fold's, by stage; and the folds' held rows."""
    usual, budget, rows_of = FormulaClassifier(), context.budget, dict[Selection, Dataset]()
    grammar = Grammar.of(usual.functions, usual.max_depth, usual.max_length)
    # Half of a time limit is left for the scores.
    reserve = (budget.max_time or 0) / 2

    def begin(rows: Dataset) -> Selection:
        space = TermSpace(Variables.learn(rows, constraints), grammar)
        rng = context.rng("rows of shapes")
        made = Selection(space, (), rng, lambda: budget.is_out_of_time(reserve))
        rows_of[made] = rows
        return made

    searches, held, _ = start(dataset, fraction, begin, context)
    try:
        for selection in searches.values():
            selection.sweep()
    except KeyboardInterrupt:
        budget.stop_reasons.append(StopReason.INTERRUPTED)
    if budget.stop_reasons:
        # A checkpoint could not resume runs on references that were cut short.
        context.checkpoint = None
    path = list(shortened(next(iter(searches.values())).model.shrunk()))
    note_contradictions(path[0])
    has_signal = is_significant(path, context.rng("evidence"))
    return {
        stage: Reference(_widened(s) if has_signal else [*shortened(s.model)][-1], rows_of[s])
        for stage, s in searches.items()
    }, held


def _widened(selection: Selection) -> WorkingModel:
    """With weak effects too, as lines. They would not pay in a formula, but can break ties."""
    model, space = selection.model.shrunk(), selection.space
    used, ridge = (
        {n for n, *_ in model.users},
        LEFT_OUT_RIDGE * model.fit.derivatives.diagonal.sum(),
    )
    added = [
        Member(
            Candidate(space, space.shapes, selection.lines.genes[n], "linear", 0.0),
            0,
            extra_ridge=ridge,
        )
        for n, variable in enumerate(space.variables.listed[:PROMISING])
        if n not in used and variable.kind != "missing" and model.dataset.X[:, n].std() > 0
    ]
    return model.with_members([*model.members, *added]).calibrated(model.shrinkage)
