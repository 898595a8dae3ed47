"""A progress bar."""

import sys
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from evomed import Run, hookimpl


@dataclass(frozen=True)
class Progress:
    """Show the run's progress on standard error, if that is a terminal or `always` is set."""

    label: str = "evolving"
    always: bool = False
    affects_result = False

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        if "progress" not in run.scratch:
            # Offspring selection ends by stalling, long before its limit.
            ends_on_time = "cost_limit" not in run.algorithm.owners
            run.scratch["progress"] = tqdm(
                desc=self.label,
                total=run.algorithm.max_generations if ends_on_time else None,
                unit=" generations",
                file=sys.stderr,
                leave=False,
                disable=False if self.always else None,
            )
        bar = run.scratch["progress"]
        if not bar.disable:
            last = run.logbook[-1]
            status = f"best {np.ravel(last['best'])[0]:.5g}, {run.evaluations:,} evaluations"
            if "pressure" in last:
                status += f", pressure {last['pressure']:.0f}"
            bar.set_postfix_str(status, refresh=False)
            bar.update(run.generation - bar.n)
        if run.stop_reason:
            bar.close()
