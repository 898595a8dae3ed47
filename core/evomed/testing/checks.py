"""The checks. Each runs a small algorithm that holds the plugin."""

import pickle
import random
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from evomed import EvomedError, Interrupted, Run, catalogue, check_name, hookimpl
from evomed.roles import name_of, roles_of
from evomed.testing.contracts import ConformanceError, Contracts, contents, require
from evomed.testing.trial import Trial, outcome


def check_plugin(
    plugin: object, others: Sequence[object] = (), *, skip: Collection[str] = (), **settings: Any
) -> None:
    """Raise `ConformanceError` if the plugin breaks a rule that evomed relies on.

    Parameters
    ----------
    others : list of plugins
        What it needs beside it, such as a representation other than real vectors. Roles that
        are still open get stand-ins.
    skip : names from `CHECKS`
    **settings
        For `evolve`; by default a few generations of 24 individuals.
    """
    for name in skip:
        check_name("check", name, CHECKS)
    trial = Trial.around(plugin, others, settings)
    for name, check in CHECKS.items():
        try:
            if name not in skip:
                check(trial)
        except (ConformanceError, EvomedError) as error:
            raise ConformanceError(f"{name_of(plugin)} fails the {name} check: {error}") from error


def _contracts(trial: Trial) -> None:
    trial.run(Contracts())


def _determinism(trial: Trial) -> None:
    def global_states() -> str:
        return repr([random.getstate(), contents([*np.random.get_state()])])  # noqa: NPY002

    before, first = global_states(), outcome(trial.run())
    require(global_states() == before, "it uses a global generator; draw from deme.rng or seeds")
    require(
        outcome(trial.run()) == first,
        "the same seed gave another result; draw from deme.rng, and keep state in deme.state",
    )
    plugin, *others = trial.plugins
    if not getattr(plugin, "affects_result", True) or "map" in roles_of(plugin):
        require(outcome(Trial(others, trial.settings).run()) == first, "it affects the result")


def _pieces(trial: Trial) -> None:
    result = trial.run(max_generations=1)
    genes, evaluate = result.population.genes, result.algorithm.evaluate
    seeds = np.random.default_rng(0).bit_generator.random_raw(len(genes))
    whole = evaluate(genes, seeds).cost
    alone = [evaluate(genes[row : row + 1], seeds[row : row + 1]).cost for row in range(len(genes))]
    require(
        np.array_equal(whole, np.concatenate(alone)),
        "a row's cost must depend on its genes and its seed alone, not on the rest of the batch",
    )
    limit = np.full(len(genes), np.sort(whole[:, 0])[len(whole) // 2])
    limited, above = evaluate(genes, seeds, limit).cost[:, 0], whole[:, 0] > limit
    require(
        ((limited == whole[:, 0]) | (above & (limited > limit))).all(),
        "a cost within the limit must be exact, and one above it must stay above",
    )


def _pickling(trial: Trial) -> None:
    # The owner of `map` stays behind.
    if "map" in roles_of(trial.plugins[0]):
        return
    try:
        plugin = pickle.loads(pickle.dumps(trial.plugins[0]))
    except Exception as error:
        raise ConformanceError(f"it must pickle to reach workers: {error}") from error
    copied = Trial([plugin, *trial.plugins[1:]], trial.settings)
    require(outcome(copied.run()) == outcome(trial.run()), "a pickled copy gave another result")


class _CtrlC:
    affects_result = False

    def __init__(self, generation: int) -> None:
        self.generation = generation

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        if run.generation >= self.generation and not run.stop_reason:
            raise KeyboardInterrupt


def _resume(trial: Trial) -> None:
    whole, checkpoint = trial.run(), catalogue().component("checkpoint")
    half = (len(whole.logbook) - 1) // 2
    with TemporaryDirectory() as folder:
        saving = checkpoint(Path(folder, "interrupted"))
        with suppress(Interrupted):
            trial.run(saving, _CtrlC(half))
        # Another run in between shows up state that the plugin keeps in itself.
        trial.run(max_generations=1, seed=1)
        require(
            outcome(trial.run(saving)) == outcome(whole),
            "a resumed run gave another result; keep state in deme.state or run.state",
        )
        trial.run(saving := checkpoint(Path(folder, "short")), max_generations=half)
        try:
            longer = trial.run(saving)
        except EvomedError as refusal:
            require("schedule" in str(refusal), str(refusal))
        else:
            require(
                outcome(longer) == outcome(whole),
                "its course depends on the run's limits, so it must declare scheduled = True",
            )


CHECKS: dict[str, Callable[[Trial], None]] = {
    "contracts": _contracts,
    "determinism": _determinism,
    "pieces": _pieces,
    "pickling": _pickling,
    "resume": _resume,
}
"""The checks that `check_plugin` runs, by the names that its `skip` takes."""
