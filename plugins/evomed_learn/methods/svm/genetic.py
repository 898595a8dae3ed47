"""An SVM whose C, γ and features a genetic algorithm chooses (Kharrat et al., 2011)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed_plugins as parts
from evomed import Array, check_number
from evomed_learn.methods.context import FULL_BUDGET_CLASSES, FitContext, for_classes
from evomed_learn.methods.svm.base import EvolvedSVM
from evomed_learn.methods.svm.description import FittedGeneticSVC
from evomed_learn.methods.svm.rows import SVMRows
from evomed_learn.methods.svm.training import Finalist
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.svm import Kernel
from evomed_learn.notices import notify
from evomed_plugins import RBFCoding, RBFCrossValidation
from evomed_plugins.representations.kernels import rbf

# Generations without a gain that end a search for two parameters, and one for features too.
PATIENCE, PATIENCE_FOR_FEATURES = 3, 10
MAX_MUTABLE_GENES = 20
DEFAULT_SEARCH_ROWS = 2000
# The default budget of a search for two parameters on more rows, in generations × rows².
UNLIMITED_ROWS, WORK = 1000, 40_000_000
# A larger population gets fewer generations, or its fit would take hours.
MAX_BUDGETED_POPULATION = 100


@dataclass(kw_only=True, eq=False, repr=False)
class GeneticSVC(FittedGeneticSVC, EvolvedSVM):
    """An SVM with the RBF kernel, on standardised features, tuned by cross-validation.

    Parameters
    ----------
    population_size : int
    coding : "real" or "binary"
        Real genes with arithmetic crossover, or Gray codes with two-point crossover.
    C_range, gamma_range : (low, high)
        Both are searched on a log scale.
    select_features : bool
        Whether the search also chooses a subset of the features.
    feature_penalty : float
        What using all features then costs, in units of the score.
    scoring : str or callable
        A scorer of scikit-learn, which the search maximises.
    pos_label : label, optional
        The class that a score such as "recall" or "f1" is about.
    class_weight : "balanced", dict or None
        The paper has None and `scoring="accuracy"`, which reward ignoring a rare class.
    crossover_rate, mutation_rate : float
        The chance that a child is crossed, and that one of its genes mutates. Among more than
        twenty genes, mutations are thinned to as many as twenty would have.
    max_generations : int
    patience : int, optional
        Stop after so many generations without a gain; by default 3, or 10 if features are chosen.
    max_evaluations : int, optional
        By default there is no limit up to 1,000 rows and 8 classes, or if features are chosen.
        Else it falls from 40 populations to 10 at 2,000 rows; one counts as 100 at most.
    cv : int
        The folds of the search. They keep each patient whole.
    search_rows : int
        Of a longer table, the search sees a subsample of about this many rows.
    max_iter : int, optional
        The cap on the iterations of a candidate's solver. See `SVMFitness`.
    keep_support_vectors : bool
        Whether the model is the SVM itself, which holds patients' rows. By default its decision
        function is expanded on centres that each average five patients or more.
    max_time, categorical, missing_values, plugins, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    C_, gamma_, selected_features_, search_score_, n_support_
    classes_, used_columns_, n_evaluations_, logbook_, stop_reason_
    """

    population_size: int = 30
    coding: str = "real"
    C_range: Sequence[float] = RBFCoding.C_range
    gamma_range: Sequence[float] = RBFCoding.gamma_range
    select_features: bool = False
    feature_penalty: float = 0.01
    scoring: Any = "balanced_accuracy"
    class_weight: Any = "balanced"
    crossover_rate: float = 0.9
    mutation_rate: float = 0.1
    max_generations: int = 50
    patience: int | None = None
    search_rows: int = DEFAULT_SEARCH_ROWS

    def _breeding(self, coding: RBFCoding) -> list[object]:
        check_number("mutation_rate", self.mutation_rate, 0, 1)
        length = coding.representation.length or 1
        gene_rate = self.mutation_rate * min(1, MAX_MUTABLE_GENES / length)
        operators: list[object] = [
            parts.PointCrossover(self.crossover_rate),
            parts.BitFlip(gene_rate=gene_rate),
        ]
        if self.coding == "real":
            # A gene for a feature must pass 0.5 to change anything.
            scale = 0.3 if self.select_features else 0.1
            operators = [
                parts.ArithmeticCrossover(self.crossover_rate, extension=0.25),
                parts.GaussianMutation(gene_rate=gene_rate, scale=scale),
            ]
        patience = self.patience
        if patience is None:
            patience = PATIENCE_FOR_FEATURES if self.select_features else PATIENCE
        check_number("patience", patience, 1, whole=True)
        survival = parts.ElitistReplacement(), parts.Stagnation(patience)
        return [coding, parts.Tournament(3), *operators, *survival]

    def _evolve(
        self, sample: SVMRows, n_rows: int, context: FitContext, reserve: float
    ) -> Iterable[Finalist]:
        count = len(sample.means)
        coding = RBFCoding(count, self.coding, self.select_features, self.C_range, self.gamma_range)
        fitness = RBFCrossValidation(
            coding=coding,
            scoring=_balanced_accuracy if self.scoring == "balanced_accuracy" else self.scoring,
            feature_penalty=self.feature_penalty,
            class_weight=self.class_weight,
            max_iter=self.max_iter,
        )
        defaults = [*self._breeding(coding), parts.Cached(fitness)]
        # scikit-learn's default is among the first candidates, so the search never ends below it.
        recipe = self._recipe_for(sample, defaults, [coding.encode(1.0, 1 / count)])
        result = context.evolve(
            "settings", recipe, reserve=reserve, may_fail=True, max_generations=self.max_generations
        )
        if not np.isfinite(result.winner.cost[0, 0]):
            notify("no candidate had a score: the solver reached max_iter, or the scorer gave none")
        best = coding.decode(result.winner.genes[0])

        def kernel_on(rows: SVMRows) -> tuple[Kernel, Array]:
            kernel = rows.kernel(rbf(best.gamma), best.features)
            return kernel, kernel.values(rows.standardised[:, best.features])

        return [Finalist(best.C, kernel_on)]

    def _default_evaluations(self, dataset: Dataset) -> int | None:
        rows = min(len(dataset.y), DEFAULT_SEARCH_ROWS)
        is_small = rows <= UNLIMITED_ROWS and dataset.n_classes <= FULL_BUDGET_CLASSES
        if self.select_features or is_small:
            return None
        population = min(self.population_size, MAX_BUDGETED_POPULATION)
        return for_classes(population * (WORK // max(rows, UNLIMITED_ROWS) ** 2), dataset)


def _balanced_accuracy(classifier: Any, X: Array, y: Array, sample_weight: Any = None) -> float:
    """scikit-learn's takes as long as a small SVM's training, and warns if a fold lacks a class."""
    classes = np.unique(y, return_inverse=True)[1]
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    right = np.bincount(classes, weights * (classifier.predict(X) == y))
    return float(np.mean(right / np.bincount(classes, weights)))
