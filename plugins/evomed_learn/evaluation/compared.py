"""The estimators that an evaluation fits: which they are, and with which settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from evomed import EvomedError, catalogue, suggestion
from evomed_learn.evaluation.baselines import Baseline, check_size
from evomed_learn.evaluation.names import BASELINES, OPTIONAL_BASELINES
from evomed_learn.models.files import RUNNING
from evomed_learn.notices import listing

ALL_BASELINES = ("baselines", "rivals")
# Another of evomed's methods reads the table as the model does, and has the same time.
_INHERITED = ("categorical", "missing_values", "max_time", "checkpoint")


def check_classifier(estimator: Any) -> None:
    is_estimator = hasattr(estimator, "get_params") and not isinstance(estimator, type)
    if not (is_estimator and is_classifier(estimator) and hasattr(estimator, "predict_proba")):
        raise EvomedError(f"evaluating takes a classifier with predict_proba, not {estimator!r}")


def methods_to_compare(compare: Any, own: Mapping[str, Any], n_rows: int) -> dict[str, Any]:
    """The slow ones first, so that no core is left alone with one at the end."""
    inherited = {name: own[name] for name in _INHERITED if own.get(name) is not None}
    reading = own.get("categorical"), own.get("missing_values")
    given = compare if isinstance(compare, Mapping) else {}
    asked = [compare] if isinstance(compare, str) else list(compare)
    if taken := given.keys() & {"model", *BASELINES}:
        raise EvomedError(f"a method to compare cannot be called {listing(taken)}")
    others, methods = {}, catalogue().offered["methods"]
    for name in [*asked, *BASELINES]:
        if name in given:
            check_classifier(given[name])
            others[name] = given[name]
        elif name in (*BASELINES, *OPTIONAL_BASELINES, *ALL_BASELINES):
            for each in OPTIONAL_BASELINES if name in ALL_BASELINES else [name]:
                check_size(each, n_rows)
                others[each] = Baseline(each, *reading)
        elif name in methods:
            check_classifier(other := methods[name].load()())
            taken = inherited.keys() & other.get_params().keys()
            others[name] = other.set_params(**{each: inherited[each] for each in taken})
        else:
            hint = suggestion(str(name), [*methods, *OPTIONAL_BASELINES, ALL_BASELINES[0]])
            raise EvomedError(f"there is no method {name!r} to compare with; {hint}")
    return others


def with_seed(estimator: Any, pos_label: Any, seed: int) -> Any:
    """A copy with a seed wherever it has none, and with the evaluation's positive label."""
    settings = estimator.get_params()
    unset = (k for k, v in settings.items() if k.endswith("random_state") and v is None)
    changes: dict[str, Any] = dict.fromkeys(unset, seed)
    if "pos_label" in settings and settings["pos_label"] is None:
        changes["pos_label"] = pos_label
    return clone(estimator).set_params(**changes)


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
