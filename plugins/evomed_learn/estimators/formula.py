"""A short, calibrated risk formula: the default method."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from evomed import EvomedError
from evomed.algorithm import count_jobs
from evomed.errors import check_number
from evomed_learn.estimators.base import EvolvedClassifier
from evomed_learn.estimators.formula_mixin import FormulaMixin
from evomed_learn.estimators.search import Search
from evomed_learn.export.text import score_names
from evomed_learn.risk import shapes, text
from evomed_learn.risk.choosing import choose, front_of
from evomed_learn.risk.evidence import is_evidence
from evomed_learn.risk.finishing import finish
from evomed_learn.risk.grammar import find_functions
from evomed_learn.risk.growing import Growth
from evomed_learn.risk.model import RiskModel
from evomed_learn.risk.paths import NOTHING
from evomed_learn.risk.rounds import Rounds
from evomed_learn.risk.start import Start, start
from evomed_learn.risk.sums import take_apart, values_of
from evomed_learn.risk.trials import Trials
from evomed_learn.tables.labels import required_positive
from evomed_learn.tables.training import Training
from evomed_plugins.losses import logistic

# Squares of larger numbers would overflow.
LARGEST = 1e100


class FormulaClassifier(FormulaMixin, EvolvedClassifier):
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
        length is chosen by Akaike's criterion, and there are no out-of-fold figures.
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
    categorical : list of columns, optional
        Columns whose numbers are codes.
    missing_values : dict, optional
        By column, a value or a list of values that stand for a blank.
    plugins : list, optional
        Each replaces the default that owns the same role, or is added.
    checkpoint : path, optional
        A journal from which the same fit resumes.
    random_state, n_jobs, verbose
        As in scikit-learn. The model does not depend on `n_jobs`.

    Attributes
    ----------
    classes_, formula_, n_terms_, n_nodes_, front_, threshold_, used_columns_, n_evaluations_,
    logbook_, stop_reason_
    """

    model_: RiskModel

    def __init__(
        self,
        *,
        sensitivity: float | None = None,
        pos_label: Any = None,
        max_terms: int | None = None,
        validation_fraction: float = 0.2,
        functions: Sequence[Any] | None = None,
        max_depth: int = 6,
        max_length: int = 11,
        population_size: int = 400,
        max_generations: int = 8,
        max_rounds: int = 6,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        categorical: Any = None,
        missing_values: Any = None,
        plugins: Sequence[object] | None = None,
        checkpoint: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.sensitivity = sensitivity
        self.pos_label = pos_label
        self.max_terms = max_terms
        self.validation_fraction = validation_fraction
        self.functions = functions
        self.max_depth = max_depth
        self.max_length = max_length
        self.population_size = population_size
        self.max_generations = max_generations
        self.max_rounds = max_rounds
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.categorical = categorical
        self.missing_values = missing_values
        self.plugins = plugins
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def formula_(self) -> str:
        """The log-odds in the user's names and units, one term a line; or a sum for each class."""
        _, preparation, classes = self._parts()
        if self.model_.order:
            return text.sum_text(self.model_.expressions[0], preparation.feature_names)
        return text.equations(self.model_, preparation, classes)

    @property
    def n_terms_(self) -> int:
        """The number of terms, over all classes and without intercepts."""
        check_is_fitted(self)
        return self.model_.chosen.n_terms

    @property
    def threshold_(self) -> float | None:
        """The probability from which the positive class is predicted; None for more classes."""
        check_is_fitted(self)
        return float(logistic(self.model_.thresholds[0])) if self.model_.order else None

    @property
    def front_(self) -> pd.DataFrame:
        """The models that no shorter one beats, by `n_terms`, with their out-of-fold figures."""
        check_is_fitted(self)
        rows = []
        for each in self.model_.front:
            row: dict[str, Any] = {"n_terms": each.n_terms}
            if found := each.validation:
                row["validation_loss"] = found.loss
                for positive in self.model_.order[1:]:
                    row["threshold"] = float(logistic(each.thresholds[0]))
                    row["sensitivity"] = found.sensitivity[positive]
                    row["specificity"] = found.specificity[positive]
            rows.append(row | {"chosen": each.n_terms == self.n_terms_})
        return pd.DataFrame(rows)

    def pick(self, n_terms: int) -> Self:
        """A copy of this estimator that predicts with the front's model of so many terms."""
        check_is_fitted(self)
        by_size = {each.n_terms: each for each in self.model_.front}
        if n_terms not in by_size:
            sizes = ", ".join(map(str, by_size))
            raise EvomedError(f"the front has no model of {n_terms!r} terms; choose from {sizes}")
        picked = copy.copy(self)
        picked.model_ = RiskModel.of(by_size[n_terms], self.model_.front, self.model_.order)
        return picked

    def contributions(self, X: Any, *, relative: bool = False) -> pd.DataFrame:
        """What the intercept and each term add to each row's score, a column each.

        With `relative`, a term counts from its value for a patient who has every column's
        median or commonest category, and that patient's score takes the intercept's place.
        For three or more classes, the columns have the class as their first level.
        """
        features, preparation = self._features(X), self.preparation_
        typical = np.array([[feature.typical for feature in preparation.features]])
        tables = []
        for total in self.model_.expressions:
            intercept, summands = take_apart(total)
            signs = [1, *(sign for sign, _ in summands)]
            parts = [intercept, *(term for _, term in summands)]
            values = values_of(parts, features) * signs
            if relative:
                levels = values_of(parts, typical)[0] * signs
                values -= levels
                values[:, 0] = levels.sum()
            names = [text.term_text(*each, preparation.feature_names) for each in summands]
            columns = ["typical patient" if relative else "intercept", *names]
            index = X.index if isinstance(X, pd.DataFrame) else None
            tables.append(pd.DataFrame(values + 0.0, index, columns))
        return tables[0] if self.model_.order else pd.concat(tables, axis=1, keys=self.classes_)

    def plot_terms(self) -> Any:
        """A matplotlib figure with each term's shape over its columns' training ranges."""
        model, preparation, classes = self._parts()
        totals = zip(score_names(model, classes), model.expressions, strict=True)
        return shapes.plot_terms(dict(totals), preparation.features)

    def describe(self) -> str:
        """The whole model: formula, threshold, out-of-fold figures and what stands for a blank."""
        _, preparation, classes = self._parts()
        return text.describe(self.model_, preparation, classes, self.positive_class_ is not None)

    def _search(self, training: Training, search: Search) -> RiskModel:
        self._check_settings()
        if (sizes := np.abs([training.X.min(axis=0), training.X.max(axis=0)])).max() > LARGEST:
            name = self.preparation_.feature_names[sizes.max(axis=0).argmax()]
            raise EvomedError(f"column {name!r} has numbers beyond {LARGEST:g}; change its unit")
        order, weights = self._order(training), training.weights / training.weights.max()
        # The weights add up to the rows that they are worth, so their scale cannot feign evidence.
        training = replace(training, weights=weights * weights.sum() / (weights**2).sum())
        if order:
            training = replace(training, y=(training.y == order[1]).astype(int))
        grammar = find_functions(self.functions), self.max_depth, self.max_length
        rounds = Rounds(search, self.plugins or (), self.max_rounds, self.max_generations)
        # The matrices are small, and their rounding must not depend on the number of cores.
        with threadpool_limits(1, "blas"):
            begun = start(training, self.validation_fraction, grammar, search)
            reserve = min(begun.seconds_to_choose, search.seconds_left / 2)
            replace(rounds, reserve=reserve).grow(begun.models)
            try:
                return self._choose(begun, order, search)
            except KeyboardInterrupt:
                # The terms are found, and only a second Ctrl-C should throw them away.
                search.stop_reasons.append("interrupted")
                return self._choose(begun, order, search)

    def _choose(self, begun: Start, order: tuple[int, ...], search: Search) -> RiskModel:
        final, *folds = begun.models.values()
        tried = Trials(final, folds, begun.held)
        for setting in tried.run(count_jobs(self.n_jobs)):
            if setting != NOTHING and search.seconds_left < begun.seconds:
                search.stop_reasons.append("time")
                if self.max_terms is not None:
                    tried.try_length(self.max_terms)
                break
        trials, unseen = tried.by_setting(), tried.unseen
        best = choose(trials, self.max_terms)
        if best.n_terms and not is_evidence(best, unseen, final, search.rng("evidence")):
            best = trials[NOTHING]
        front = front_of(trials, best)
        candidates = tuple(finish(each, final, unseen, order, self.sensitivity) for each in front)
        return RiskModel.of(candidates[front.index(best)], candidates, order)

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

    def _order(self, training: Training) -> tuple[int, ...]:
        """The negative and the positive class; empty for more classes."""
        if training.n_classes > 2:
            return ()
        positive = self.positive_class_
        if positive is None:
            first, second = np.bincount(training.y, training.weights)
            positive = int(second <= first)
        return 1 - positive, positive

    def _default_evaluations(self, training: Training) -> None:
        """Rounds and generations bound the work, and a round sees a sample of many rows."""

    def _compile(self) -> None:
        X = np.arange(40.0).reshape(20, 2) % 7
        training = Training(X, (X[:, 0] > 2).astype(int), np.ones(20), np.arange(20), 2)
        search = Search(40, None, None, 0, None, False, None, None)
        Rounds(search, (), 1, 1).grow({"": Growth.linear(training, find_functions(None), 6, 11)})
