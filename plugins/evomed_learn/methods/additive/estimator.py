"""A short, calibrated risk formula: the default method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from evomed import EvomedError, check_number
from evomed.algorithm import count_jobs
from evomed_learn.methods.additive.choice import choose, front_of
from evomed_learn.methods.additive.cross_validation import CVResults
from evomed_learn.methods.additive.description import FittedAdditive
from evomed_learn.methods.additive.grammar import find_functions
from evomed_learn.methods.additive.paths import NOTHING
from evomed_learn.methods.additive.permutation_test import is_significant
from evomed_learn.methods.additive.rounding import finish
from evomed_learn.methods.additive.search import Rounds
from evomed_learn.methods.additive.start import Start, start
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.methods.base import EvolvedClassifier
from evomed_learn.methods.context import FitContext
from evomed_learn.model_selection.budget import StopReason
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import AdditiveModel
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.labels import required_positive

# Squares of larger numbers would overflow.
MAX_MAGNITUDE = 1e100


@dataclass(kw_only=True, eq=False, repr=False)
class FormulaClassifier(FittedAdditive, EvolvedClassifier):
    """Log-odds as a short sum of terms: columns, ranges, hinges, thresholds, ratios, products.

    Terms evolve by what they would add to the model so far. The whole search is repeated on
    inner folds, which choose the formula's length and penalty, calibrate it and set its
    threshold. Three or more classes get a sum each, under one softmax.

    Parameters
    ----------
    sensitivity : float, optional
        Set the threshold so that this share of the positive class is found out of fold.
        Without it the threshold is a probability of 0.5. For two classes.
    pos_label : label, optional
        The class whose log-odds the formula gives. If none is evident, the rarer.
    max_terms : int, optional
        The most terms, over all classes and without intercepts.
    validation_fraction : float
        The share of rows that each inner fold holds out, so 0.2 gives five folds. With 0 the
        length is chosen by Akaike's criterion, and there are no out-of-fold results.
    functions : list of names or plain functions, optional
        What terms may use; by default mul, div, log, sqrt, min, max, abs, lt and gt. An empty
        list gives a sparse logistic regression.
    max_depth, max_length : int
        The most levels and nodes of a term's tree during the search.
    population_size, max_generations : int
        For each round of evolution.
    max_rounds : int
        Each round adds up to four terms.
    max_evaluations : int, optional
        For all rounds and folds together.
    max_time : float, optional
        Seconds for the whole fit. A tight limit also means fewer folds, and then fewer rows.
    plugins : list, optional
        Each replaces the default that owns the same role, or is added.
    categorical, missing_values, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    classes_, formula_, n_terms_, n_nodes_, front_, threshold_, used_columns_, n_evaluations_,
    logbook_, stop_reason_
    """

    sensitivity: float | None = None
    max_terms: int | None = None
    validation_fraction: float = 0.2
    functions: Sequence[Any] | None = None
    max_depth: int = 6
    max_length: int = 11
    population_size: int = 400
    max_generations: int = 8
    max_rounds: int = 6

    def evolve_model(self, dataset: Dataset, context: FitContext) -> AdditiveModel:
        self._check_settings()
        if (sizes := np.abs([dataset.X.min(axis=0), dataset.X.max(axis=0)])).max() > MAX_MAGNITUDE:
            name = self.schema_.feature_names[sizes.max(axis=0).argmax()]
            raise EvomedError(
                f"column {name!r} has numbers beyond {MAX_MAGNITUDE:g}; change its unit"
            )
        order, weights = self._order(dataset), dataset.weights / dataset.weights.max()
        # The weights add up to the rows that they are worth, so their scale cannot feign evidence.
        dataset = replace(dataset, weights=weights * weights.sum() / (weights**2).sum())
        if order:
            dataset = replace(dataset, y=(dataset.y == order[1]).astype(int))
        grammar = find_functions(self.functions), self.max_depth, self.max_length
        rounds = Rounds(context, self.plugins or (), self.max_rounds, self.max_generations)
        # The matrices are small, and their rounding must not depend on the number of cores.
        with threadpool_limits(1, "blas"):
            begun = start(dataset, self.validation_fraction, grammar, context)
            reserve = min(begun.seconds_to_choose, context.budget.seconds_left / 2)
            replace(rounds, reserve=reserve).grow(begun.models)
            try:
                return self._choose(begun, order, context)
            except KeyboardInterrupt:
                # The terms are found, and only a second Ctrl-C should throw them away.
                context.budget.stop_reasons.append(StopReason.INTERRUPTED)
                return self._choose(begun, order, context)

    def _choose(self, begun: Start, order: tuple[int, ...], context: FitContext) -> AdditiveModel:
        final, *folds = begun.models.values()
        tried = CVResults(final, folds, begun.held)
        for setting in tried.run(count_jobs(self.n_jobs)):
            if setting != NOTHING and context.budget.is_out_of_time(begun.seconds):
                if self.max_terms is not None:
                    tried.try_length(self.max_terms)
                break
        trials, unseen = tried.by_setting(), tried.unseen
        best = choose(trials, self.max_terms)
        if best.n_terms and not is_significant(best, unseen, final, context.rng("evidence")):
            best = trials[NOTHING]
        front = front_of(trials, best)
        candidates = tuple(finish(each, final, unseen, order, self.sensitivity) for each in front)
        return structs.replace(candidates[front.index(best)], front=candidates)

    def _check_settings(self) -> None:
        check_number("max_rounds", self.max_rounds, 1, whole=True)
        check_number("max_generations", self.max_generations, 0, whole=True)
        if self.validation_fraction != 0:
            check_number("validation_fraction, unless 0,", self.validation_fraction, 0.02, 0.5)
        if self.max_terms is not None:
            check_number("max_terms", self.max_terms, 1, whole=True)
        if self.sensitivity is None:
            return
        check_number("sensitivity", self.sensitivity, 0.01, 1)
        if len(self.classes_) > 2:
            raise EvomedError(
                f"sensitivity sets a threshold between two classes, not {len(self.classes_)}"
            )
        required_positive(self.classes_, self.pos_label, "sensitivity")
        if not self.validation_fraction:
            raise EvomedError("sensitivity needs held-out rows, so a validation_fraction above 0")

    def _order(self, dataset: Dataset) -> tuple[int, ...]:
        """The negative and the positive class; empty for more classes."""
        if dataset.n_classes > 2:
            return ()
        positive = self.positive_class_
        if positive is None:
            first, second = np.bincount(dataset.y, dataset.weights)
            positive = int(second <= first)
        return 1 - positive, positive

    def _compile(self) -> None:
        X = np.arange(40.0).reshape(20, 2) % 7
        dataset = Dataset(X, (X[:, 0] > 2).astype(int), np.ones(20), np.arange(20), Classes.of(2))
        context = FitContext(40)
        Rounds(context, (), 1, 1).grow(
            {"": WorkingModel.linear(dataset, find_functions(None), 6, 11)}
        )
