"""Every combination of variants, problems and seeds, as one job."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError, Interrupted, Result, evolve, map_plugin, override, steps
from evomed.errors import check_number
from evomed_plugins.backends.home import at_home
from evomed_plugins.checkpoints.fingerprint import fingerprint, own_module_members
from evomed_plugins.checkpoints.journal import Journal
from evomed_plugins.checkpoints.plugin import Checkpoint

Key = tuple[str, str, int]


def study(
    variants: Mapping[str, Any],
    problems: Mapping[str, Any],
    seeds: int | Iterable[int] = 10,
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    pool: Any = None,
    **settings: Any,
) -> pd.DataFrame:
    """Run every variant on every problem with every seed, and return one row a run.

    Ctrl-C raises `Interrupted`, whose `so_far` has the rows of the finished runs.

    Parameters
    ----------
    variants, problems : dicts by name
        Each value is a list of plugins, or a dict of "plugins" and settings of its own. A
        variant's plugins and settings override its problem's. A problem with several objectives
        needs `Hypervolume`, which is then the score.
    seeds : int or list of int
        How many, counted from 0, or which.
    checkpoint : path, optional
        With it, the same call goes on where it stopped, and a larger study adds only its new runs.
    n_jobs : int, optional
        Runs at once. Under `evomed launch`, the pool is used instead.
    pool : map plugin, optional
        Such as an `ExecutorPool`, in place of either.
    **settings
        For `evolve`.
    """
    if not isinstance(seeds, Iterable):
        check_number("seeds", seeds, 1, whole=True)
        seeds = range(seeds)
    seeds = list(seeds)
    if not seeds or len(set(seeds)) < len(seeds):
        raise EvomedError(f"a study needs different seeds, not {seeds}")
    for seed in seeds:
        check_number("seed", seed, 0, whole=True)
    job = _Job(
        _combine(_read(variants, "variants"), _read(problems, "problems"), settings), checkpoint
    )
    keys = [(*names, int(seed)) for names in job.runs for seed in seeds]
    rows = job.finished(keys)
    missing = [key for key in keys if key not in rows]
    try:
        rows |= zip(missing, (pool or map_plugin(n_jobs)).map(_run, job, missing), strict=True)
    except Interrupted as interrupt:
        rows |= zip(missing, interrupt.so_far, strict=True)
        raise Interrupted(pd.DataFrame([rows[key] for key in keys if rows[key]])) from interrupt
    return pd.DataFrame([rows[key] for key in keys])


def _read(given: Mapping[str, Any], what: str) -> dict[str, dict[str, Any]]:
    tables = {
        str(name): dict(each) if isinstance(each, Mapping) else {"plugins": each}
        for name, each in (given.items() if isinstance(given, Mapping) else ())
    }
    if not tables or not all(isinstance(t.get("plugins"), list | tuple) for t in tables.values()):
        raise EvomedError(f"{what} must be a dict of names and lists of plugins, not {given!r:.80}")
    return tables


def _combine(
    variants: dict[str, Any], problems: dict[str, Any], settings: dict[str, Any]
) -> dict[tuple[str, str], dict[str, Any]]:
    """`evolve`'s arguments for each pair. Any that does not fit is refused before the first run."""
    runs = {}
    for problem, its in problems.items():
        for variant, own in variants.items():
            plugins = override(its["plugins"], own["plugins"])
            runs[variant, problem] = arguments = settings | its | own | {"plugins": plugins}
            with _naming(f"{variant} on {problem}"):
                if "seed" in arguments:
                    raise EvomedError("there is no setting 'seed'; a study takes seeds")
                steps(**arguments, seed=0)
    return runs


@contextmanager
def _naming(run: str) -> Iterator[None]:
    try:
        yield
    except EvomedError as error:
        raise EvomedError(f"{run}: {error}") from error


@dataclass(eq=False)
class _Job:
    """The journal has a stage for each finished run. One under way has a file beside it."""

    runs: dict[tuple[str, str], dict[str, Any]]
    path: str | os.PathLike[str] | None
    digests: dict[tuple[str, str], str] = field(default_factory=dict)

    def finished(self, keys: list[Key]) -> dict[Key, Any]:
        if self.path is None:
            return {}
        for names, arguments in self.runs.items():
            self.digests[names] = fingerprint(arguments | own_module_members(arguments))
        journal = Journal(self.path)
        headers, _ = journal.read("")
        if any("row" not in header for header in headers.values()):
            raise journal.refusal("is not a study's")
        saved = {key: headers[name] for key in keys if (name := json.dumps(key)) in headers}
        for (variant, problem, _), header in saved.items():
            if header["digest"] != self.digests[variant, problem]:
                raise journal.refusal(f"has {variant} on {problem} with other plugins or settings")
        return {key: header["row"] for key, header in saved.items()}


def _run(job: _Job, key: Key) -> dict[str, Any]:
    (variant, problem, seed), began = key, time.process_time()
    arguments = dict(job.runs[variant, problem])
    if job.path is not None:
        under_way = Path(f"{os.fspath(job.path)}.{fingerprint([key, job.digests[key[:2]]])[:16]}")
        arguments["plugins"] = [*arguments["plugins"], Checkpoint(under_way)]
    with _naming(f"{variant} on {problem}, seed {seed}"):
        try:
            result = evolve(**arguments, seed=seed)
        except Interrupted:
            # A run that was cut short must not pass for a row.
            raise KeyboardInterrupt from None
        row = {"variant": variant, "problem": problem, "seed": seed} | _scores(result)
    row |= {"cpu_seconds": time.process_time() - began, "history": row.pop("history")}
    if job.path is not None:
        header = {"key": {}, "digest": job.digests[key[:2]], "row": row}
        at_home(Journal(job.path).write, json.dumps(key), header, b"")
        at_home(under_way.unlink)
    return row


def _scores(result: Result) -> dict[str, Any]:
    logbook, sign = result.logbook, -1.0
    if result.winner.cost.shape[1] == 1:
        sign = result.algorithm.as_fitness(1).item()
        curve = sign * np.minimum.accumulate(sign * np.array(logbook.select("best")))
        score = result.best_fitness if result.feasible else sign * np.inf
    elif "hypervolume" in logbook[-1]:
        score = (curve := np.array(logbook.select("hypervolume")))[-1]
    else:
        raise EvomedError("a problem with several objectives needs a Hypervolume among its plugins")
    changes = np.flatnonzero(np.append(True, curve[1:] != curve[:-1])).tolist()
    return {
        "score": float(score),
        "maximise": sign < 0,
        "feasible": result.feasible,
        "evaluations": result.n_evaluations,
        "generations": len(logbook) - 1,
        "stop_reason": result.stop_reason,
        "history": [[logbook[row]["total_evals"], float(curve[row])] for row in changes],
    }
