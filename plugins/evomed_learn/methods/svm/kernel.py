"""An SVM whose kernel is evolved in two stages (Kim and Choi, 2012)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import gp

import evomed
import evomed_plugins as parts
from evomed import Array, EvomedError, check_number
from evomed.roles import roles_of
from evomed_learn.methods.context import FitContext, for_classes
from evomed_learn.methods.recipes import owner_of
from evomed_learn.methods.svm.base import EvolvedSVM
from evomed_learn.methods.svm.finalists import finalists
from evomed_learn.methods.svm.rows import SVMRows
from evomed_learn.methods.svm.training import Finalist
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.svm import SVMModel
from evomed_learn.notices import listing, notify
from evomed_plugins import DistinctSurvival, MercerTest, RecallWeightedSVM, kernel_primitives
from evomed_plugins.fitness.svm import class_weights
from evomed_plugins.representations.kernels import LINEAR, PRIMITIVES, kernel_tree, rbf

# The default budget holds up to this many features, and shrinks with more.
EVALUATIONS, MIN_EVALUATIONS, USUAL_FEATURES = 6000, 2000, 50
MAX_FEATURES, MAX_FEATURES_TO_WHITEN = 1000, 200
# A first-stage evaluation takes about a fiftieth of the time of an SVM's.
FIRST_STAGE_SHARE = 0.6
CROSSOVER_RATE, FIRST_MUTATION_RATE, SECOND_MUTATION_RATE = 0.8, 0.4, 0.1
ISLANDS = 4
# Times 1 ÷ features.
STARTING_GAMMAS = (0.25, 1.0, 0.0625)
# The user's plugins in these roles serve both stages, and all others the second.
BREEDING_ROLES = {"populate", "select", "cross", "mutate", "map"}


@dataclass(kw_only=True, eq=False, repr=False)
class KernelClassifier(EvolvedSVM):
    """An SVM with an evolved kernel, which is positive semidefinite on the training rows.

    GP-1 breeds kernels that Mercer's test does not reject. They start GP-2, which judges them
    by a cross-validated SVM, and gathers the valid ones by absorbing evolution.

    Parameters
    ----------
    population_size : int
        For GP-1, and for GP-2's islands together.
    functions : list of names, optional
        By default all of `kernel_primitives`; "mhdist" only up to 200 features.
    max_depth, max_length : int
        The most levels and nodes of a kernel.
    max_work : float or None
        The most work, in additions, that a kernel may spend on each pair of rows in vectors
        that depend on both, such as sin(x − y). Distances and dot products do not count.
    standard_kernels : bool
        Whether linear and RBF kernels are among the first; False starts as the paper does.
    alpha, beta, complexity : float
        The weights of precision, of recall and of the SVM's size. See `RecallWeightedSVM`.
    pos_label : label, optional
        The class whose recall counts. If it is neither stated nor evident, all count equally.
    C : float
    class_weight : "balanced", dict or None
    calibrated_threshold : bool
        Whether two classes are parted where their probabilities times their class weights are
        equal. False keeps the SVM's own boundary, which misses more of a rare class.
    max_evaluations : int, optional
        GP-1 gets 60%. By default 6,000, and fewer above 50 features.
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
    kernel_, n_support_, classes_, used_columns_, n_evaluations_, logbook_, stop_reason_
    """

    functions: Sequence[str] | None = None
    max_depth: int = 8
    max_length: int = 25
    max_work: float | None = 200
    standard_kernels: bool = True
    alpha: float = 0.2
    beta: float = 0.8
    complexity: float = 0.0
    C: float = 1.0
    class_weight: Any = "balanced"
    calibrated_threshold: bool = True

    def _check_size(self, rows: int, features: int) -> None:
        super()._check_size(rows, features)
        if features > MAX_FEATURES:
            raise EvomedError(
                f"the table has {features:,} features; kernels are evolved for at most "
                f"{MAX_FEATURES:,}. GeneticSVC takes more"
            )

    def evolve_model(self, dataset: Dataset, context: FitContext) -> SVMModel:
        model = super().evolve_model(dataset, context)
        if not self.calibrated_threshold or dataset.n_classes > 2:
            return model
        weights = class_weights(self.class_weight, self.classes_)
        first, second = 1 / np.bincount(dataset.y, dataset.weights) if weights is None else weights
        return model.cut_at(float(np.log(first / second)))

    def _breeding(self, features: int, mutation_rate: float) -> list[object]:
        functions = self.functions
        if functions is None and features > MAX_FEATURES_TO_WHITEN:
            functions = [name for name in PRIMITIVES if name != "mhdist"]
        return [
            parts.Trees(kernel_primitives(functions), self.max_depth, self.max_length),
            parts.Tournament(3),
            parts.TypedCrossover(rate=CROSSOVER_RATE),
            parts.TreeMutation(mutation_rate),
        ]

    def _evolve(
        self, sample: SVMRows, n_rows: int, context: FitContext, reserve: float
    ) -> Iterable[Finalist]:
        check_number("population_size", self.population_size, 2, whole=True)
        names = "alpha", "beta", "complexity", "C", "class_weight", "max_iter", "max_work"
        fitness = RecallWeightedSVM(**{name: getattr(self, name) for name in names})
        if self.positive_class_ is None and len(self.classes_) == 2:
            notify(
                f"neither of {listing(self.classes_)} is evidently positive, so the recall of both "
                "counts equally; name one with pos_label (--positive)"
            )
        starts = self._first_stage(sample.standardised, context, reserve)
        islands = min(ISLANDS, self.population_size // 2)
        defaults = [
            *self._breeding(len(sample.means), SECOND_MUTATION_RATE),
            parts.ElitistReplacement(),
            parts.AbsorbingEvolution(islands=islands, capacity=self.population_size // islands),
            parts.Cached(fitness),
        ]
        recipe = self._recipe_for(sample, defaults, starts)
        result = context.evolve("GP-2", recipe, reserve=reserve, may_fail=True)
        return finalists(result, sample, self.C, n_rows, context)

    def _first_stage(self, X: Array, context: FitContext, reserve: float) -> list[gp.PrimitiveTree]:
        """The trees that GP-2 starts from, the standard ones first."""
        defaults = [*self._breeding(X.shape[1], FIRST_MUTATION_RATE), DistinctSurvival()]
        shared = [each for each in self.plugins or () if set(roles_of(each)) & BREEDING_ROLES]
        recipe = evomed.override([*defaults, MercerTest(X, False, self.max_work)], shared)
        trees = owner_of("populate", recipe)
        standard = []
        kernels = [LINEAR, *(rbf(gamma / X.shape[1]) for gamma in STARTING_GAMMAS)]
        for kernel in kernels if self.standard_kernels else ():
            tree = kernel_tree(trees.primitives, kernel)
            if tree and len(tree) <= trees.max_length and tree.height < trees.max_depth:
                standard.append(tree)
        standard = standard[: self.population_size]
        recipe.append(parts.StartFrom(standard))
        # Of the time, GP-1 gets half its share, since GP-2's evaluations are so much dearer.
        kept = (context.budget.seconds_left + reserve) / 2
        result = context.evolve("GP-1", recipe, FIRST_STAGE_SHARE, reserve=kept, may_fail=True)
        return [*standard, *map(trees.decode, result.population.best(self.population_size).genes)]

    def _default_evaluations(self, dataset: Dataset) -> int:
        by_width = EVALUATIONS * USUAL_FEATURES // dataset.X.shape[1]
        return for_classes(min(max(by_width, MIN_EVALUATIONS), EVALUATIONS), dataset)

    def _compile(self) -> None:
        test = MercerTest(np.eye(3), whole=False)
        recipe = [*self._breeding(1, 1.0), DistinctSurvival(), test]
        evomed.evolve(recipe, population_size=4, max_evaluations=8, seed=0)
        super()._compile()
