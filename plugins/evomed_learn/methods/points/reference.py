"""The reference models, whose risks the scores are fitted to."""

from evomed_learn.methods.additive.base import note_contradictions
from evomed_learn.methods.additive.constraints import Constraints
from evomed_learn.methods.additive.estimator import FormulaClassifier
from evomed_learn.methods.additive.folds import Searches
from evomed_learn.methods.additive.front import shortened
from evomed_learn.methods.additive.grammar import Grammar
from evomed_learn.methods.additive.permutation_test import is_significant
from evomed_learn.methods.additive.selection import PROMISING, Selection
from evomed_learn.methods.additive.working_model import Member, WorkingModel
from evomed_learn.methods.context import FitContext
from evomed_learn.model_selection.budget import StopReason
from evomed_learn.model_selection.dataset import Dataset

# The ridge on a variable that the formula leaves out, as a share of the information on it.
LEFT_OUT_RIDGE = 0.3


def fit_references(
    dataset: Dataset, constraints: Constraints, fraction: float, context: FitContext
) -> tuple[dict[str, WorkingModel], Searches]:
    """The model of all rows and then each inner fold's, by stage; and their searches."""
    usual, budget = FormulaClassifier(), context.budget
    grammar = Grammar.of(usual.functions, usual.max_depth, usual.max_length)
    searches = Searches(dataset, fraction, constraints, grammar, context)
    try:
        for selection in searches.selections.values():
            # Half of a time limit is left for the scores.
            selection.sweep(reserve=(budget.max_time or 0) / 2)
    except KeyboardInterrupt:
        budget.stop_reasons.append(StopReason.INTERRUPTED)
    if budget.stop_reasons:
        # A checkpoint could not resume runs on references that were cut short.
        context.checkpoint = None
    path = list(shortened(searches.selections["all rows"].model.shrunk()))
    note_contradictions(path[0])
    has_signal = is_significant(path, context.rng("evidence"))
    return {
        stage: _widened(each) if has_signal else [*shortened(each.model)][-1]
        for stage, each in searches.selections.items()
    }, searches


def _widened(selection: Selection) -> WorkingModel:
    """With weak effects too, as lines. They would not pay in a formula, but can break ties."""
    model, space = selection.model.shrunk(), selection.space
    used = {n for n, *_ in model.users}
    ridge = LEFT_OUT_RIDGE * model.fit.derivatives.diagonal.sum()
    added = [
        Member(selection.line(n), 0, extra_ridge=ridge)
        for n, variable in enumerate(space.variables.listed[:PROMISING])
        if n not in used and variable.kind != "missing" and model.dataset.X[:, n].std() > 0
    ]
    return model.with_members([*model.members, *added]).calibrated(model.shrinkage)
