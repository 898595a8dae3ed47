"""A short, calibrated risk formula: the default method."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from evomed_learn.methods.additive.base import AdditiveEstimator
from evomed_learn.methods.additive.decisions import (
    positive_second,
    rule_of,
    validation_of,
    with_decisions,
)
from evomed_learn.methods.additive.front import Entry
from evomed_learn.methods.base import EvolvedClassifier
from evomed_learn.methods.context import FitContext
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import AdditiveModel, Sum
from evomed_learn.models.links import CutPoints
from evomed_learn.outcomes.ordinal import Ordinal, class_order
from evomed_plugins.losses import logistic


@dataclass(kw_only=True, eq=False, repr=False)
class FormulaClassifier(AdditiveEstimator, EvolvedClassifier):
    """Log-odds as a short sum: one effect a column, and ratios and products that pay their way.

    Each column's shape, and each evolved interaction, is admitted by penalised likelihood. The
    whole search is repeated on inner folds, which give out-of-fold results and set the threshold.
    Three or more classes get a sum each, under one softmax, unless they are ordered.

    Parameters
    ----------
    force : list of columns, optional
        Columns that every formula of the front must use.
    monotonic_cst : dict, optional
        By column, 1 if risk must never fall as it rises, or −1 if risk must never rise.
    reference : dict, optional
        By column, the level that has no term; by default the commonest.
    interactions : bool
        Whether terms of two or three columns, such as ratios and products, are evolved.
    threshold, sensitivity, specificity
        See `EvolvedClassifier`. Without them the threshold is a probability of 0.5.
    pos_label : label, optional
        The class whose log-odds the formula gives. If none is evident, the rarer.
    ordered_classes : list of labels, optional
        From low to high. They get one sum with cut points: a proportional-odds model.
    max_terms : int, optional
        The most terms, over all classes and without intercepts.
    validation_fraction : float
        The share of rows that each inner fold holds out, so 0.2 gives five folds. With 0 the
        formula is the same and the fit is faster, but there are no out-of-fold results.
    functions : list of names or plain functions, optional
        What terms may use; by default mul, div, log, sqrt, min, max, abs, square, lt and gt. An
        empty list gives a sparse logistic regression.
    max_depth, max_length : int
        The most levels and nodes of an interaction's tree.
    population_size, max_generations : int
        For each round of evolution.
    max_rounds : int
        Rounds end earlier, with the first that adds no interaction.
    max_evaluations : int, optional
        For all rounds and folds together.
    max_time : float, optional
        Seconds for the whole fit. A tight limit also means fewer folds, and then fewer rows.
    plugins : list, optional
        Each replaces the default that owns the same role, or is added. A wrapper of
        `evomed_evaluate` can veto any term.
    categorical, missing_values, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    classes_, formula_, shapes_, n_terms_, n_nodes_, front_, threshold_, used_columns_,
    n_evaluations_, logbook_, stop_reason_
    """

    sets_threshold = True

    ordered_classes: Any = None

    def evolve_model(self, dataset: Dataset, context: FitContext) -> AdditiveModel:
        self._rule = rule_of(self)
        self._order: tuple[int, ...] = ()
        ordered = self.ordered_classes
        ranked = () if ordered is None else class_order(self.classes_, ordered)
        if len(ranked) > 2:
            self._order, outcome = ranked, Ordinal(self.classes_[list(ranked)])
            dataset = replace(dataset, y=np.argsort(ranked)[dataset.y], outcome=outcome)
        elif dataset.n_classes == 2:
            positive = self.positive_class_
            if positive is None and ranked:
                positive = ranked[1]
            self._order, dataset = positive_second(dataset, positive)
        return self.search(dataset, context)

    def _finish(self, sums: tuple[Sum, ...], entry: Entry, unseen: Dataset | None) -> AdditiveModel:
        if len(order := self._order) > 2:
            return _with_cut_points(sums, order, entry, unseen)
        model, own = AdditiveModel(sums, order, (0.0,) * bool(order)), entry.model.dataset
        return with_decisions(model, self._rule, (own, entry.fitted), unseen, entry.scores)


def _with_cut_points(
    sums: tuple[Sum, ...], order: tuple[int, ...], entry: Entry, unseen: Dataset | None
) -> AdditiveModel:
    rows = entry.model.dataset
    cuts = Ordinal().cut_points(entry.fitted, rows.targets, rows.weights)
    model = AdditiveModel(sums, link=CutPoints(order, tuple(cuts.round(3).tolist())))
    if entry.scores is None or unseen is None:
        return model
    by_rank = np.diff(logistic(cuts - entry.scores), prepend=0, append=1)
    losses = -np.log(np.maximum(by_rank[np.arange(len(by_rank)), unseen.y], 1e-15))
    found = validation_of(losses, unseen, by_rank.argmax(axis=1), np.argsort(order))
    return structs.replace(model, validation=found)
