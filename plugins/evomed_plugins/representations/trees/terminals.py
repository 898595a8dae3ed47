"""Leaves that DEAP lacks: a variable with a weight of its own, and a uniform constant."""

import random
from dataclasses import dataclass

from deap import gp


class WeightedVariable(gp.Terminal):  # type: ignore[misc]
    """An argument of the primitive set, times a weight that evolves."""

    def __init__(self, name: str, ret: type = float, weight: float = 1.0) -> None:
        super().__init__(name, True, ret)
        self.weight = weight

    def format(self) -> str:
        return f"({self.weight!r} * {self.value})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WeightedVariable) and self.format() == other.format()


@dataclass(frozen=True)
class Uniform:
    """The source of an ephemeral constant that compiled code can draw by itself."""

    low: float
    high: float

    def __call__(self) -> float:
        return random.uniform(self.low, self.high)
