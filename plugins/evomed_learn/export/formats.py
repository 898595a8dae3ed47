"""The built-in exporters. Each calls the estimator's method for its format."""

from functools import partial
from typing import Any

from evomed import EvomedError

METHODS = {
    "text": "describe",
    "latex": "to_latex",
    "python": "to_python",
    "sql": "to_sql",
    "dot": "to_dot",
    "html": "to_html",
}


def _export(form: str, estimator: Any, **options: Any) -> str:
    if not hasattr(estimator, METHODS[form]):
        forms = [name for name, method in METHODS.items() if hasattr(estimator, method)]
        raise EvomedError(
            f"this {type(estimator).__name__} cannot be shown as {form}, "
            f"only as {' or '.join(forms)}"
        )
    return str(getattr(estimator, METHODS[form])(**options))


text, latex, python, sql, dot, html = (partial(_export, form) for form in METHODS)
