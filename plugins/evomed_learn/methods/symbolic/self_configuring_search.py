"""Evolving a formula model by self-configuring GP, for prepared rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evomed import Array, check_number
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.symbolic.classes import calibrate, class_targets, natural_order
from evomed_learn.methods.symbolic.search import Scaling, evolve_formulas, simplified
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import hold_out
from evomed_learn.models.formula import FormulaModel
from evomed_plugins import (
    ConstantTuning,
    ScaledSquaredError,
    SelfConfiguring,
    TreeMutation,
    Trees,
    primitive_set,
)
from evomed_plugins.expressions import ARITHMETIC, HYBRID

MAX_DEPTH, MAX_LENGTH = 10, 35
# The nodes of a × tree + b that are not the tree's.
LINE_NODES = 4
CONSTANTS = (-5.0, 5.0)
# Class targets are 0 and 1. A score beyond these bounds counts as the bound.
SCORE_BOUNDS = (-0.5, 1.5)


def is_strict(functions: Sequence[Any] | None) -> bool:
    """Whoever asks for the whole hybrid set gets its protected functions as they are."""
    return not (isinstance(functions, Collection) and all(name in functions for name in HYBRID))


@dataclass(frozen=True)
class SelfConfiguringSearch:
    """The paper's search. `tuned` adds least-squares constants, and keeps formulas from needing
    the functions' protection.
    """

    functions: Sequence[Any] | None = None
    max_depth: int = MAX_DEPTH
    max_length: int = MAX_LENGTH
    validation_fraction: float = 0.2
    plugins: Sequence[object] = ()
    tuned: bool = False

    def recipe(self, n_inputs: int) -> list[object]:
        check_number("max_length", self.max_length, LINE_NODES + 1, whole=True)
        # Waves hardly help to tell classes apart, and make a formula hard to read.
        functions = ARITHMETIC if self.functions is None else self.functions
        primitives = primitive_set(n_inputs, functions, constants=CONSTANTS)
        fitness: object = ScaledSquaredError()
        if self.tuned:
            fitness = ConstantTuning(fitness, method="lm", strict=is_strict(functions))
        paper = SelfConfiguring.for_trees(merit="records")
        # The paper's mutations can only draw a number anew.
        shaking = TreeMutation(1.0, ("shake_one", "shake_all"))
        return [
            Trees(primitives, self.max_depth, self.max_length - LINE_NODES),
            *replace(paper, mutations=(*paper.mutations, shaking)).parts,
            fitness,
        ]

    def evolve(
        self,
        dataset: Dataset,
        context: FitContext,
        *,
        name: str = "",
        share: float = 1.0,
        held: Array | None = None,
        positive: int | None = None,
        **settings: Any,
    ) -> FormulaModel:
        """A calibrated classifier, or a regression model for a continuous outcome.

        Parameters
        ----------
        name : str
            Starts the names of the stages, so that several models can share a search.
        share : float
            The share of the search's remaining budget, for all the model's formulas together.
        held : mask, optional
            The rows that choose and calibrate the formulas, in place of a random share.
        positive : int, optional
            Of two classes, the number of the one that high scores stand for; by default 1.
        **settings
            For each stage's `evomed.evolve`.
        """
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        prefix = f"{name} " * bool(name)
        if held is None:
            held = hold_out(dataset, self.validation_fraction, context.rng(f"{prefix}validation"))
        targets = {"formula": dataset.y}
        if dataset.n_classes:
            targets = class_targets(dataset, natural_order(dataset.n_classes, positive), 1.0)
        stages = {prefix + stage: y for stage, y in targets.items()}
        recipe = self.recipe(dataset.X.shape[1])
        tidy = partial(simplified, max_length=self.max_length)
        given = recipe, self.plugins, dataset, held, Scaling.gentle(dataset.X), tidy
        model = FormulaModel(evolve_formulas(context, stages, *given, share, **settings))
        if not dataset.n_classes:
            return model
        calibration = calibrate(model, dataset, held, SCORE_BOUNDS)
        return FormulaModel(model.formulas, calibration)
