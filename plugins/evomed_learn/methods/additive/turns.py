"""Whether the data show that a column's effect turns back."""

import numpy as np

from evomed_learn.methods.additive.regression import regress
from evomed_learn.methods.additive.terms import grid
from evomed_learn.methods.additive.working_model import WorkingModel, count_turns

# The standard errors by which each side of a turn must slope its own way.
SIDE_EVIDENCE = 1.8


def is_supported(model: WorkingModel, slot: tuple[int, int]) -> bool:
    """Whether a variable's effect on a score has no turn, or one with evidence on both sides.

    The sides are fitted apart, with a jump between them, so that neither borrows from the other
    (as in Simonsohn's two-lines test).
    """
    (variable, score), variables, X = slot, model.space.variables, model.dataset.X
    own = [n for n, each in enumerate(model.members) if each.slots == [slot]]
    if not any(model.members[n].term.turns for n in own):
        return True
    if (turns := count_turns(curve := model.effect(slot))) != 1:
        return not turns
    # A peak is turned over into a valley.
    sign = 1 if curve[[0, -1]].min() > curve.min() + 1e-9 else -1
    places, heights = grid(variables.sorted_values[variable]), sign * curve - (sign * curve).min()
    values, flag = X[:, variable], variables.indicators[variable]
    known = np.ones(len(X), bool) if flag < 0 else X[:, flag] == 0
    above, height = values > places[heights.argmin()], np.interp(values, places, heights)
    sides = np.array([above, height * ~above, height * above])
    sides = np.where(known, sides - sides[:, known].mean(axis=1, keepdims=True), 0)
    sides /= np.maximum(sides.std(axis=1, keepdims=True), 1e-300)

    kept = np.delete(np.arange(len(model.owners)), np.add(own, model.n_scores))
    given = model.owners, model.fit.coefficients, model.ridges, model.centres
    owners, start, ridges, centres = [
        np.append(a[kept], [b] * 3) for a, b in zip(given, (score, 0, model.ridge, 0), strict=True)
    ]
    fit = regress(
        model.dataset, np.vstack([model.columns[kept], sides]), owners, start, ridges, centres
    )
    errors = np.sqrt(np.linalg.inv(fit.hessian).diagonal() * variables.design_effects[variable])
    return bool((sign * fit.coefficients / errors)[-2:].min() > SIDE_EVIDENCE)
