"""Replacement as in a (μ + λ) evolution strategy."""

from dataclasses import dataclass

from evomed_plugins.selection.pareto import NSGA2


@dataclass(frozen=True)
class PlusReplacement(NSGA2):
    """Keep the best of parents and `offspring` children; by default one for each place."""
