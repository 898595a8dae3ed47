"""format_1.checkpoint was written by `evolved(stage, path, 4)`. It must always open as it is."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import evolve
from evomed_plugins.recipes.problems import OneMax

X = np.arange(20.0).reshape(10, 2)


def evolved(stage, path, generations):
    plugins = [ep.BitStrings(16), ep.BitFlip(), OneMax(), ep.Ring(2, interval=3)]
    if stage == "trees":
        trees = ep.Trees(ep.primitive_set(2, ["add", "mul"]), max_length=7)
        plugins = [trees, ep.TypedCrossover(), ep.MeanSquaredError(X, X[:, 0] ** 2)]
    plugins += [ep.GenderSpecific(), ep.ElitistReplacement(), ep.Checkpoint(path, stage, "key")]
    return evolve(plugins, population_size=8, max_generations=generations)


@pytest.mark.parametrize(("stage", "best"), [("islands", 12.0), ("trees", 5008.63525390625)])
def test_format_1_replays_and_goes_on(tmp_path, stage, best):
    path = shutil.copy(Path(__file__).with_name("format_1.checkpoint"), tmp_path)
    replayed = evolved(stage, path, 4)
    assert replayed.best_fitness == best
    longer = evolved(stage, path, 8)
    assert (longer.logbook[:4], len(longer.logbook)) == (replayed.logbook[:4], 9)
