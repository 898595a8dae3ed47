"""Telling a real association from the luck of a search."""

import numpy as np

from evomed_learn.methods.additive.variables import design_effects
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_plugins.scaling import standardised

PERMUTATIONS, AT_ONCE, SIGNIFICANCE = 1000, 20, 0.02
# In nats: a gain that needs no other evidence, once each term has paid for being picked.
CLEAR = 6.0


def is_significant(models: list[WorkingModel], rng: np.random.Generator) -> bool:
    """Whether the outcome depends on anything that the last of these models lacks."""
    *longer, base = models
    variables = base.space.variables
    picked = np.log(variables.unscreened.shape[1] * base.n_scores)
    for model in longer:
        forms = sum(each.term.penalty for each in model.members)
        picks = len(model.users) - len(base.users)
        gain = base.fit.objective - model.fit.objective - forms - picked * picks
        if gain > CLEAR * variables.design_effects[[n for n, *_ in model.users]].max():
            return True
    return bool(longer) and _slopes_matter(base, rng)


def _slopes_matter(base: WorkingModel, rng: np.random.Generator) -> bool:
    """A test of the largest and of the summed squared slopes, of all variables before screening."""
    X, residuals = standardised(base.space.variables.unscreened), base.fit.derivatives.gradient
    residuals = standardised(residuals).T
    squares = [np.square(residuals @ X).sum(axis=0) / design_effects(base.dataset, X)]
    for _ in range(PERMUTATIONS // AT_ONCE):
        orders = rng.permuted(np.tile(np.arange(len(X)), (AT_ONCE, 1)), axis=1)
        squares += list(np.sum([np.square(each[orders] @ X) for each in residuals], axis=0))
    statistics = np.max(squares, axis=1), np.sum(squares, axis=1)
    return any(np.mean(each >= each[0]) <= SIGNIFICANCE for each in statistics)
