"""A model file as the commands open it. An estimator, slow to import, is built only if needed."""

from typing import Any

from evomed import EvomedError


def read_with_terms(path: str, n_terms: int | None) -> Any:
    """The file's `SavedModel`, holding the formula that --terms picks from its front."""
    from evomed_learn.model_format import read_model

    saved = read_model(path)
    if n_terms is not None:
        saved.model = load_formula(path, "--terms").pick(n_terms).model_
    return saved


def load_formula(path: str, option: str) -> Any:
    """The file's estimator, for an option that only a risk formula has."""
    from evomed_learn.model_files import load, split_model

    _, estimator = split_model(load(path))
    if not hasattr(estimator, "pick"):
        raise EvomedError(
            f"{option} is for models of --method formula, not for a {type(estimator).__name__}"
        )
    return estimator
