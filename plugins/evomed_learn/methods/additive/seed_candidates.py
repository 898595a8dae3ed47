"""Interactions that chance would miss among many variables, for a round's first population."""

from itertools import combinations, permutations, product
from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.fitness import TermFitness
from evomed_learn.methods.additive.grammar import Amount, Flag, Number, Positive

SEEDED_PAIRS, SEEDED_VARIABLES = 20, 6


def seed_candidates(fitness: TermFitness) -> list[Array]:
    """The products that best follow the residuals, and forms of the strongest variables."""
    model, space, (inputs, *_) = fitness.model, fitness.model.space, fitness.data
    factors = space.numbers_of(Number, Flag)
    values = np.clip(inputs[:, factors] - inputs[:, factors].mean(axis=0), -3, 3).astype(np.float32)
    promise = np.zeros((len(factors), len(factors)))
    for gradient in model.fit.derivatives.gradient[fitness.sample].T * fitness.factors:
        weighted = values * gradient.astype(np.float32)[:, None]
        slopes, spreads = values.T @ weighted, (values**2).T @ weighted**2
        promise = np.maximum(promise, slopes**2 / (spreads + 1e-9))
    best = np.argsort(-np.triu(promise, 1), axis=None, kind="stable")[:SEEDED_PAIRS]
    pairs = np.take(factors, np.unravel_index(best, promise.shape)).T.tolist()
    trees: list[tuple[Any, ...]] = [("pair", *pair) for pair in pairs]

    members = sorted(model.members, key=lambda each: -abs(each.coefficient))
    strongest = list(dict.fromkeys(n for each in members for n in each.term.variables))
    amounts = {space.views[n].variable: n for n in space.numbers_of(Amount, Positive)}
    known = [amounts[n] for n in dict.fromkeys([*strongest, *amounts]) if n in amounts]
    trees += [("ratio", *pair) for pair in permutations(known[:SEEDED_VARIABLES], 2)]
    sides: list[list[tuple[Any, ...]]] = []
    for term in dict.fromkeys(each.term for each in members if len(each.slots) == 1):
        (variable,), cuts = term.variables, list(space.cuts(term.trees, term.genes))
        if space.views[variable].kind is Flag:
            sides.append([(variable,), ("unless", variable)])
        else:
            has_place = term.shape in ("step", "cap", "hinge", "range")
            cut = float(term.genes["value"][cuts[0][0]]) if has_place else 0.0
            sides.append([("above", variable, cut), ("below", variable, cut)])
    for first, second in combinations(sides[:SEEDED_VARIABLES], 2):
        trees += [("pair", *a, *b) for a, b in product(first, second)]
    return [genes for nodes in trees if (genes := space.interactions.tree(*nodes)) is not None]
