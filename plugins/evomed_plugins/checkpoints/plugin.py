"""The plugin that saves and resumes a run."""

import math
import os
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Array, Batch, Deme, EvomedError, Run, hookimpl
from evomed.roles import name_of
from evomed_plugins.backends.home import at_home
from evomed_plugins.checkpoints.encoding import pack, unpack
from evomed_plugins.checkpoints.journal import Journal
from evomed_plugins.checkpoints.outdated import set_aside, with_outdated
from evomed_plugins.checkpoints.settings import describe, differences, is_scheduled, settings_of
from evomed_plugins.checkpoints.snapshot import Snapshot, restore

SECONDS_BETWEEN_WRITES = 1.0
MAX_SHARE_OF_TIME = 0.1
CUT_SHORT = ("time", "interrupted")


@dataclass(frozen=True)
class Checkpoint:
    """Save the run about once a second, and resume it exactly if the file exists.

    Parameters
    ----------
    path : str or path
        The journal, which may hold many runs.
    stage : str
        This run's name in the journal.
    key : str or dict, optional
        What all stages of a journal must share, such as a `fingerprint` of a fit's data and
        settings. If it is a dict of those, a refusal names the entry that differs.
    revision : int
        Raise it when a release changes the search. A stage of a lower revision that cannot be
        resumed exactly is then kept, and its individuals become the first population.
    """

    path: str | os.PathLike[str]
    stage: str = "run"
    key: str | Mapping[str, object] | None = None
    revision: int = 0
    affects_result: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise EvomedError(f"a checkpoint needs the path of a file, not {self.path!r}")
        if not isinstance(self.stage, str):
            raise EvomedError(f"a checkpoint's stage must be text, not {self.stage!r}")

    # Last, so that what other plugins put into a new run's state gives way to what was saved.
    @hookimpl(trylast=True)
    def evomed_start(self, run: Run) -> None:
        if "checkpoint" in run.scratch:
            raise EvomedError("a run can have only one checkpoint")
        run.scratch["checkpoint"] = _Stage(self, run)
        run.scratch["checkpoint"].resume()

    # A resumed run begins by observing, so it must be saved as it was before any observer saw it.
    @hookimpl(wrapper=True, tryfirst=True)
    def evomed_observe(self, run: Run) -> Generator[None, list[str], list[str]]:
        run.scratch["checkpoint"].note()
        reasons = yield
        run.scratch["checkpoint"].save_if_due()
        return reasons

    @hookimpl(wrapper=True, tryfirst=True)
    def evomed_populate(self, deme: Deme, algorithm: Algorithm) -> Generator[None, Array, Array]:
        genes = yield
        if self.revision:
            genes = with_outdated(genes, Journal(self.path), self.stage, deme, algorithm)
        if np.asarray(genes).dtype == object:
            # What cannot be saved is refused before any work is spent on it.
            pack(Batch(genes=genes), algorithm.representation)
        return genes

    @hookimpl
    def evomed_pause(self, run: Run) -> None:
        run.scratch["checkpoint"].save()


