"""`update`: refit a model on new rows, judge that on held-out ones, and set its threshold."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy.special import logit

from evomed import Array, EvomedError, suggestion
from evomed_learn.checks.patients import copies_as_patients
from evomed_learn.methods.additive.decisions import validation_of
from evomed_learn.methods.additive.regressor import conformal_interval, validation_of_number
from evomed_learn.methods.additive.survival import validation_of_follow_up
from evomed_learn.methods.saving import checksum_of, split_model
from evomed_learn.methods.thresholds import INNER_FOLDS, ThresholdRule, choose_threshold
from evomed_learn.model_selection.dataset import Dataset, number_groups
from evomed_learn.model_selection.splits import stratified_folds
from evomed_learn.models.additive import AdditiveModel
from evomed_learn.models.calibration import Cutoff
from evomed_learn.models.formula import FormulaModel
from evomed_learn.models.links import BaselineHazard, Interval
from evomed_learn.models.origin import CHANGES, Update
from evomed_learn.models.points import PointScore
from evomed_learn.notices import notify
from evomed_learn.outcomes.base import Outcome, as_target
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.continuous import Continuous
from evomed_learn.outcomes.labels import class_number, required_positive
from evomed_learn.outcomes.ordinal import Ordinal
from evomed_learn.outcomes.survival import Survival, checked_horizon, read_follow_up
from evomed_learn.preprocessing.schema import as_table, positions_of
from evomed_learn.updating.calibration import SLOPE, Predictions, measures
from evomed_learn.updating.refitting import refitted

# Of each class, or with the event. The second is the usual least for judging calibration.
MIN_PATIENTS, ENOUGH_PATIENTS = INNER_FOLDS, 100


def update(
    model: Any,
    X: Any,
    y: Any,
    what: str = "intercept",
    *,
    groups: Any = None,
    threshold: float | str | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    horizon: float | None = None,
    pos_label: Any = None,
    random_state: int = 0,
) -> Any:
    """A copy of a fitted formula or point score, adjusted to the patients of another site.

    Its `update_results_` has the calibration on held-out rows, before and after.

    Parameters
    ----------
    X, y, groups
        As for `fit`. Rows that the model gives no score are left out.
    what : "intercept", "slope" or "coefficients"
        A new intercept, baseline hazard or cut points; also one factor for all coefficients; or
        also a change to each coefficient, shrunken as far as the rows make likeliest.
    threshold, sensitivity, specificity
        As for a classifier. By default the model's own rule is applied to the new rows.
    horizon : float, optional
        For a time to an event, a new one. Both cohorts' follow-up must reach it.
    pos_label : label, optional
        The status that is the event, if it is not that of training.
    """
    texture, old = split_model(model)
    _check(old, what)
    new, link, order = copy.copy(old), old.model_.link, _class_order(old)
    if horizon is not None and not isinstance(link, BaselineHazard):
        raise EvomedError("only the model of a time to an event has a horizon")
    if (rule := ThresholdRule(threshold, sensitivity, specificity)).given:
        if len(order) != 2:
            raise EvomedError(f"{next(iter(rule.given))} sets a threshold between two classes")
        new.set_params(**rule._asdict())
    if pos_label is not None:
        if not isinstance(link, BaselineHazard) and (
            len(order) != 2 or class_number(pos_label, old.classes_, "pos_label") != order[1]
        ):
            raise EvomedError(f"the model does not give the risk of {pos_label!r}")
        new.pos_label = pos_label
    if (rule := ThresholdRule.of(new)).needs_held_out_rows:
        required_positive(new.classes_, new.pos_label, next(iter(rule.given)))
    table = as_table(texture.transform(X) if texture else X)
    rows = _dataset(new, table, y, groups, order)
    # The front's other formulas have not been updated.
    start = structs.replace(old.model_, **{"front": ()} if hasattr(old.model_, "front") else {})
    if isinstance(link, BaselineHazard):
        new.horizon = horizon = checked_horizon(
            link.horizon if horizon is None else horizon, rows.y
        )
        start = structs.replace(start, link=link.by(horizon))
    fixed = _constrained_inputs(old)
    folds = stratified_folds(rows, INNER_FOLDS, np.random.default_rng(random_state))
    before = Predictions.of(start, rows.X, order)
    results = [measures(rows, before, horizon)]
    if what != "intercept" and (slope := results[0][SLOPE]) <= 0:
        raise EvomedError(
            f"the model's scores do not rise with the outcome in these rows (a slope of "
            f"{slope:.2f}); check the target's coding, or else fit a new model"
        )
    final = refitted(start, rows, what, fixed)
    after = Predictions(*map(np.empty_like, before))
    for held in (folds == fold for fold in np.unique(folds)):
        made = refitted(start, rows.take(~held), what, fixed)
        after.scores[held], after.expected[held] = Predictions.of(made, rows.X[held], order)
    if len(order) == 2:
        final = _with_threshold(final, rule, old.threshold_, rows, after, order)
    new.model_ = _with_results(final, rule, rows, after, order)
    results.append(measures(rows, after, horizon))
    calibration = {name: (value, results[1][name]) for name, value in results[0].items()}
    record = Update(what, checksum_of(model), len(rows.y), calibration)
    new.origin_ = structs.replace(old.origin_, updates=(*old.origin_.updates, record))
    new._checksum = None
    return type(model).of(texture, new) if texture else new


def _check(estimator: Any, what: str) -> None:
    if what not in CHANGES:
        raise EvomedError(f"cannot update {what!r}; {suggestion(str(what), CHANGES)}")
    model, kind = getattr(estimator, "model_", None), type(estimator).__name__
    is_sum = isinstance(model, AdditiveModel)
    if not (is_sum or (isinstance(model, FormulaModel) and model.calibration)):
        raise EvomedError(
            f"an update takes a sum of terms or a formula for classes, not this {kind}"
        )
    if what == "coefficients" and (not is_sum or isinstance(model, PointScore)):
        raise EvomedError(f"a {kind} has no coefficients to revise; update its intercept or slope")


def _class_order(estimator: Any) -> tuple[int, ...]:
    """The classes' numbers in the order of the model's target: of two, the positive one last."""
    model, count = estimator.model_, len(estimator._labels)
    if isinstance(model, AdditiveModel):
        return getattr(model.link, "order", model.order) or tuple(range(count))
    return (1, 0) if estimator.positive_class_ == 0 and count == 2 else tuple(range(count))


def _constrained_inputs(estimator: Any) -> set[int]:
    """Their terms keep their proportions, and so their direction."""
    schema, given = estimator.schema_, getattr(estimator, "monotonic_cst", None) or {}
    positions = set(positions_of((c for c in given if given[c]), schema.names, "monotonic_cst"))
    return {n for n, each in enumerate(schema.features) if each.column.position in positions}


def _dataset(
    estimator: Any, table: pd.DataFrame, y: Any, groups: Any, order: tuple[int, ...]
) -> Dataset:
    features, remarks = estimator._read(table)
    remarks.refuse_mismatches()
    remarks.tell(f"{remarks.withheld.sum():,} rows get no score, and are left out")
    link = estimator.model_.link
    outcome: Outcome
    if order:
        codes, labels = pd.factorize(as_target(y, len(table)))
        numbers = [class_number(each, estimator.classes_, "the table") for each in labels.tolist()]
        target, ranked = np.argsort(order)[numbers][codes], estimator.classes_[list(order)]
        outcome = Ordinal(ranked) if link else Classes.of(ranked)
    elif isinstance(link, BaselineHazard):
        coding = estimator.pos_label, estimator.censored
        outcome, target = Survival.learn(read_follow_up(y, len(table), *coding))
    else:
        outcome, target = Continuous.learn(as_target(y, len(table)))
    patients = copies_as_patients(table, target) if groups is None else groups
    patients = number_groups(patients, len(table))
    rows = Dataset(features, target, np.ones(len(table)), patients, outcome).take(~remarks.withheld)
    kinds = [f" of the class {label!r}" for label in outcome.classes.tolist()]
    kinds = kinds or [" with the event" * isinstance(link, BaselineHazard)]
    count, kind = min((len({*rows.groups[rows.strata == n]}), k) for n, k in enumerate(kinds))
    if count < MIN_PATIENTS:
        raise EvomedError(f"an update needs {MIN_PATIENTS} patients{kind}, and there are {count}")
    if count < ENOUGH_PATIENTS:
        notify(f"with {count} patients{kind}, the update and its calibration are uncertain")
    return rows


def _with_threshold(
    model: Any,
    rule: ThresholdRule,
    present: float | None,
    rows: Dataset,
    unseen: Predictions,
    order: tuple[int, ...],
) -> Any:
    """Without a rule the threshold stays the same probability."""
    risks = np.array([unseen.expected[:, 1], model.probabilities(rows.X)[:, order[1]]])
    rule = rule if rule.given else ThresholdRule(present)
    found = choose_threshold(rule, risks, rows.y == 1, rows.weights, rows.groups)
    if isinstance(model, FormulaModel):
        return model.cut_at(Cutoff(order[1], found))
    return structs.replace(model, thresholds=(float(logit(found)),))


def _with_results(
    model: Any, rule: ThresholdRule, rows: Dataset, unseen: Predictions, order: tuple[int, ...]
) -> Any:
    """What a sum says of its accuracy, and its intervals, now come from the new rows."""
    if not isinstance(model, AdditiveModel):
        return model
    link, validation = model.link, None
    if order:
        losses = -np.log(unseen.expected[np.arange(len(rows.y)), rows.y].clip(1e-15))
        predicted: Array = unseen.expected.argmax(axis=1)
        predicted = unseen.scores[:, 0] >= model.thresholds[0] if model.order else predicted
        validation = validation_of(losses, rows, predicted, np.argsort(order))
        validation = structs.replace(validation, aim=rule.given if rule.needs_held_out_rows else {})
    elif isinstance(link, Interval):
        errors = rows.y - (scores := unseen.scores[:, 0])
        link = conformal_interval(scores, errors, rows.weights, link.coverage, rows.y.min() >= 0)
        validation = validation_of_number(errors, rows.y, rows.weights)
    else:
        validation = validation_of_follow_up(unseen.scores, rows)
    model = structs.replace(model, link=link, validation=validation)
    return structs.replace(model, front=(model,))
