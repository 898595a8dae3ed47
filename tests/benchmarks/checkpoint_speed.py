"""What a checkpoint costs a run, and what a write costs in a journal of many stages."""

import tempfile
import time
from pathlib import Path

import numpy as np

import evomed_plugins as ep
from evomed import evolve
from evomed_plugins.checkpoints.journal import Journal
from evomed_plugins.recipes.problems import OneMax


def seconds(function, *arguments, **keywords):
    began = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - began


def main(folder):
    X = np.random.default_rng(0).normal(size=(700, 8))
    trees = [ep.Trees(ep.primitive_set(8)), ep.TypedCrossover(), ep.TreeMutation()]
    runs = {
        "1,000 trees": ([*trees, ep.MeanSquaredError(X, X[:, 0] * X[:, 1])], 1000, 600),
        "100 bit strings": ([ep.BitStrings(100), ep.BitFlip(), OneMax()], 100, 8000),
    }
    for name, (plugins, size, generations) in runs.items():
        plugins = [*plugins, ep.Tournament(), ep.ElitistReplacement()]
        settings = {"population_size": size, "max_generations": generations, "seed": 0}
        evolve(plugins, max_generations=1)
        times = []
        for repeat in range(3):
            saved = [*plugins, ep.Checkpoint(folder / f"{name} {repeat}")]
            times.append([seconds(evolve, each, **settings) for each in (plugins, saved, saved)])
        plain, saving, replay = np.min(times, axis=0)
        print(f"{name}: {plain:.2f} s, {saving:.2f} s with a checkpoint, {replay:.3f} s to replay")

    headers, state = Journal(folder / "1,000 trees 0").read("run")
    journal = Journal(folder / "stages")
    times = [seconds(journal.write, str(n), headers["run"], state) for n in range(400)]
    print(
        f"writing {len(state):,} bytes: {1000 * np.median(times[:20]):.1f} ms among the first "
        f"stages, {1000 * np.median(times[-20:]):.1f} ms among 400; "
        f"checking all 400: {1000 * seconds(journal.read, '0'):.0f} ms"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
