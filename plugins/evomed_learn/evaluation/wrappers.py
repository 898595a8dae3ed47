"""Reaching the estimators inside pipelines, searches and other wrappers."""

from collections.abc import Iterator
from typing import Any

from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from evomed import Array


def layers(estimator: Any) -> Iterator[Any]:
    """The estimator, then the one that makes its predictions, and so on inwards."""
    while hasattr(estimator, "get_params"):
        yield estimator
        steps = getattr(estimator, "steps", None)
        estimator = steps[-1][1] if steps else estimator.get_params(deep=False).get("estimator")


def innermost(model: Any, X: Any) -> tuple[Any, Any]:
    """A fitted pipeline's last step, or a search's best; and these rows as it gets them."""
    if hasattr(model, "steps"):
        return innermost(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return innermost(model.best_estimator_, X) if hasattr(model, "best_estimator_") else (model, X)


def own_setting(estimator: Any, name: str) -> Any:
    """The outermost layer's that has it."""
    values = (each.get_params(deep=False).get(name) for each in layers(estimator))
    return next((value for value in values if value is not None), None)


def set_everywhere(estimator: Any, **settings: Any) -> Any:
    """Set these in the estimator and in all its parts, wherever they exist."""
    names = {path: path.rpartition("__")[2] for path in estimator.get_params()}
    return estimator.set_params(**{p: settings[n] for p, n in names.items() if n in settings})


def fit_with_groups(estimator: Any, X: Any, y: Any, groups: Array | None) -> Any:
    """Fit so that no inner split, at any depth, parts a patient's rows."""
    if groups is None:
        return estimator.fit(X, y)
    if has_fit_parameter(estimator, "groups"):
        return estimator.fit(X, y, groups=groups)
    # The configuration belongs to this thread alone.
    with config_context(enable_metadata_routing=True):
        settings = estimator.get_params()
        for path, value in settings.items():
            if path.rpartition("__")[2] == "cv":
                estimator.set_params(**{path: _by_group(value, is_classifier(estimator))})
            elif hasattr(value, "set_fit_request") and has_fit_parameter(value, "groups"):
                value.set_fit_request(groups=True)
        if get_routing_for_object(estimator).consumes("fit", ["groups"]):
            return estimator.fit(X, y, groups=groups)
    return estimator.fit(X, y)


def _by_group(cv: Any, stratified: bool) -> Any:
    """As many folds of whole patients, for a splitter that would ignore them."""
    if isinstance(cv, str | list) or get_routing_for_object(cv).consumes("split", ["groups"]):
        return cv
    n_splits = max(2, getattr(check_cv(cv), "n_splits", 5))
    return (StratifiedGroupKFold if stratified else GroupKFold)(n_splits)
