"""The evaluations and the time that a fit may take, and why it stopped."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

# A time foretells that of up to this many times the rows, and a small gain is not worth a try.
MAX_STEP, MIN_STEP = 4.0, 1.25
# A step on the way has at most this share of the goal's rows, which leaves that most of the time.
STEP_BETWEEN = 0.4


class StopReason(StrEnum):
    """Why a fit was cut short. Of several, the first here is the one reported."""

    INTERRUPTED = "interrupted"
    TIME = "time"
    EVALUATIONS = "evaluations"


class Timing(NamedTuple):
    """What some work gave on so many rows, and its seconds, which grow as rows ** exponent."""

    result: Any
    rows: int
    seconds: float
    exponent: float

    def seconds_for(self, rows: int) -> float:
        return float(self.seconds * (rows / self.rows) ** self.exponent)


@dataclass(eq=False)
class Budget:
    """Limits, and what has been spent. The default clock is one that hosts share.

    Attributes
    ----------
    stop_reasons : those of the fit's runs and of its own steps, in order
    """

    max_evaluations: int | None = None
    max_time: float | None = None
    clock: Callable[[], float] = field(default_factory=lambda: time.time)
    n_evaluations: int = 0
    stop_reasons: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.started = self.clock()

    @property
    def seconds_left(self) -> float:
        if self.max_time is None:
            return math.inf
        return max(0.0, self.started + self.max_time - self.clock())

    @property
    def evaluations_left(self) -> float:
        return (self.max_evaluations or math.inf) - self.n_evaluations

    @property
    def interrupted(self) -> bool:
        return StopReason.INTERRUPTED in self.stop_reasons

    @property
    def stop_reason(self) -> str:
        cut_short = (each for each in StopReason if each in self.stop_reasons)
        return str(next(cut_short, self.stop_reasons[-1] if self.stop_reasons else "complete"))

    def is_out_of_time(self, reserve: float) -> bool:
        """Whether no more than `reserve` seconds are left, which is then a reason to stop."""
        if is_out := self.seconds_left <= reserve:
            self.stop_reasons.append(StopReason.TIME)
        return is_out

    def limits(self, share: float = 1.0, reserve: float = 0) -> dict[str, Any]:
        """A share of what is left, less `reserve` seconds, as arguments for `evolve`."""
        limits: dict[str, Any] = {}
        if self.max_evaluations is not None:
            limits["max_evaluations"] = max(1, int(self.evaluations_left * share))
        if self.max_time is not None:
            limits["max_time"] = share * max(0.0, self.seconds_left - reserve)
        return limits

    def scale_up(
        self, work: Callable[[int], Any], first: int, total: int, exponent: float, share: float = 1
    ) -> Timing:
        """Do the work on ever more rows, while its last time promises that it takes no more than
        this `share` of the time left. Without a time limit, it gets all rows at once.

        Work that gives None has failed, and is not tried again.
        """
        rows = total if self.max_time is None else min(first, total)
        while True:
            began = self.clock()
            timing = Timing(work(rows), rows, max(self.clock() - began, 1e-6), exponent)
            tries = share * self.seconds_left / timing.seconds
            affordable = min(total, rows * tries ** (1 / exponent))
            if timing.result is None or rows == total or affordable < min(total, MIN_STEP * rows):
                return timing
            if affordable > MAX_STEP * rows:
                affordable = min(MAX_STEP * rows, STEP_BETWEEN * affordable)
            rows = int(affordable)

    def affordable(
        self, probe: Callable[[int], Any], first: int, total: int, exponent: float, share: float
    ) -> Timing:
        """As `scale_up`, for work that is done only to be timed. No limit needs no probe."""
        if self.max_time is None:
            return Timing(None, total, 0.0, exponent)
        return self.scale_up(probe, first, total, exponent, share)
