"""Evaluating a method by cross-validation, or a fitted model by external validation."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evomed import EvomedError, check_number
from evomed_learn.checks.leakage import find_leaks
from evomed_learn.checks.patients import check_patients, mention_copies, mention_hidden_identifiers
from evomed_learn.evaluation.compared import (
    check_classifier,
    methods_to_compare,
    plain_settings,
    with_seed,
)
from evomed_learn.evaluation.folds import Cohort, Fit, Plan, Task, score
from evomed_learn.evaluation.metrics import Predictions
from evomed_learn.evaluation.names import BASELINES, DEFAULT_FOLDS, DEFAULT_REPEATS
from evomed_learn.evaluation.notes import fit_notes
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.scores import score_all
from evomed_learn.evaluation.subgroups import split_into_subgroups
from evomed_learn.model_selection.dataset import number_groups
from evomed_learn.notices import notify, noting
from evomed_learn.outcomes.base import as_target
from evomed_learn.outcomes.classes import Classes, number_labels
from evomed_learn.outcomes.labels import class_number, positive_class, required_positive
from evomed_learn.preprocessing.matching import as_trained
from evomed_learn.preprocessing.schema import (
    Schema,
    as_table,
    categorical_positions,
    column_names,
)

MAX_REPEATS = 100


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    subgroups: Any = None,
    pos_label: Any = None,
    folds: int = DEFAULT_FOLDS,
    repeats: int = DEFAULT_REPEATS,
    compare: Iterable[str] | Mapping[str, Any] = (),
    external: bool = False,
    refit: bool = True,
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Cross-validate a classifier beside logistic regression and the majority class.

    Parameters
    ----------
    estimator : classifier with `predict_proba`
        A fresh copy is fitted in each fold. If it has no seed, it gets `random_state`.
    X : DataFrame or array of shape (rows, columns)
    y, groups, subgroups : arrays of shape (rows,)
        The labels, each row's patient, and values to split the results by.
    pos_label : optional
        By default the estimator's, or the evident one. Two classes need one.
    compare : names, or a dict of classifiers by name
        Other methods, "knn", "mlp", "svm", "forest", or "baselines" for those four.
    external : bool
        Score the fitted `estimator` as it is, on rows that it never saw. Only the other
        methods are then cross-validated, on those rows.
    refit : bool
        Whether to fit all rows too, for the result's `model` and the report's formula.
    n_jobs : int, optional
        How many folds run at once. It does not change the result.
    """
    check_number("folds", folds, 2, whole=True)
    check_number("repeats", repeats, 1, MAX_REPEATS, whole=True)
    check_number("random_state", random_state, 0, 2**32 - 1, whole=True)
    check_classifier(estimator)
    if external:
        check_is_fitted(estimator)
    cohort = _cohort(X, y, groups, estimator.classes_ if external else None)
    own = estimator.get_params(deep=False)
    _check_patients(cohort, groups, own.get("categorical"))
    pos_label = own.get("pos_label") if pos_label is None else pos_label
    positive = positive_class(cohort.classes, pos_label)
    if len(cohort.classes) == 2:
        positive = required_positive(cohort.classes, pos_label, "sensitivity")
    masks = {} if subgroups is None else split_into_subgroups(subgroups, len(cohort.y))

    notes: list[str] = []
    predictions: dict[str, Predictions] = {}
    with noting(notes):
        if external:
            predictions["model"] = _as_fitted(estimator, cohort)
            cohort = _with_its_columns(cohort, estimator)
        _mention_flaws(cohort, own.get("missing_values"), external=external)
        if external and hasattr(estimator, "schema_"):
            schema = estimator.schema_
        else:
            reading = own.get("categorical"), own.get("missing_values")
            schema = Schema.learn(cohort.table, *reading)

    methods = {} if external else {"model": estimator}
    methods |= methods_to_compare(compare, own, len(cohort.y))
    methods = {name: with_seed(each, pos_label, random_state) for name, each in methods.items()}
    splitting, resampling = np.random.default_rng(random_state).spawn(2)
    fits: dict[Task, Fit] = {}
    try:
        plan = Plan(cohort, methods, cohort.split(folds, repeats, splitting), verbose)
        fits = plan.run(n_jobs, refit=refit and not external)
        predictions |= {name: plan.gather(name, fits) for name in methods}
    except EvomedError as error:
        if not external or methods.keys() != BASELINES.keys():
            raise
        notes.append(f"there is no baseline, as none can be fitted to this table: {error}")
    notes += fit_notes(fits, notes)
    for note in notes:
        notify(note)

    first = ("model", *BASELINES)
    predictions = {
        name: predictions[name] for name in (*first, *predictions) if name in predictions
    }
    scores, by_subgroup = score_all(cohort, predictions, positive, masks, resampling)
    final = fits.get(Task("model"))
    design = {"folds": int(folds), "repeats": int(repeats), "seed": int(random_state)}
    return Evaluation(
        cohort=cohort,
        target=_name_of(y),
        positive=positive,
        external=external,
        scores=scores,
        subgroup_name=_name_of(subgroups),
        subgroups=by_subgroup,
        model=estimator if external else final and final.model,
        chosen=_count_chosen_columns(fits),
        notes=notes,
        schema=schema,
        settings=plain_settings(methods.get("model", estimator)) | {"evaluation": design},
    )


def _cohort(X: Any, y: Any, groups: Any, known_classes: Any) -> Cohort:
    table = as_table(X)
    classes, numbers = number_labels(as_target(y, len(table)))
    if known_classes is not None:
        known = [class_number(each, known_classes, "the table") for each in classes.tolist()]
        classes, numbers = known_classes, np.take(known, numbers)
    patients = number_groups(groups, len(table))
    return Cohort(table, numbers, Classes.of(classes), patients, groups is not None)


def _check_patients(cohort: Cohort, groups: Any, categorical: Any) -> None:
    names = column_names(cohort.table)
    codes = {names[position] for position in categorical_positions(categorical, names)}
    check_patients(cohort.table, groups, codes)


def _mention_flaws(cohort: Cohort, missing_values: Any, *, external: bool) -> None:
    """What would make the estimates too good."""
    for leak in find_leaks(cohort.table, cohort.classes[cohort.y], missing_values):
        notify(leak.message)
    if external:
        return
    mention_copies(cohort.table, cohort.patients)
    if not cohort.grouped:
        mention_hidden_identifiers(cohort.table, cohort.y)


def _as_fitted(model: Any, cohort: Cohort) -> Predictions:
    """A fitted model's predictions, as one repeat of one fold."""
    if getattr(model, "used_columns_", None) == []:
        notify("the model is a constant that uses no column")
    probabilities, decisions = score(model, cohort.table, cohort.classes)
    return Predictions(probabilities[None], decisions[None], np.zeros((1, len(cohort.y)), int))


def _with_its_columns(cohort: Cohort, model: Any) -> Cohort:
    """An external table need have only the columns in use, so the other methods get just those."""
    if not hasattr(model, "schema_"):
        return cohort
    given = dict(zip(model.schema_.names, cohort.table.columns, strict=True))
    used = {name: given[name] for name in model.used_columns_}
    return replace(cohort, table=as_trained(model.schema_, cohort.table, used))


def _count_chosen_columns(fits: Mapping[Task, Fit]) -> dict[str, int] | None:
    used = [f.columns for t, f in fits.items() if t.method == "model" and t.fold is not None]
    if not used or None in used:
        return None
    return dict(Counter(name for columns in used for name in columns or ()).most_common())


def _name_of(values: Any) -> str | None:
    name = getattr(values, "name", None)
    return None if name is None else str(name)
