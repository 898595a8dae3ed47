"""What a package in the entry-point group `evomed` can add to the estimators and commands."""

# mypy: disable-error-code="empty-body"
from collections.abc import Mapping

from evomed.hookspecs import hookspec


class LearnHooks:
    """A value may also be a "module:attribute" text, which is imported when first used."""

    @hookspec
    def evomed_methods(self) -> Mapping[str, object]:
        """Return estimator classes by name, for `--method`, `--compare`, `save` and `load`."""

    @hookspec
    def evomed_exporters(self) -> Mapping[str, object]:
        """Return functions from a fitted estimator to text, by name, for `show --format`."""

    @hookspec
    def evomed_readers(self) -> Mapping[str, object]:
        """Return functions from a path to a DataFrame, by a suffix such as ".csv"."""
