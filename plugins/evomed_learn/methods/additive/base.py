"""The search that every additive formula shares, whatever its outcome."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from evomed import EvomedError, check_number
from evomed.roles import expand, roles_of
from evomed_learn.methods.additive.constraints import Constraints
from evomed_learn.methods.additive.description import FittedAdditive
from evomed_learn.methods.additive.folds import Searches
from evomed_learn.methods.additive.front import Entry, front_of, pooled
from evomed_learn.methods.additive.grammar import Grammar
from evomed_learn.methods.additive.permutation_test import is_significant
from evomed_learn.methods.additive.rounding import Writer
from evomed_learn.methods.additive.search import Rounds
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.methods.base import EvolvedEstimator
from evomed_learn.methods.context import FitContext, for_classes
from evomed_learn.model_selection.budget import StopReason
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import AdditiveModel, Sum
from evomed_learn.notices import notify, without_notices
from evomed_learn.outcomes.classes import Classes

# Squares of larger numbers would overflow.
MAX_MAGNITUDE = 1e100
# The time for a model's front, in the times that its start takes.
COST_OF_FRONT = 3
# A column with this share of missing values is named under the formula.
OFTEN = 0.1


@dataclass(kw_only=True, eq=False, repr=False)
class AdditiveEstimator(FittedAdditive, EvolvedEstimator):
    """See `FormulaClassifier` for the settings."""

    reads_columns: ClassVar[bool] = True

    force: Any = None
    monotonic_cst: Any = None
    reference: Any = None
    interactions: bool = True
    max_terms: int | None = None
    validation_fraction: float = 0.2
    functions: Sequence[Any] | None = None
    max_depth: int = 6
    max_length: int = 11
    population_size: int = 400
    max_generations: int = 8
    max_rounds: int = 6

    def search(self, dataset: Dataset, context: FitContext, unit: float = 1.0) -> AdditiveModel:
        """The chosen model with its front. A score of 1 in the search is written as `unit`."""
        constraints = self._constraints(dataset)
        # The matrices are small, and their rounding must not depend on the number of cores.
        with threadpool_limits(1, "blas"):
            models, held = self._run(dataset, constraints, context)
            entries = front_of([each.shrunk() for each in models], held)
            if not is_significant([each.model for each in entries], context.rng("evidence")):
                del entries[:-1]
        writer, unseen = Writer(self.schema_, unit), pooled(held) if held else None
        missing = often_missing(constraints, dataset)
        front: list[AdditiveModel] = []
        for entry in entries:
            # A model that is too long must leave no features behind.
            tried = replace(writer, features=dict(writer.features))
            sums = tried.sums(entry.model)
            if self.max_terms and sum(len(each.terms) for each in sums) > self.max_terms:
                continue
            with without_notices() if front else nullcontext():
                writer, model = tried, self._finish(sums, entry, unseen)
            if not front or model.n_terms < front[-1].n_terms:
                used = self.schema_.with_features(writer.features).names_of(model.inputs)
                shares = {name: share for name, share in missing.items() if name in used}
                front.append(structs.replace(model, often_missing=shares))
        if not front:
            raise EvomedError(
                f"the forced columns need more terms than max_terms, {self.max_terms}"
            )
        note_contradictions(entries[0].model)
        self.schema_ = self.schema_.with_features(writer.features)
        return structs.replace(front[0], front=tuple(reversed(front)))

    @abstractmethod
    def _finish(self, sums: tuple[Sum, ...], entry: Entry, unseen: Dataset | None) -> AdditiveModel:
        """The model of these sums, with what its outcome adds. `unseen` are the held rows."""

    def _run(
        self, dataset: Dataset, constraints: Constraints, context: FitContext
    ) -> tuple[list[WorkingModel], list[Dataset]]:
        grammar = Grammar.of(self.functions, self.max_depth, self.max_length)
        plugins, budget = self.plugins or (), context.budget
        wrappers = [p for p in expand(plugins) if hasattr(p, "evomed_evaluate") and not roles_of(p)]
        max_rounds = for_classes(self.max_rounds, dataset)
        rounds = Rounds(context, plugins, max_rounds, self.max_generations)
        fraction = self.validation_fraction
        searches = Searches(dataset, fraction, constraints, grammar, context, wrappers)
        for_fronts = COST_OF_FRONT * searches.seconds * len(searches.selections)
        reserve = min(for_fronts, budget.seconds_left / 2)
        try:
            for selection in searches.selections.values():
                selection.sweep(reserve)
            # A checkpoint could not resume rounds that built on sweeps which were cut short.
            if self.interactions and constraints.names[1:] and not budget.is_out_of_time(reserve):
                rounds.grow(searches.selections, reserve)
        except KeyboardInterrupt:
            budget.stop_reasons.append(StopReason.INTERRUPTED)
        return [each.model for each in searches.selections.values()], searches.held

    def _constraints(self, dataset: Dataset) -> Constraints:
        """Checks the settings too."""
        check_number("max_rounds", self.max_rounds, 1, whole=True)
        check_number("max_generations", self.max_generations, 0, whole=True)
        if self.max_terms is not None:
            check_number("max_terms", self.max_terms, 1, whole=True)
        if not isinstance(self.interactions, bool | np.bool_):
            raise EvomedError(f"interactions must be True or False, not {self.interactions!r}")
        return constraints_of(self, dataset)

    def _compile(self) -> None:
        X = np.arange(40.0).reshape(20, 2) % 7
        dataset = Dataset(X, (X[:, 0] > 2).astype(int), np.ones(20), np.arange(20), Classes.of(2))
        small = type(self)(validation_fraction=0, max_rounds=1, max_generations=1)
        small._run(dataset, Constraints(["a", "b"], [0, 0]), FitContext(40))


def constraints_of(estimator: Any, dataset: Dataset) -> Constraints:
    """Checks its inner folds and the table too."""
    schema = estimator.schema_
    if (fraction := estimator.validation_fraction) != 0:
        check_number("validation_fraction, unless 0,", fraction, 0.02, 0.5)
    for column, values in zip(schema.columns, dataset.X.T, strict=True):
        if (np.abs(values) > MAX_MAGNITUDE).any():
            raise EvomedError(
                f"column {column.name!r} has numbers beyond {MAX_MAGNITUDE:g}; change its unit"
            )
    found = Constraints.of(schema, estimator.force, estimator.monotonic_cst, estimator.reference)
    if found.monotonic and dataset.outcome.n_scores > 1:
        raise EvomedError(
            f"monotonic_cst needs two classes, or ordered ones, not {dataset.n_classes}"
        )
    return found


def often_missing(constraints: Constraints, dataset: Dataset) -> dict[str, float]:
    return {
        name: round(share, 2)
        for name, values in zip(constraints.names, dataset.X.T, strict=True)
        if (share := float(np.average(np.isnan(values), weights=dataset.weights))) >= OFTEN
    }


def note_contradictions(model: WorkingModel) -> None:
    variables = model.space.variables
    for member in (each for each in model.members if each.held):
        name = variables.constraints.names[variables.columns[member.term.variables[0]]]
        notify(f"the data go against the direction set for {name!r}, so its forced term is tiny")
