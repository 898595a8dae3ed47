"""Judging each setting on the rows that the inner folds held out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.paths import USUAL, Setting, models_of, trimmed
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.outcomes.recalibration import RIGID, recalibrate
from evomed_plugins.engine import map_in_threads
from evomed_plugins.expressions import values_of

# Inner folds are noisy, so a setting must beat the usual one by so many standard errors.
CAUTION = 2.5
# The ridge that holds a calibration slope at 1, and the least that it may be.
SLOPE_STIFFNESS, MIN_SLOPE = 6.0, 0.2
# About what a step along a path takes for each cell of a model's design.
SECONDS_PER_CELL = 1e-8


@dataclass(frozen=True, eq=False)
class CVResult:
    """One setting: its model of all rows, and its folds' calibrated scores of their held rows.

    `error` is the standard error of the difference between its loss and the usual setting's.
    `unshown` is the training loss that pruning cost this model beyond what it cost any fold.
    Without folds there are no scores, and the loss is Akaike's estimate.
    """

    coefficients: Array
    loss: float
    slope: float = 1.0
    scores: Array | None = None
    error: float = 0.0
    unshown: float = 0.0

    @property
    def n_terms(self) -> int:
        return int(np.count_nonzero(self.coefficients[1:]))

    @property
    def cautious_loss(self) -> float:
        return self.loss + self.unshown + CAUTION * self.error


class CVResults:
    """The settings tried so far. All models take each in turn, so it can stop after any.

    Attributes
    ----------
    unseen : the held rows in the order of a trial's scores; without folds, all rows
    """

    def __init__(self, final: WorkingModel, folds: list[WorkingModel], held: list[Array]) -> None:
        self.models, whole = [final, *folds], final.dataset
        # The features of these rows are not needed again.
        self.unseen = replace(whole, X=whole.X[:, :0]).take(np.concatenate(held)) if held else whole
        self._targets = self.unseen.targets
        self._values = [
            np.nan_to_num(values_of(fold.terms, whole.X[rows]), copy=False).clip(-1e100, 1e100)
            for fold, rows in zip(folds, held, strict=True)
        ]
        self._tried: dict[Setting, CVResult] = {}
        self._latest: tuple[Array, ...] = ()
        self._pruned_losses: dict[Setting, list[float]] = {}

    def run(self, n_jobs: int = 1) -> Iterator[Setting]:
        """Try one setting after another."""
        linear_too = any(working.genes for working in self.models)
        paths = [models_of(working, linear_too) for working in self.models]
        seconds = self.models[0].design.columns.size * SECONDS_PER_CELL
        while (steps := map_in_threads(lambda path: next(path, None), paths, n_jobs, seconds))[0]:
            settings, models = zip(*filter(None, steps), strict=True)
            # Lengths beyond every model's own give the same models again.
            if any(a is not b for a, b in zip_longest(models, self._latest)):
                trial, losses = self._judge(models), None
            self._tried[settings[0]], self._latest = trial, models
            if settings[0][0] == "pruned":
                losses = losses or list(map(_mean_loss, self.models, models))
                self._pruned_losses[settings[0]] = losses
            yield settings[0]

    def try_length(self, length: int) -> None:
        """Cut the latest models to so many terms, as a run that stops early has none so short."""
        pairs = zip(self.models, self._latest, strict=True)
        models = tuple(trimmed(working.design, model, length) for working, model in pairs)
        self._tried["cut", length] = self._judge(models)

    def by_setting(self) -> dict[Setting, CVResult]:
        """Each trial with its `error` and `unshown`, which set it against the others."""
        if not self._values:
            return self._tried
        usual = self._tried.get(USUAL) or [*self._tried.values()][-1]
        baseline, trials = self._row_losses(usual.scores), {}
        least = np.min([*self._pruned_losses.values()], axis=0)
        for setting, trial in self._tried.items():
            excess = np.bincount(self.unseen.groups, self._row_losses(trial.scores) - baseline)
            # The same length can cost all rows' model a term that the folds, with others, kept.
            whole, *folds = self._pruned_losses.get(setting, least) - least
            unshown = max(0.0, float((whole - max(folds)) * self.unseen.weights.sum()))
            error = float(excess.std() * math.sqrt(len(excess)))
            trials[setting] = replace(trial, error=error, unshown=unshown)
        return trials

    def _judge(self, models: tuple[Array, ...]) -> CVResult:
        """`models` has one setting's model of all rows, and then each fold's."""
        model, *of_folds = (g.design.in_units(m) for g, m in zip(self.models, models, strict=True))
        if not of_folds:
            loss = self.models[0].design.loss(models[0])
            return CVResult(model, float(loss + np.count_nonzero(model[1:])))
        parts = [m[0] + values @ m[1:] for m, values in zip(of_folds, self._values, strict=True)]
        scores, weights = np.vstack(parts).clip(-100, 100), self.unseen.weights
        if not model[1:].any():
            scores[:] = model[0]
        slope, shift = recalibrate(
            self.unseen.outcome, scores, self._targets, weights, SLOPE_STIFFNESS
        )
        if slope < MIN_SLOPE:
            slope = np.array(MIN_SLOPE)
            _, shift = recalibrate(
                self.unseen.outcome, slope * scores, self._targets, weights, RIGID
            )
        scores = slope * scores + shift
        return CVResult(model, float(self._row_losses(scores).sum()), float(slope), scores)

    def _row_losses(self, scores: Array | None) -> Array:
        return np.asarray(
            self.unseen.weights * self.unseen.outcome.loss(np.asarray(scores), self._targets)
        )


def _mean_loss(working: WorkingModel, model: Array) -> float:
    return working.design.loss(model) / float(working.design.weights.sum())
