"""Conformance checks for plugin authors: `check_plugin(MyPlugin())`."""

from evomed.testing.checks import CHECKS, check_plugin
from evomed.testing.contracts import ConformanceError

__all__ = ["CHECKS", "ConformanceError", "check_plugin"]
