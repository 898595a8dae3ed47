"""The options that pick a formula from a saved model."""

from typing import Any

from evomed import EvomedError


def additive(estimator: Any, option: str) -> Any:
    """The estimator, for an option that only a sum of terms has."""
    if not hasattr(estimator, "pick"):
        raise EvomedError(
            f"{option} needs --method formula or points, not a {type(estimator).__name__}"
        )
    return estimator


def with_terms(estimator: Any, n_terms: int | None) -> Any:
    return estimator if n_terms is None else additive(estimator, "--terms").pick(n_terms)
