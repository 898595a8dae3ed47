"""A score that is added up by hand."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from evomed import Array, EvomedError, check_number
from evomed_learn.methods.additive.base import constraints_of, often_missing
from evomed_learn.methods.additive.constraints import Constraints
from evomed_learn.methods.additive.decisions import positive_second, rule_of, with_decisions
from evomed_learn.methods.additive.front import pooled
from evomed_learn.methods.base import EvolvedClassifier
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.points.conditions import Condition
from evomed_learn.methods.points.description import FittedPoints
from evomed_learn.methods.points.reference import fit_references
from evomed_learn.methods.points.search import Card, Projection, Search
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import Sum, Term
from evomed_learn.models.formula import Formula
from evomed_learn.models.points import PointScore
from evomed_learn.notices import without_notices
from evomed_learn.preprocessing.features import Feature

MAX_ITEMS, MAX_POINTS = 30, 100


@dataclass(kw_only=True, eq=False, repr=False)
class PointsClassifier(FittedPoints, EvolvedClassifier):
    """A few conditions, each worth a small whole number of points, and a table of risk by total.

    It is for two classes. Conditions and points evolve together, towards the risks of a reference
    model: the default formula without interactions. A missing value counts as its column's median
    or commonest value.

    Parameters
    ----------
    max_items : int
        The most conditions. A column can have several, at different cut points.
    max_points : int
        The most points for one condition.
    force, monotonic_cst, reference, threshold, sensitivity, specificity, pos_label
        See `FormulaClassifier`.
    validation_fraction : float
        The share of rows that each inner fold holds out. With 0 the score is the same and the fit
        is faster, but there are no out-of-fold results.
    population_size, max_generations : int
        For each fold's run, which ends earlier once it stagnates.
    max_evaluations, max_time, plugins, categorical, missing_values, checkpoint
        See `EvolvedClassifier`, also for `random_state`, `n_jobs` and `verbose`.

    Attributes
    ----------
    classes_, score_card_, risk_table_, n_items_, formula_, front_, threshold_, used_columns_,
    n_evaluations_, logbook_, stop_reason_
    """

    reads_columns: ClassVar[bool] = True
    sets_threshold = True

    max_items: int = 7
    max_points: int = 5
    force: Any = None
    monotonic_cst: Any = None
    reference: Any = None
    validation_fraction: float = 0.2
    population_size: int = 30
    max_generations: int = 30

    def evolve_model(self, dataset: Dataset, context: FitContext) -> PointScore:
        rule, constraints = rule_of(self), self._constraints(dataset)
        order, dataset = positive_second(dataset, self.positive_class_)
        sizes, fronts = (self.max_items, self.max_points, self.max_generations), list[list[Card]]()
        search = Search(context, self.plugins or (), *sizes)
        # The matrices are small, and their rounding must not depend on the number of cores.
        with threadpool_limits(1, "blas"):
            fraction = self.validation_fraction
            references, searches = fit_references(dataset, constraints, fraction, context)
            for stage, reference in references.items():
                problem = Projection(reference, searches.rows_of(stage).X, self.schema_.columns)
                fronts.append(search.front(stage, problem, 1 / (len(references) - len(fronts))))
        (final, *folds), rows, held = fronts, searches.rows, searches.held
        features, front = dict[Feature, int](), []
        unseen, missing = pooled(held) if held else None, often_missing(constraints, dataset)
        for card in final:
            # A fold's longest card stands for the longest as it is.
            length = self.max_items if card is final[-1] else len(card.items)
            scores = _out_of_fold(folds, held, length) if held else None
            used = {constraints.names[condition.column] for condition, _ in card.items}
            total, points = _written(card, features)
            shares = {name: share for name, share in missing.items() if name in used}
            model = PointScore((total,), order, (0.0,), often_missing=shares, points=points)
            own = rows, card.scores(rows.X)
            with nullcontext() if card is final[-1] else without_notices():
                front.append(with_decisions(model, rule, own, unseen, scores))
        self.schema_ = self.schema_.with_features(features)
        return structs.replace(front[-1], front=tuple(front))

    def _constraints(self, dataset: Dataset) -> Constraints:
        """Checks the settings too."""
        check_number("max_items", self.max_items, 1, MAX_ITEMS, whole=True)
        check_number("max_points", self.max_points, 1, MAX_POINTS, whole=True)
        check_number("max_generations", self.max_generations, 0, whole=True)
        if (n := dataset.n_classes) > 2:
            raise EvomedError(
                "Only binary classification is supported. "
                f"A point score cannot tell {n} classes apart"
            )
        constraints = constraints_of(self, dataset)
        if len(constraints.force) > self.max_items:
            raise EvomedError(
                f"the forced columns need more items than max_items, {self.max_items}"
            )
        return constraints

    def _compile(self) -> None:
        X = np.arange(40.0).reshape(20, 2)
        with without_notices():
            PointsClassifier(validation_fraction=0, max_generations=0).fit(X, X[:, 0] > 20)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _out_of_fold(fronts: list[list[Card]], held: list[Dataset], length: int) -> Array:
    """The held rows' scores by their folds' cards of up to this length."""
    cards = ([front[0], *(c for c in front if len(c.items) <= length)][-1] for front in fronts)
    return np.vstack([card.scores(rows.X) for card, rows in zip(cards, held, strict=True)])


def _written(card: Card, features: dict[Feature, int]) -> tuple[Sum, tuple[int, ...]]:
    """The sum and its points. A column's items stand together, the heaviest columns first."""
    weights: Counter[int] = Counter()
    for condition, n in card.items:
        weights[condition.column] += n

    def place(item: tuple[Condition, int]) -> tuple[Any, ...]:
        column, feature, test, cut, _ = item[0]
        outwards = -cut if test == "lt" else cut
        return -weights[column], column, feature.kind == "missing", test or "", outwards

    terms, points = [], []
    for condition, n in sorted(card.items, key=place):
        number = features.setdefault(condition.feature, len(features))
        formula = Formula(condition.expression(number))
        points.append(condition.sign * n)
        terms.append(Term(float(f"{points[-1] * card.slope:.12g}"), formula, condition.shape))
    return Sum(card.intercept, tuple(terms)), tuple(points)
