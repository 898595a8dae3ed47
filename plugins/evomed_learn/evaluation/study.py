"""Evaluating a method by cross-validation, or a fitted model by external validation."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evomed import Array, EvomedError, check_number
from evomed_learn.checks.follow_up import classes_or_events, follow_up_problems
from evomed_learn.checks.patients import (
    check_patients,
    copies_as_patients,
    doubtful_identifiers,
    identifier_problems,
    mention_copies,
    mention_hidden_identifiers,
)
from evomed_learn.evaluation.cohort import Cohort, HeldOut
from evomed_learn.evaluation.compared import (
    assessment_type,
    methods_to_compare,
    plain_settings,
    with_seed,
)
from evomed_learn.evaluation.external import score_as_saved, with_its_columns
from evomed_learn.evaluation.folds import Fit, Fitting, Plan, Task
from evomed_learn.evaluation.names import DEFAULT_FOLDS, DEFAULT_REPEATS
from evomed_learn.evaluation.notes import fit_notes
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.scores import break_down, compare_score, read_score, score_methods
from evomed_learn.evaluation.subgroups import named_columns, split_into_sites, split_into_subgroups
from evomed_learn.evaluation.wrappers import own_setting
from evomed_learn.model_selection.dataset import number_groups
from evomed_learn.notices import notify, noting, numbering_rows, refuse_all
from evomed_learn.outcomes.base import Outcome
from evomed_learn.preprocessing.schema import (
    Schema,
    as_table,
    categorical_names,
    column_names,
    names_in,
)
from evomed_plugins.column_names import find_column

MAX_REPEATS, MAX_REFITS = 100, 1000


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    subgroups: Any = None,
    sites: Any = None,
    pos_label: Any = None,
    horizon: float | None = None,
    folds: int = DEFAULT_FOLDS,
    repeats: int = DEFAULT_REPEATS,
    compare: Iterable[str] | Mapping[str, Any] = (),
    compare_columns: Any = (),
    keep: Any = None,
    external: bool = False,
    refit: bool = True,
    refits: int | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Cross-validate a model beside logistic, ridge or Cox regression, and one without columns.

    Parameters
    ----------
    estimator : classifier with `predict_proba`, regressor or survival model
        A fresh copy is fitted in each fold. If it has no seed, it gets `random_state`.
    X : DataFrame or array of shape (rows, columns)
    y, groups : arrays of shape (rows,)
        The target as `fit` takes it, and each row's patient.
    subgroups : array of shape (rows,), or a DataFrame or dict of them
        Values to split the results by.
    sites : array of shape (rows,)
        Each row's centre. Each is also scored by a model of the others.
    pos_label : optional
        By default the estimator's, or the evident one. Two classes need one.
    horizon : float, optional
        The time by which a survival model's risks are judged; by default the estimator's.
    compare : names, or a dict of classifiers by name
        Other methods, "knn", "mlp", "svm", "forest", or "baselines" for those four.
    compare_columns : names of columns of X, or a DataFrame or dict of columns
        Existing scores to compare with. Those that are named are taken out of X.
    keep : list of columns, optional
        Measurements that look like ids, dates or a follow-up time; by default the estimator's.
    external : bool
        Score the fitted `estimator` as it is, on rows that it never saw. Rows that it gives no
        score are left out and counted. Only the other methods are cross-validated, on the rest.
    refit : bool
        Whether to fit all rows too, for the result's `model`, its effects and the report's formula.
    refits : int, optional
        Fits to random halves of the patients, for the effects' intervals. By default 50 for
        additive and linear models, and else none.
    n_jobs : int, optional
        How many fits run at once. It does not change the result.
    """
    check_number("folds", folds, 2, whole=True)
    check_number("repeats", repeats, 1, MAX_REPEATS, whole=True)
    check_number("refits", refits or 0, 0, MAX_REFITS, whole=True)
    check_number("random_state", random_state, 0, 2**32 - 1, whole=True)
    kind = assessment_type(estimator)
    if external:
        check_is_fitted(estimator)
    table, scores = _without_scores(as_table(X), compare_columns, estimator if external else None)
    notes: list[str] = []
    learn = partial(kind.learn, estimator, external=external, pos_label=pos_label, horizon=horizon)
    reading = {name: own_setting(estimator, name) for name in ("categorical", "missing_values")}
    held_out, kept = dict[str, HeldOut](), np.arange(len(table))
    with noting(notes):
        assessment, target = learn(y, len(table))
        codes = categorical_names(reading["categorical"], table)
        cohort = _cohort_of(table, target, assessment.outcome, groups, codes)
        if external:
            said, kept = score_as_saved(estimator, Fitting(cohort, assessment, n_jobs, verbose))
            # What is left must still have a target that can be judged.
            assessment, _ = learn(assessment.target(target[kept]), len(kept))
            held_out["model"] = HeldOut([said])
            cohort = with_its_columns(cohort.take(kept), estimator)
        else:
            keep = own_setting(estimator, "keep") if keep is None else keep
            _check_training_table(cohort, codes | names_in(keep, column_names(table), "keep"))
    fitting = Fitting(cohort, assessment, n_jobs, verbose)

    def columns(given: Any, default: str) -> list[tuple[str, pd.Series]]:
        return [(n, s.iloc[kept]) for n, s in named_columns(given, default, len(table)).items()]

    # Whatever can be refused is read before the long wait.
    splits = {n: split_into_subgroups(each, cohort) for n, each in columns(subgroups, "subgroup")}
    centres = {n: split_into_sites(each, cohort) for n, each in columns(sites, "site")}
    if len(centres) > 1:
        raise EvomedError(f"sites takes one column, not {len(centres)}")
    with noting(notes), numbering_rows(kept):
        existing = {n: read_score(n, s, cohort, assessment) for n, s in columns(scores, "score")}
        assessment.mention_flaws(cohort, reading["missing_values"])
        schema = getattr(estimator, "schema_", None) if external else None
        schema = schema or Schema.learn(cohort.table, **reading, groups=cohort.groups)

    methods = {} if external else {"model": estimator}
    methods |= methods_to_compare(compare, estimator, assessment, len(table))
    label = own_setting(estimator, "pos_label") if pos_label is None else pos_label
    horizon = getattr(assessment, "horizon", None)
    methods = {
        name: with_seed(each, label, random_state, horizon) for name, each in methods.items()
    }
    fits: dict[Task, Fit] = {}
    try:
        rng = np.random.default_rng(random_state).spawn(1)[0]
        plan = Plan(fitting, methods, cohort.split(folds, repeats, rng))
        fits = plan.run(refit=refit and not external)
        held_out |= {name: plan.gather(name, fits) for name in methods}
    except EvomedError:
        if not external or methods.keys() != set(assessment.baselines):
            raise
        # Notes go into reports, and the error may quote a patient's cell.
        notes.append(
            "there is no baseline, as none can be fitted to this table; cross-validating any "
            "method on it gives the cause"
        )
    notes += fit_notes(fits, notes)
    for note in notes:
        notify(note)

    own, by_site = held_out["model"], None
    for name, masks in centres.items():
        unseen = own if external else _leave_sites_out(fitting, methods["model"], masks)
        by_site = break_down(cohort, assessment, unseen, name, masks, with_mean=True)
    final = fits.get(Task("model"))
    design = {"folds": int(folds), "repeats": int(repeats), "seed": int(random_state)}
    return Evaluation(
        fitting=fitting,
        estimator=methods.get("model", estimator),
        target=_name_of(y),
        external=external,
        n_left_out=len(table) - len(kept),
        scores=score_methods(cohort, assessment, held_out),
        existing_scores=[
            compare_score(cohort, assessment, own, n, *s) for n, s in existing.items()
        ],
        breakdowns=[break_down(cohort, assessment, own, n, masks) for n, masks in splits.items()],
        sites=by_site,
        model=estimator if external else final and final.model,
        chosen=_count_chosen_columns(fits),
        notes=notes,
        schema=schema,
        settings=plain_settings(methods.get("model", estimator))
        | {"evaluation": design | {"refits": refits and int(refits)}},
    )


