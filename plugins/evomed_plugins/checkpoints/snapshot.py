"""A run's state at one moment, cheap enough to take in every generation."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Batch, Deme, Run


@dataclass(frozen=True)
class Snapshot:
    """Batches are read-only and a logbook's earlier rows final, so neither is copied."""

    state: dict[str, Any]
    logbook: list[dict[str, Any]]
    earlier_rows: int
    last_rows: list[dict[str, Any]]

    @classmethod
    def of(cls, run: Run) -> "Snapshot":
        state = {
            "rng": _generator_state(run.rng),
            "demes": [_deme_state(deme) for deme in run.demes],
            "state": _copy(run.state),
            "best": run.best,
            "chosen": run.chosen,
            "evaluations": run.evaluations,
            "stop_reason": run.stop_reason,
        }
        earlier = max(0, run.generation)
        return cls(state, run.logbook, earlier, [dict(row) for row in run.logbook[earlier:]])

    @classmethod
    def from_whole(cls, whole: dict[str, Any]) -> "Snapshot":
        return cls(whole, [], 0, whole["logbook"])

    def whole(self) -> dict[str, Any]:
        return self.state | {"logbook": self.logbook[: self.earlier_rows] + self.last_rows}


def restore(run: Run, saved: dict[str, Any]) -> None:
    """Put a run back to what `Snapshot.whole` gave, but for the reason to stop."""
    saved = _copy(saved)
    run.rng = _generator(saved["rng"])
    run.demes = [Deme(**deme | {"rng": _generator(deme["rng"])}) for deme in saved["demes"]]
    run.logbook[:] = saved["logbook"]
    run.state, run.evaluations = saved["state"], saved["evaluations"]
    run.chosen, run.best = saved["chosen"], saved["best"]


def _deme_state(deme: Deme) -> dict[str, Any]:
    changing = {"rng": _generator_state(deme.rng), "state": _copy(deme.state), "log": {**deme.log}}
    return vars(deme) | changing


def _copy(value: Any) -> Any:
    if type(value) is dict:
        return {name: _copy(each) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copy, value))
    return value if isinstance(value, int | float | str | Batch) else copy.deepcopy(value)


def _generator_state(rng: np.random.Generator) -> dict[str, Any]:
    # What `spawn` gives next depends on the seed sequence, not on the stream's state.
    sequence: Any = rng.bit_generator.seed_seq
    return {"stream": rng.bit_generator.state, "sequence": sequence.state}


def _generator(saved: dict[str, Any]) -> np.random.Generator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    stream = kinds[saved["stream"]["bit_generator"]](np.random.SeedSequence(**saved["sequence"]))
    stream.state = saved["stream"]
    return np.random.Generator(stream)
