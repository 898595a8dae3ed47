"""Calls that must run where the program started, because its files are there."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# Set in the workers of a pool, whose hosts need not share a disk with the launcher.
relay: Callable[..., Any] | None = None


def at_home(function: Callable[..., T], *arguments: Any) -> T:
    """Call a quick function in the launcher's process, from a pool's worker too."""
    result: T = relay(function, *arguments) if relay else function(*arguments)
    return result
