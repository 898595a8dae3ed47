"""The estimators that an evaluation fits: which they are, and with which settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from evomed import EvomedError, catalogue, suggestion
from evomed_learn.evaluation.assessment import Assessment
from evomed_learn.evaluation.classes.assessment import Classification
from evomed_learn.evaluation.regression import Regression
from evomed_learn.evaluation.survival.assessment import TimeToEvent
from evomed_learn.evaluation.wrappers import own_setting, set_everywhere
from evomed_learn.models.files import RUNNING
from evomed_learn.notices import listing

ASSESSMENTS: tuple[type[Assessment], ...] = (Classification, TimeToEvent, Regression)
ALL_BASELINES = ("baselines", "rivals")
# Another of evomed's methods reads the table as the model does, and has the same time.
_INHERITED = ("categorical", "missing_values", "max_time", "checkpoint")


def assessment_type(estimator: Any) -> type[Assessment]:
    if hasattr(estimator, "get_params") and not isinstance(estimator, type):
        for kind in ASSESSMENTS:
            if kind.accepts(estimator):
                return kind
    raise EvomedError(
        "evaluating takes a classifier with predict_proba, a regressor or a survival model, "
        f"not {estimator!r}"
    )


def methods_to_compare(
    compare: Any, model: Any, assessment: Assessment, n_rows: int
) -> dict[str, Any]:
    """The slow ones first, so that no core is left alone with one at the end."""
    own = {name: own_setting(model, name) for name in _INHERITED}
    reading = {name: own[name] for name in _INHERITED[:2]}
    given = compare if isinstance(compare, Mapping) else {}
    asked = [compare] if isinstance(compare, str) else list(compare)
    always, optional = assessment.baselines, assessment.optional_baselines
    if taken := given.keys() & {"model", *always}:
        raise EvomedError(f"a method to compare cannot be called {listing(taken)}")
    others, methods = {}, catalogue().offered["methods"]
    for name in [*asked, *always]:
        if name not in given and name in (*always, *optional, *ALL_BASELINES):
            if name in ALL_BASELINES and not optional:
                raise EvomedError(f"{name!r} are for classes; this outcome has {listing(always)}")
            for each in optional if name in ALL_BASELINES else [name]:
                others[each] = assessment.baseline(each, n_rows, **reading)
            continue
        if name not in given and name not in methods:
            hint = suggestion(str(name), [*methods, *optional, ALL_BASELINES[0]])
            raise EvomedError(f"there is no method {name!r} to compare with; {hint}")
        if name in given:
            other = given[name]
        else:
            other = methods.get(name + assessment.method_ending, methods[name]).load()()
            set_everywhere(other, **{key: each for key, each in own.items() if each is not None})
        if assessment_type(other) is not type(assessment):
            raise EvomedError(f"{name!r} predicts another kind of outcome than the model")
        others[name] = assessment.on_equal_terms(clone(other))
    return others


def with_seed(estimator: Any, pos_label: Any, seed: int, horizon: float | None = None) -> Any:
    """A copy with a seed wherever it has none, and with the evaluation's label and horizon."""
    wanted = {"random_state": seed, "pos_label": pos_label, "horizon": horizon}
    unset = (path for path, value in estimator.get_params().items() if value is None)
    changes = {path: wanted.get(path.rpartition("__")[2]) for path in unset}
    return clone(estimator).set_params(**{k: v for k, v in changes.items() if v is not None})


def plain_settings(estimator: Any) -> dict[str, Any]:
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
    kept = {k: v for k, v in settings.items() if k not in RUNNING}
    return {"estimator": type(estimator).__name__, "parameters": plain(kept)}
