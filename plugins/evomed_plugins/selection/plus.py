"""Replacement as in a (μ + λ) evolution strategy."""

from dataclasses import dataclass

from evomed_plugins.selection.pareto import NSGA2


@dataclass(frozen=True)
class PlusReplacement(NSGA2):
    """Breed one child for each place, and keep the best of parents and children together."""
