"""Evaluating a method by cross-validation, or a fitted model on an outside table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

import evomed_learn
from evomed import EvomedError
from evomed.errors import check_number, suggestion
from evomed_learn.evaluation.folds import Cohort, Fit, Plan, Task, score
from evomed_learn.evaluation.metrics import Predictions
from evomed_learn.evaluation.names import BASELINES, DEFAULT_FOLDS, DEFAULT_REPEATS, OPTIONAL_RIVALS
from evomed_learn.evaluation.notes import fit_notes
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.rivals import Rival, check_size
from evomed_learn.evaluation.scores import score_all
from evomed_learn.evaluation.subgroups import split_into_subgroups
from evomed_learn.methods import METHODS
from evomed_learn.notices import listing, notify, noting
from evomed_learn.tables.identifiers import check_patients
from evomed_learn.tables.labels import class_number, positive_class, required_positive
from evomed_learn.tables.leaks import find_leaks
from evomed_learn.tables.limits import MOST_CLASSES
from evomed_learn.tables.matching import as_trained
from evomed_learn.tables.preparation import Preparation, as_table
from evomed_learn.tables.training import number_groups

MOST_REPEATS = 100
# Another of evomed's methods reads the table as the model does, and has the same time.
_INHERITED = ("categorical", "missing_values", "max_time", "checkpoint")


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
        Other methods, "knn", "mlp", "svm", "forest", or "rivals" for those four.
    external : bool
        Score the fitted `estimator` as it is, on rows that it never saw. Only the other
        methods are then cross-validated, on those rows.
    refit : bool
        Whether to fit all rows too, for the result's `model` and the report's formula.
    n_jobs : int, optional
        How many folds run at once. It does not change the result.
    """
    check_number("folds", folds, 2, whole=True)
    check_number("repeats", repeats, 1, MOST_REPEATS, whole=True)
    check_number("random_state", random_state, 0, 2**32 - 1, whole=True)
    _check_classifier(estimator)
    if external:
        check_is_fitted(estimator)
    cohort = _cohort(X, y, groups, estimator.classes_ if external else None)
    own = estimator.get_params(deep=False)
    pos_label = own.get("pos_label") if pos_label is None else pos_label
    positive = positive_class(cohort.classes, pos_label)
    if len(cohort.classes) == 2:
        positive = required_positive(cohort.classes, pos_label, "sensitivity")
    masks = {} if subgroups is None else split_into_subgroups(subgroups, len(cohort.y))

    notes: list[str] = []
    predictions: dict[str, Predictions] = {}
    with noting(notes):
        if external:
            scored = score(estimator, cohort.table, cohort.classes)
            predictions["model"] = Predictions(*(e[None] for e in (*scored, 0 * cohort.y)))
            if getattr(estimator, "used_columns_", None) == []:
                notify("the model is a constant that uses no column")
            cohort = _with_its_columns(cohort, estimator)
        for leak in find_leaks(cohort.table, cohort.classes[cohort.y], own.get("missing_values")):
            notify(leak.message)
        if not external:
            _mention_copies(cohort)
        if external and hasattr(estimator, "preparation_"):
            preparation = estimator.preparation_
        else:
            reading = own.get("categorical"), own.get("missing_values")
            preparation = Preparation.learn(cohort.table, *reading)

    methods = {} if external else {"model": estimator}
    methods |= _others(compare, own, len(cohort.y))
    methods = {name: _settled(each, pos_label, random_state) for name, each in methods.items()}
    dealing, resampling = np.random.default_rng(random_state).spawn(2)
    fits: dict[Task, Fit] = {}
    try:
        plan = Plan(cohort, methods, cohort.deal(folds, repeats, dealing), verbose)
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
        cohort,
        _name_of(y),
        positive,
        external,
        scores,
        _name_of(subgroups),
        by_subgroup,
        estimator if external else final and final.model,
        _chosen(fits),
        notes,
        preparation,
        _settings(methods.get("model", estimator)) | {"evaluation": design},
    )


def _check_classifier(estimator: Any) -> None:
    is_estimator = hasattr(estimator, "get_params") and not isinstance(estimator, type)
    if not (is_estimator and is_classifier(estimator) and hasattr(estimator, "predict_proba")):
        raise EvomedError(f"evaluating takes a classifier with predict_proba, not {estimator!r}")


