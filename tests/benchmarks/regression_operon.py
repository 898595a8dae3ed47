"""Operon with Levenberg-Marquardt and NSGA-II, stopped after so many CPU seconds."""

import time
from unittest import mock

import numpy as np
import pyoperon
from pyoperon.sklearn import SymbolicRegressor

# evomed's log and sqrt take the absolute value first.
SYMBOLS = {"log": "logabs", "sqrt": "sqrtabs"}
NEVER = 10**15


def fit_operon(X, y, functions, seconds, seed):
    """The model and its CPU seconds. Operon's own `max_time` counts whole seconds on the wall.

    Its choice from the front, by description length, needs the size of the noise. The default
    of 1 would make it choose by the target's units, so it gets its best model's training error.
    """
    made = {}

    def keeping(name):
        kind = getattr(pyoperon, name)
        return mock.patch.object(pyoperon, name, lambda *given: made.setdefault(name, kind(*given)))

    class Timed(pyoperon.NSGA2Algorithm):
        def Run(self, rng, callback, threads, warm_start):
            def after_generation():
                if time.process_time() - start >= seconds:
                    made["MultiEvaluator"].Budget = 0

            super().Run(rng, after_generation, threads, warm_start)
            unexplained = 1 + min(each.GetFitness(0) for each in self.BestFront)
            noise = y.std() * np.sqrt(max(unexplained, np.finfo(np.float32).eps ** 2))
            made["MinimumDescriptionLengthEvaluator"].Sigma = [noise]

    model = SymbolicRegressor(
        allowed_symbols=",".join([*(SYMBOLS.get(f, f) for f in functions), "constant", "variable"]),
        objectives=["r2", "length"],
        optimizer="lm",
        optimizer_iterations=5,
        generations=NEVER,
        max_evaluations=NEVER,
        n_threads=1,
        random_state=seed + 1,
    )
    with (
        mock.patch.object(pyoperon, "NSGA2Algorithm", Timed),
        keeping("MultiEvaluator"),
        keeping("MinimumDescriptionLengthEvaluator"),
    ):
        start = time.process_time()
        model.fit(X, y)
    return model, time.process_time() - start
