"""A sum's threshold between classes, and how its decisions do out of fold."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from msgspec import structs
from scipy.special import logit

from evomed import Array, EvomedError
from evomed_learn.methods.thresholds import ThresholdRule, choose_threshold, count_patients
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import AdditiveModel, Validation
from evomed_learn.notices import without_notices
from evomed_plugins.losses import log_loss, logistic

Model = TypeVar("Model", bound=AdditiveModel)


def rule_of(estimator: Any) -> ThresholdRule:
    rule = ThresholdRule.of(estimator)
    if rule.needs_held_out_rows and not estimator.validation_fraction:
        (name,) = rule.given
        raise EvomedError(f"{name} needs held-out rows, so a validation_fraction above 0")
    return rule


def positive_second(dataset: Dataset, positive: int | None) -> tuple[tuple[int, int], Dataset]:
    """The negative and the positive class, by default the rarer; and the rows numbered so."""
    if positive is None:
        first, second = np.bincount(dataset.y, dataset.weights)
        positive = int(second <= first)
    return (1 - positive, positive), replace(dataset, y=(dataset.y == positive).astype(int))


def with_decisions(
    model: Model,
    rule: ThresholdRule,
    own: tuple[Dataset, Array],
    unseen: Dataset | None,
    scores: Array | None,
) -> Model:
    """With the rule's threshold, if it has two classes, and with its out-of-fold results.

    `own` are the model's rows and its scores of them. `scores` are the folds' of the `unseen`.
    """
    if scores is not None and not model.n_terms:
        scores = np.broadcast_to([each.intercept for each in model.sums], scores.shape)
    if model.order:
        threshold = float(logit(_threshold(rule, own, unseen, scores)))
        model = structs.replace(model, thresholds=(threshold,))
    if scores is None or unseen is None:
        return model
    predicted = scores[:, 0] >= threshold if model.order else scores.argmax(axis=1)
    numbers = np.argsort(model.order or range(unseen.n_classes))
    validation = validation_of(log_loss(scores, unseen.targets), unseen, predicted, numbers)
    aim = rule.given if rule.needs_held_out_rows else {}
    return structs.replace(model, validation=structs.replace(validation, aim=aim))


def _threshold(
    rule: ThresholdRule, own: tuple[Dataset, Array], unseen: Dataset | None, scores: Array | None
) -> float:
    """A target must hold out of fold, and for this model too, which may differ from the folds'."""

    def on(rows: Dataset, values: Array | None) -> float:
        risks = None if values is None else logistic(values[:, 0])
        return choose_threshold(rule, risks, rows.y == 1, rows.weights, rows.groups)

    if unseen is None or not rule.needs_held_out_rows:
        return on(own[0], None)
    with without_notices():
        found = on(*own)
    return (min if rule.sensitivity else max)(found, on(unseen, scores))


def validation_of(losses: Array, unseen: Dataset, predicted: Array, numbers: Array) -> Validation:
    """`numbers` are the classes' numbers in the search, in the order of their labels."""
    actual, called = unseen.y[:, None] == numbers, predicted[:, None] == numbers

    def share(hits: Array, among: Array) -> tuple[float, ...]:
        return tuple((unseen.weights @ (hits & among) / (unseen.weights @ among)).tolist())

    loss = np.average(losses, weights=unseen.weights)
    rates = share(called, actual), share(~called, ~actual)
    patients = tuple(round(count_patients(unseen.weights[k], unseen.groups[k])) for k in actual.T)
    return Validation(len(predicted), float(loss), *rates, patients)
