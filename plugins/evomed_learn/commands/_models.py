"""The options that pick a formula from a saved model."""

from typing import Any

from evomed import EvomedError


def offering(estimator: Any, method: str, option: str) -> Any:
    """The estimator, for an option that needs this method of it."""
    if not hasattr(estimator, method):
        raise EvomedError(
            f"{option} needs --method formula or points, not a {type(estimator).__name__}"
        )
    return estimator


def with_terms(estimator: Any, n_terms: int | None) -> Any:
    return estimator if n_terms is None else offering(estimator, "pick", "--terms").pick(n_terms)
