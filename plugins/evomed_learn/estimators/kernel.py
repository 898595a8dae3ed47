"""An SVM whose kernel is evolved in two stages (Kim and Choi, 2012)."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from deap import gp
from sklearn.utils.validation import check_is_fitted

import evomed
import evomed_plugins as parts
from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import check_number
from evomed.roles import roles_of
from evomed_learn.estimators.kernel_finalists import finalists
from evomed_learn.estimators.search import Search, for_classes
from evomed_learn.estimators.svm_base import EvolvedSVM
from evomed_learn.estimators.svm_rows import SVMRows
from evomed_learn.estimators.svm_training import Finalist
from evomed_learn.export.svm_text import svm_text
from evomed_learn.notices import listing, notify
from evomed_learn.row_kernel import RowKernel
from evomed_learn.svm_model import SVMModel
from evomed_learn.tables.training import Training
from evomed_plugins.expressions.expression import Expression
from evomed_plugins.fitness.svm.base import class_weights
from evomed_plugins.fitness.svm.gram import gram
from evomed_plugins.fitness.svm.mercer import MercerTest
from evomed_plugins.fitness.svm.recall import RecallWeightedSVM
from evomed_plugins.representations.kernels.expressions import LINEAR, kernel_tree, rbf
from evomed_plugins.representations.kernels.primitives import PRIMITIVES, kernel_primitives
from evomed_plugins.selection.distinct import DistinctSurvival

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
    max_time, categorical, missing_values, plugins, checkpoint, random_state, n_jobs, verbose
        As for `OffspringSelectionClassifier`.

    Attributes
    ----------
    kernel_, n_support_, classes_, used_columns_, n_evaluations_, logbook_, stop_reason_
    """

    def __init__(
        self,
        *,
        population_size: int = 100,
        functions: Sequence[str] | None = None,
        max_depth: int = 8,
        max_length: int = 25,
        max_work: float | None = 200,
        standard_kernels: bool = True,
        alpha: float = 0.2,
        beta: float = 0.8,
        complexity: float = 0.0,
        pos_label: Any = None,
        C: float = 1.0,
        class_weight: Any = "balanced",
        calibrated_threshold: bool = True,
        max_evaluations: int | None = None,
        cv: int = 5,
        search_rows: int = 1000,
        max_iter: int | None = None,
        max_time: float | None = None,
        categorical: Any = None,
        missing_values: Any = None,
        plugins: Sequence[object] | None = None,
        checkpoint: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.population_size = population_size
        self.functions = functions
        self.max_depth = max_depth
        self.max_length = max_length
        self.max_work = max_work
        self.standard_kernels = standard_kernels
        self.alpha = alpha
        self.beta = beta
        self.complexity = complexity
        self.pos_label = pos_label
        self.C = C
        self.class_weight = class_weight
        self.calibrated_threshold = calibrated_threshold
        self.max_evaluations = max_evaluations
        self.cv = cv
        self.search_rows = search_rows
        self.max_iter = max_iter
        self.max_time = max_time
        self.categorical = categorical
        self.missing_values = missing_values
        self.plugins = plugins
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def kernel_(self) -> RowKernel:
        """The kernel: printable, and a function from two raw tables to their Gram matrix."""
        check_is_fitted(self)
        return RowKernel(self.model_.kernel, self.preparation_)

    def describe(self) -> str:
        """The kernel, the features and the size of the SVM."""
        check_is_fitted(self)
        return svm_text(self.model_, self.preparation_, self.classes_.tolist())

    def _check_size(self, rows: int, features: int) -> None:
        super()._check_size(rows, features)
        if features > MAX_FEATURES:
            raise EvomedError(
                f"the table has {features:,} features; kernels are evolved for at most "
                f"{MAX_FEATURES:,}. GeneticSVC takes more"
            )

    def _search(self, training: Training, search: Search) -> SVMModel:
        model = super()._search(training, search)
        if not self.calibrated_threshold or training.n_classes > 2:
            return model
        weights = class_weights(self.class_weight, self.classes_)
        first, second = (
            1 / np.bincount(training.y, training.weights) if weights is None else weights
        )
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
        self, sample: SVMRows, n_rows: int, search: Search, reserve: float
    ) -> Iterable[Finalist]:
        check_number("population_size", self.population_size, 2, whole=True)
        weights = {"alpha": self.alpha, "beta": self.beta, "complexity": self.complexity}
        fitness = RecallWeightedSVM(
            class_weight=self.class_weight,
            max_iter=self.max_iter,
            C=self.C,
            max_work=self.max_work,
            **weights,
        )
        if self.positive_class_ is None and len(self.classes_) == 2:
            notify(
                f"neither of {listing(self.classes_)} is evidently positive, so the recall of both "
                "counts equally; name one with pos_label (--positive)"
            )
        starts = self._first_stage(sample.standardised, search, reserve)
        islands = min(ISLANDS, self.population_size // 2)
        defaults = [
            *self._breeding(len(sample.means), SECOND_MUTATION_RATE),
            parts.ElitistReplacement(),
            parts.AbsorbingEvolution(islands=islands, capacity=self.population_size // islands),
            parts.Cached(fitness),
        ]
        result = search.evolve("GP-2", self._recipe_for(sample, defaults, starts), reserve=reserve)
        return finalists(result, sample, self.C, n_rows, search)

    def _first_stage(self, X: Array, search: Search, reserve: float) -> list[gp.PrimitiveTree]:
        """The trees that GP-2 starts from, the standard ones first."""
        defaults = [*self._breeding(X.shape[1], FIRST_MUTATION_RATE), DistinctSurvival()]
        shared = [each for each in self.plugins or () if _breeds(each)]
        recipe = evomed.override([*defaults, MercerTest(X, False, self.max_work)], shared)
        trees: Any = next(each for each in recipe if "populate" in roles_of(each))
        standard = []
        for kernel in _standard_kernels(X.shape[1]) if self.standard_kernels else ():
            tree = kernel_tree(trees.primitives, kernel)
            if tree and len(tree) <= trees.max_length and tree.height < trees.max_depth:
                standard.append(tree)
        standard = standard[: self.population_size]
        recipe.append(parts.StartFrom(standard))
        # Of the time, GP-1 gets half its share, since GP-2's evaluations are so much dearer.
        kept = (search.seconds_left + reserve) / 2
        result = search.evolve("GP-1", recipe, FIRST_STAGE_SHARE, reserve=kept)
        return [*standard, *map(trees.decode, result.population.best(self.population_size).genes)]

    def _default_evaluations(self, training: Training) -> int:
        by_width = EVALUATIONS * USUAL_FEATURES // training.X.shape[1]
        return for_classes(min(max(by_width, MIN_EVALUATIONS), EVALUATIONS), training)

    def _compile(self) -> None:
        test = MercerTest(np.eye(3), whole=False)
        recipe = [*self._breeding(1, 1.0), DistinctSurvival(), test]
        evomed.evolve(recipe, population_size=4, max_evaluations=8, seed=0)
        gram(LINEAR, np.zeros((200, 1)))


def _breeds(plugin: object) -> bool:
    return bool(set(roles_of(plugin)) & BREEDING_ROLES)


def _standard_kernels(features: int) -> list[Expression]:
    return [LINEAR, *(rbf(gamma / features) for gamma in STARTING_GAMMAS)]
