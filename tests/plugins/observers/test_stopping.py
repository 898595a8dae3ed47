import numpy as np
import pytest

import evomed_plugins as ep
from evomed import evolve
from toy_problems import GA, bits, reals


def scripted(values, maximise):
    """A problem whose whole generation has the next of these values as its fitness."""
    script = iter([*values, *[values[-1]] * 50])
    return [*bits(fitness=ep.BatchFitness(lambda g: np.full(len(g), next(script)), maximise)), *GA]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("tolerance", "last"), [(0, 8), (0.5, 7), (1, 3)])
def test_stagnation_counts_from_the_last_real_gain(sign, tolerance, last):
    plugins = scripted(sign * np.array([0, 0, 0.6, 0.6, 1.2, 1.3]), maximise=sign > 0)
    result = evolve([*plugins, ep.Stagnation(3, tolerance)])
    assert (result.stop_reason, result.logbook[-1]["gen"]) == ("stagnation", last)


def test_target_stops_at_the_first_generation_that_reaches_it():
    result = evolve([*bits(), *GA, ep.Target(23)], seed=0)
    before, last = result.logbook.select("best")[-2:]
    assert (result.stop_reason, before < 23 <= last) == ("target", True)
    result = evolve([*reals(), *GA, ep.Target(0.1)], seed=0)
    before, last = result.logbook.select("best")[-2:]
    assert (result.stop_reason, before > 0.1 >= last) == ("target", True)