def _name_of(y: Any) -> str | None:
    """Of a status with its follow-up time, the status's."""
    name = next(iter(getattr(y, "columns", ())), getattr(y, "name", None))
    return None if name is None else str(name)


def _without_scores(
    table: pd.DataFrame, given: Any, fitted: Any
) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The predictors, and the existing scores. A fitted model keeps the columns that it knows."""
    if isinstance(given, pd.DataFrame | pd.Series | dict):
        return table, named_columns(given, "score", len(table))
    known = column_names(table)
    names = [find_column(known, str(n)) for n in ([given] if isinstance(given, str) else given)]
    taken = set(names) - set(getattr(fitted, "feature_names_in_", ()))
    kept = table.loc[:, [name not in taken for name in known]] if taken else table
    return kept, {name: table.iloc[:, known.index(name)] for name in names}


def _cohort_of(
    table: pd.DataFrame, y: Array, outcome: Outcome, groups: Any, codes: set[str]
) -> Cohort:
    patients = number_groups(groups, len(table))
    check_patients(table, groups, codes, y)
    if groups is None and (groups := copies_as_patients(table, y)) is not None:
        patients = number_groups(groups, len(table))
    return Cohort(table, y, outcome, patients, groups is not None)


def _check_training_table(cohort: Cohort, kept: set[str]) -> None:
    """For what would make cross-validation look too good."""
    events = classes_or_events(cohort.outcome, cohort.y)
    problems = identifier_problems(doubtful_identifiers(cohort.table), kept)
    refuse_all((problems | follow_up_problems(cohort.table, events, kept)).values())
    mention_copies(cohort.table, cohort.patients)
    if not cohort.grouped:
        mention_hidden_identifiers(cohort.table, cohort.y)


def _leave_sites_out(fitting: Fitting, estimator: Any, masks: Mapping[str, Array]) -> HeldOut:
    numbers = np.argmax(list(masks.values()), axis=0)
    plan = Plan(fitting, {"model": estimator}, numbers[None], tuple(masks))
    return plan.gather("model", plan.run())


def _count_chosen_columns(fits: Mapping[Task, Fit]) -> dict[str, int] | None:
    used = [f.columns for t, f in fits.items() if t.method == "model" and t.fold is not None]
    if not used or None in used:
        return None
    return dict(Counter(name for columns in used for name in columns or ()).most_common())