class _Stage:
    """One run's place in the journal.

    `boundary` is the latest state that a run with higher limits also passes through. `ahead` is
    a later one that this run's own limits have shaped, such as an end within a generation.
    """

    def __init__(self, checkpoint: Checkpoint, run: Run) -> None:
        self.journal, self.name, self.run = Journal(checkpoint.path), checkpoint.stage, run
        algorithm, key = run.algorithm, checkpoint.key
        parts = key if isinstance(key, Mapping) else {} if key is None else {"the key": key}
        limits = {name: getattr(algorithm, name) for name in ("max_generations", "max_evaluations")}
        self.header: dict[str, Any] = {
            "key": {str(name): describe(value) for name, value in parts.items()},
            "settings": settings_of(run),
            "revision": checkpoint.revision,
            "limits": {name: limit and int(limit) for name, limit in limits.items()},
        }
        self.boundary = Snapshot.of(run)
        self.ahead: Snapshot | None = None
        self.observed: int | None = None
        self.unsaved, self.due = False, 0.0

    def resume(self) -> None:
        headers, state = at_home(self.journal.read, self.name)
        saved = headers.pop(self.name, None)
        changes = differences(saved["settings"], self.header["settings"]) if saved else ""
        if saved and self._is_older(saved) and (changes or saved["key"] != self.header["key"]):
            set_aside(self.journal, self.name, saved, state, self.header, self.run.algorithm)
            saved, changes = None, ""
        headers = {name: each for name, each in headers.items() if not self._is_older(each)}
        self._check_key(saved or next(iter(headers.values()), self.header), changes)
        self.header["provisional"] = bool(self.header["key"]) and any(
            other["stop_reason"] in CUT_SHORT for other in headers.values()
        )
        # This stage may have been built on the result of one that has since gone further.
        if saved is None or state is None or (saved["provisional"] and self._differs(saved)):
            return
        if changes:
            raise self.journal.refusal(f"was written for another run: {changes}")
        self.header["provisional"] |= saved["provisional"]
        try:
            states = unpack(state, self.run.algorithm.representation)
        except Exception as error:
            raise self.journal.damaged(repr(error)) from error
        same_limits = saved["limits"] == self.header["limits"]
        if not same_limits:
            self._check_limits(saved, states["boundary"])
        self.boundary = Snapshot.from_whole(states["boundary"])
        if same_limits and states["ahead"]:
            self.ahead = Snapshot.from_whole(states["ahead"])
            self.run.stop_reason = states["ahead"]["stop_reason"]
        restore(self.run, (self.ahead or self.boundary).whole())
        self.observed, self.run.scratch["told"] = self.run.generation, states.get("told", [])

    def note(self) -> None:
        run = self.run
        # A generation is observed again on resuming, and after an observer's reason to stop.
        if run.stop_reason in CUT_SHORT or self.observed == run.generation:
            return
        if self.ahead or self._was_shaped_by_limits():
            self.ahead = Snapshot.of(run)
        else:
            self.boundary = Snapshot.of(run)
        self.observed, self.unsaved = run.generation, True

    def _was_shaped_by_limits(self) -> bool:
        """Whether the last epoch might have gone otherwise under higher limits."""
        run, algorithm, before = self.run, self.run.algorithm, self.boundary.state
        if run.stop_reason == "generations" and (
            run.generation % algorithm.declared("migrate", "interval", 1)
        ):
            return True
        if algorithm.max_evaluations is None:
            return False
        # Demes share what is left by size. None ran out if all used less than the least share.
        sizes = [deme["size"] for deme in before["demes"] if deme["size"]] or [1]
        least = (algorithm.max_evaluations - before["evaluations"]) * min(sizes) // sum(sizes)
        return bool(run.evaluations - before["evaluations"] >= least)

    def save_if_due(self) -> None:
        reason = self.run.stop_reason
        if (self.unsaved or reason in CUT_SHORT) and (reason or time.monotonic() >= self.due):
            self.save()

    def save(self) -> None:
        began, run = time.monotonic(), self.run
        states = {"boundary": self.boundary.whole(), "ahead": self.ahead and self.ahead.whole()}
        state = pack(states | {"told": run.told}, run.algorithm.representation)
        at_home(
            self.journal.write, self.name, self.header | {"stop_reason": run.stop_reason}, state
        )
        pause = max(SECONDS_BETWEEN_WRITES, (time.monotonic() - began) / MAX_SHARE_OF_TIME)
        self.unsaved, self.due = False, began + pause

    def _is_older(self, saved: dict[str, Any]) -> bool:
        return bool(saved.get("revision", 0) < self.header["revision"])

    def _differs(self, saved: dict[str, Any]) -> bool:
        return any(saved[part] != self.header[part] for part in ("settings", "limits"))

    def _check_key(self, saved: dict[str, Any], changes: str) -> None:
        if saved["key"] != self.header["key"]:
            named = [differences(saved["key"], self.header["key"]), changes]
            detail = "; ".join(filter(None, named)) or "the key differs"
            raise self.journal.refusal(f"was written for other data or settings: {detail}")

    def _check_limits(self, saved: dict[str, Any], boundary: dict[str, Any]) -> None:
        algorithm, was, now = self.run.algorithm, saved["limits"], self.header["limits"]
        reached = {
            "max_generations": len(boundary["logbook"]) - 1,
            "max_evaluations": boundary["evaluations"],
        }
        if "setup" in algorithm.owners:
            # Demes share the evaluations out, so a lower limit might have stopped one earlier.
            reached["max_evaluations"] = was["max_evaluations"] or math.inf
        changed = differences(*({k: str(v) for k, v in each.items()} for each in (was, now)))
        if any(now[name] is not None and now[name] < reached[name] for name in now):
            raise self.journal.refusal(f"was written for a longer run: {changed}")
        if scheduled := next(filter(is_scheduled, algorithm.everything), None):
            raise self.journal.refusal(
                f"was written for another run: {changed}, on which the schedule of "
                f"{name_of(scheduled)} depends"
            )
