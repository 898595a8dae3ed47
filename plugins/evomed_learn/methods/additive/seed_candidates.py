"""What a round of evolution looks for: its fitness, its rows and its first guesses."""

from itertools import permutations
from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.grammar import Amount, Flag, Number, Positive
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_plugins import TermGain
from evomed_plugins.expressions import Input, nodes_of

MAX_IN_BASIS, MAX_PROBES, MAX_INPUTS = 60, 600, 3
SEARCH_ROWS = 2500
SEEDED_PAIRS, SEEDED_FEATURES = 20, 6
# In nats: what an input is penalised beyond the log of its odds, and what a cut is.
INPUT_PENALTY, CUT_PENALTY = 0.5, 2.0
# The share of the odds that is spread evenly, and not by the features' part in the model.
EVEN_ODDS = 0.4


def fitness_for(model: WorkingModel, rng: np.random.Generator) -> tuple[TermGain, Array]:
    """The gain of a new term, and the rows on which it is judged."""
    rows, weights = _sample(model, rng)
    fitness = TermGain(
        model.space.inputs(model.dataset.X[rows]),
        model.dataset.y[rows],
        weights,
        *model_on(model, rows),
        ridge=model.ridge,
        input_penalty=INPUT_PENALTY - np.log(_odds(model)),
        constant_penalty=CUT_PENALTY,
        max_inputs=MAX_INPUTS,
    )
    return fitness, rows


def seed_candidates(model: WorkingModel, fitness: TermGain) -> list[Array]:
    """Trees that chance would miss among many features: likely products and ratios."""
    space, (inputs, _, weights) = model.space, fitness.data
    factors = space.numbers_of(Number, Flag)
    outcome = model.dataset.outcome
    residuals = outcome.targets(fitness.data[1]) - outcome.mean(np.asarray(fitness.scores))
    values = np.clip(inputs[:, factors] - inputs[:, factors].mean(axis=0), -3, 3).astype(np.float32)
    promise = np.zeros((len(factors), len(factors)))
    for residual in residuals.T:
        weighted = values * (weights * residual).astype(np.float32)[:, None]
        slopes, spreads = values.T @ weighted, (values**2).T @ weighted**2
        promise = np.maximum(promise, slopes**2 / (spreads + 1e-9))
    best = np.argsort(-np.triu(promise), axis=None, kind="stable")[:SEEDED_PAIRS]
    shapes: list[tuple[Any, ...]] = []
    for first, second in np.take(factors, np.unravel_index(best, promise.shape)).T.tolist():
        shapes.append(("pair", first, second))
    odds = _odds(model)
    amounts = sorted(space.numbers_of(Amount, Positive), key=lambda number: -odds[number])
    shapes += [("ratio", *pair) for pair in permutations(amounts[:SEEDED_FEATURES], 2)]
    for number in sorted(factors, key=lambda number: -odds[number])[:SEEDED_FEATURES]:
        shapes += [("range", "floor", number, -0.7, 0.7), ("above", number, 0.0)]
    return [genes for shape in shapes if (genes := space.tree(*shape)) is not None]


def model_on(model: WorkingModel, rows: Array) -> tuple[Array, Array]:
    """The scores, and the values of the terms that matter most, on these rows."""
    columns, sizes = model.design.columns[rows], np.abs(model.coefficients[1:]).max(axis=1)
    most = min(MAX_IN_BASIS, MAX_PROBES // model.coefficients.shape[1])
    strongest = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]
    return columns @ model.coefficients, columns[:, 1 + strongest]


def _odds(model: WorkingModel) -> Array:
    """For each input, how likely a real term is to use its feature."""
    parts = np.zeros(model.dataset.X.shape[1])
    for term, size in zip(model.terms, np.abs(model.coefficients[1:]).max(axis=1), strict=True):
        parts[[node.index for node in nodes_of(term) if isinstance(node, Input)]] += size
    shares = parts / parts.sum() if parts.any() else np.full(len(parts), 1 / len(parts))
    odds = EVEN_ODDS / len(parts) + (1 - EVEN_ODDS) * shares
    return np.asarray(odds[[view.feature for view in model.space.views]])


def _sample(model: WorkingModel, rng: np.random.Generator) -> tuple[Array, Array]:
    """Of many rows, mostly those that the model is unsure or wrong about, with weights."""
    weights = model.dataset.weights
    if len(weights) <= SEARCH_ROWS:
        return np.arange(len(weights)), weights
    scores = model.design.scores(model.coefficients)
    errors = np.abs(model.design.residuals(scores)).sum(axis=1)
    need = errors + 0.1 * errors.mean()
    wanted = SEARCH_ROWS * max(1, (len(weights) / SEARCH_ROWS / 4) ** 0.5)
    chance = need * wanted / need.sum()
    for _ in range(3):
        chance = np.minimum(1, chance * wanted / chance.sum())
    rows = np.flatnonzero(rng.random(len(weights)) < chance)
    # Scaled so that chance gives a useless term no more gain than it would on all rows.
    scale = (errors**2).sum() / max((errors**2 / chance).sum(), 1e-300)
    return rows, (scale or 1.0) * weights[rows] / chance[rows]
