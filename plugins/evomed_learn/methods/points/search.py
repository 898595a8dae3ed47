"""From a reference model to the score cards of each size that come closest to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logit

import evomed
import evomed_plugins as parts
from evomed import Array, EvomedError
from evomed.roles import expand
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.points.conditions import Condition, conditions_of
from evomed_learn.methods.points.plugins import (
    POINTS,
    Cards,
    ItemCrossover,
    ItemMutation,
    ProjectionLoss,
)
from evomed_learn.methods.points.refinement import refined
from evomed_learn.methods.recipes import owner_of
from evomed_learn.outcomes.classes import Binary
from evomed_learn.outcomes.recalibration import recalibrate
from evomed_learn.preprocessing.columns import Column
from evomed_plugins.losses import logistic

ROWS_AT_ONCE = 4096
# So many of the best cards are compared by their expected AUC.
FINALISTS = 10
# What an item must add to the expected AUC.
MIN_GAIN = 0.0005
# Keeps a forced item on the card, and risk rising with the total, whatever the data say.
MIN_SLOPE = 0.001

BREEDING = (
    parts.Tournament(2),
    ItemCrossover(),
    ItemMutation(),
    parts.DistinctSurvival(),
    parts.Stagnation(4, 0.01),
)


class Card(NamedTuple):
    """The log-odds are `intercept` plus `slope` times the total.

    Attributes
    ----------
    auc : what is expected, if the reference model's risks are the true ones
    """

    items: list[tuple[Condition, int]]
    intercept: float
    slope: float
    auc: float

    def scores(self, encoded: Array) -> Array:
        total = sum((n * each.read(encoded) for each, n in self.items), np.zeros(len(encoded)))
        return np.asarray(self.intercept + self.slope * total)[:, None]


class Projection:
    """The problem of matching the risks that a reference model gives its rows, X.

    Fitted to the labels themselves, the best of so many cards would follow their noise.
    """

    def __init__(self, reference: WorkingModel, X: Array, columns: tuple[Column, ...]) -> None:
        self.constraints = reference.space.variables.constraints
        self.conditions = conditions_of(reference, X, columns)
        self.values = np.zeros((len(self.conditions), len(X)), np.int8)
        for row, condition in zip(self.values, self.conditions, strict=True):
            row[:] = condition.read(X)
        self.log_odds = reference.fit.coefficients @ reference.columns
        # What each row is expected to add to the negatives, and to the positives.
        self.expected = reference.dataset.weights * logistic(np.outer([-1, 1], self.log_odds))

    @cached_property
    def forced(self) -> Array:
        """For each forced column, a mask of its conditions."""
        forces = self.constraints.forces
        owners = [c.column if forces(c.column, c.feature.kind) else -1 for c in self.conditions]
        return np.equal.outer(sorted({*owners} - {-1}), owners)

    def cards(self, max_items: int, max_points: int) -> Cards:
        """The first items are kept for the forced columns."""
        allowed = np.ones((min(max_items, len(self.values)), len(self.values)), bool)
        allowed[: len(self.forced)] = self.forced
        return Cards(allowed, max_points)

    def fitness(self) -> ProjectionLoss:
        """Jaakkola and Jordan's quadratic bound on log-loss, with the classes alike, as in AUC."""
        sizes = self.expected.sum(axis=1)
        target = self.log_odds - np.log(sizes[1] / sizes[0])
        far = np.maximum(np.abs(target), 1e-6)
        roots = np.sqrt(sizes.min() / sizes @ self.expected * np.tanh(far / 2) / far / 2)
        products = np.zeros((len(self.values) + 2,) * 2)
        for start in range(0, len(roots), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            block = np.vstack([self.values[:, rows], target[rows], np.ones_like(far[rows])])
            block *= roots[rows]
            products += block @ block.T
        sums = products[-1, :-1]
        return ProjectionLoss(products[:-1, :-1] - np.outer(sums, sums) / products[-1, -1])

    def card(self, genes: Array) -> Card:
        """With its points in lowest terms, and the line of least expected log-loss."""
        conditions, points = genes[genes[:, POINTS] > 0].T
        points = points // max(1, np.gcd.reduce(points))
        totals, counts = self._counts(conditions, points)
        items = [(self.conditions[c], n) for c, n in zip(conditions, points.tolist(), strict=True)]
        # Each total stands for its rows twice: as negatives, and as positives.
        scores = np.tile(totals / len(totals), 2)[:, None]
        targets = np.repeat([0.0, 1.0], len(totals))[:, None]
        line = recalibrate(Binary(), scores, targets, counts.ravel(), 1e-6, 1e-6)
        slope, intercept = line[0].item() / len(totals), line[1].item()
        if slope < MIN_SLOPE or not items:
            slope, intercept = MIN_SLOPE, logit(counts[1].sum() / counts.sum())
        return Card(items, round(float(intercept), 3), float(f"{slope:.3g}"), self.auc(genes))

    def auc(self, genes: Array) -> float:
        negatives, positives = self._counts(*genes.T)[1]
        below = negatives.cumsum() - negatives / 2
        return float(below @ positives / negatives.sum() / positives.sum())

    def _counts(self, conditions: Array, points: Array) -> tuple[Array, Array]:
        """The totals from the lowest to the highest, and each one's expected rows by class."""
        totals = (points.astype(float) @ self.values[conditions]).astype(int)
        counts = np.array([np.bincount(totals - totals.min(), each) for each in self.expected])
        return totals.min() + np.arange(counts.shape[1]), counts


@dataclass(frozen=True, eq=False)
class Search:
    context: FitContext
    plugins: Sequence[object]
    max_items: int
    max_points: int
    max_generations: int

    def __post_init__(self) -> None:
        if owner_of("populate", self.plugins):
            raise EvomedError("the points method makes its own cards; set max_items or max_points")

    @property
    def _may_refine(self) -> bool:
        """A user's fitness, or a wrapper of ours, has the last word."""
        is_judged = any(hasattr(each, "evomed_evaluate") for each in expand(self.plugins))
        return not (is_judged or self.context.budget.is_out_of_time(0))

    def front(self, stage: str, problem: Projection, share: float) -> list[Card]:
        """From the fewest items up, the cards that are better than all shorter ones.

        The longest is evolved. Each other is the best that dropping an item from the next gives.
        """
        found, n_forced = list[Card](), len(problem.forced)
        if problem.conditions:
            cards = problem.cards(self.max_items, self.max_points)
            recipe = evomed.override([cards, *BREEDING, problem.fitness()], self.plugins)
            result = self.context.evolve(stage, recipe, share, max_generations=self.max_generations)
            tried = result.population
            while len(tried := tried.take(np.isfinite(tried.cost[:, 0]) & (tried.violation == 0))):
                genes = max(tried.best(FINALISTS).genes, key=problem.auc)
                if not found and self._may_refine:
                    moved = refined(genes, cards, problem.values, problem.expected)
                    genes = max(genes, moved, key=problem.auc)
                found.append(problem.card(genes))
                if len(found[-1].items) <= max(1, n_forced):
                    break
                free = n_forced + np.flatnonzero(genes[n_forced:, POINTS])
                shorter = np.tile(genes, (len(free), 1, 1))
                shorter[np.arange(len(free)), free, POINTS] = 0
                tried = result.algorithm.evaluate(shorter, np.zeros(len(free), np.uint64))
        front = found[-1:] if n_forced and found else [problem.card(np.zeros((0, 2), int))]
        for card in reversed(found):
            if card.auc - front[-1].auc > MIN_GAIN * (len(card.items) - len(front[-1].items)):
                front.append(card)
        return front