def _cohort(X: Any, y: Any, groups: Any, known_classes: Any) -> Cohort:
    table, labels = as_table(X), column_or_1d(y)
    check_consistent_length(table, labels)
    if (blank := pd.isna(labels)).any():
        raise EvomedError(f"y is blank in {blank.sum()} rows, first in row {blank.argmax() + 1}")
    if labels.dtype == object:
        labels = pd.Series(labels).infer_objects().to_numpy()
        if labels.dtype == object and not all(isinstance(each, str) for each in set(labels)):
            raise EvomedError("y mixes text and numbers")
    check_classification_targets(labels)
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise EvomedError(f"there are {len(classes):,} classes; the limit is {MOST_CLASSES}")
    patients = number_groups(groups, len(table))
    check_patients(table, groups)
    cohort = Cohort(table, numbers, classes, patients, groups is not None)
    if known_classes is None:
        return cohort
    known = [class_number(each, known_classes, "the table") for each in classes.tolist()]
    return replace(cohort, y=np.take(known, numbers), classes=known_classes)


def _with_its_columns(cohort: Cohort, model: Any) -> Cohort:
    """An outside table need have only the columns in use, so the other methods get just those."""
    if not hasattr(model, "preparation_"):
        return cohort
    given = dict(zip(model.preparation_.names, cohort.table.columns, strict=True))
    used = {name: given[name] for name in model.used_columns_}
    return replace(cohort, table=as_trained(model.preparation_, cohort.table, used))


def _others(compare: Any, own: Mapping[str, Any], n_rows: int) -> dict[str, Any]:
    """The slow ones first, so that no core is left alone with one at the end."""
    inherited = {name: own[name] for name in _INHERITED if own.get(name) is not None}
    reading = own.get("categorical"), own.get("missing_values")
    given = compare if isinstance(compare, Mapping) else {}
    asked = [compare] if isinstance(compare, str) else list(compare)
    if taken := given.keys() & {"model", *BASELINES}:
        raise EvomedError(f"a method to compare cannot be called {listing(taken)}")
    others = {}
    for name in [*asked, *BASELINES]:
        if name in given:
            _check_classifier(given[name])
            others[name] = given[name]
        elif name in METHODS:
            others[name] = getattr(evomed_learn, METHODS[name])(**inherited)
        elif name in (*BASELINES, *OPTIONAL_RIVALS, "rivals"):
            for each in OPTIONAL_RIVALS if name == "rivals" else [name]:
                check_size(each, n_rows)
                others[each] = Rival(each, *reading)
        else:
            hint = suggestion(str(name), [*METHODS, *OPTIONAL_RIVALS, "rivals"])
            raise EvomedError(f"there is no method {name!r} to compare with; {hint}")
    return others


def _settled(estimator: Any, pos_label: Any, seed: int) -> Any:
    """A copy with a seed wherever it has none, and with the evaluation's positive label."""
    settings = estimator.get_params()
    unset = (k for k, v in settings.items() if k.endswith("random_state") and v is None)
    changes: dict[str, Any] = dict.fromkeys(unset, seed)
    if "pos_label" in settings and settings["pos_label"] is None:
        changes["pos_label"] = pos_label
    return clone(estimator).set_params(**changes)


def _chosen(fits: Mapping[Task, Fit]) -> dict[str, int] | None:
    used = [f.columns for t, f in fits.items() if t.method == "model" and t.fold is not None]
    if not used or None in used:
        return None
    return dict(Counter(name for columns in used for name in columns or ()).most_common())


def _name_of(values: Any) -> str | None:
    name = getattr(values, "name", None)
    return None if name is None else str(name)


def _settings(estimator: Any) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return plain(value.item())
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, Mapping):
            return {str(key): plain(each) for key, each in value.items()}
        if isinstance(value, float):
            return value if np.isfinite(value) else str(value)
        # An object, such as a fitness, may hold rows, and its repr would show them.
        return value if isinstance(value, str | int | None) else f"<{type(value).__name__}>"

    settings = estimator.get_params(deep=False)
    kept = {k: v for k, v in settings.items() if k not in ("n_jobs", "verbose", "checkpoint")}
    return {"estimator": type(estimator).__name__, "parameters": plain(kept)}


def _mention_copies(cohort: Cohort) -> None:
    """Rows that a join or a paste has repeated are tested on after being learned from."""
    rows = pd.util.hash_pandas_object(cohort.table, index=False).to_numpy()
    alike = pd.DataFrame({"row": rows, "patient": cohort.patients}).drop_duplicates()
    copies = int(alike["row"].duplicated().sum())
    # In a table of few possible rows, patients are alike by chance.
    if 20 * copies > len(rows) and np.log(cohort.table.nunique() + 1).sum() > 2 * np.log(len(rows)):
        notify(
            f"{copies:,} of the {len(rows):,} rows repeat another in every column; if they are "
            "copies of one patient, all figures are too good until they are removed or grouped"
        )
