import random
from functools import partial
from types import SimpleNamespace

import numpy as np
from deap import gp

from evomed import Batch, Deme
from evomed_plugins import primitive_set


class Dose(float):
    pass


def lopsided():
    """The root's type has functions only, `str` has terminals only, and one type is a subtype."""
    primitives = gp.PrimitiveSetTyped("lopsided", [float, Dose, str], bool)
    for name, takes, gives in [
        ("above", [float, float], bool),
        ("both", [bool, bool], bool),
        ("lookup", [str, Dose], float),
        ("double", [Dose], Dose),
        ("choose", [bool, float, float, float], float),
    ]:
        primitives.addPrimitive(partial(print), takes, gives, name)
    primitives.addEphemeralConstant("level", partial(random.gauss, 0, 1), float)
    return primitives


SETS = {"hybrid": partial(primitive_set, 4), "no boolean leaf": lopsided}


def breeding(trees, size, seed=0):
    """A deme of random trees, and the little of an algorithm that operators read."""
    algorithm = SimpleNamespace(representation=trees, n_jobs=1)
    deme = Deme(size, np.random.default_rng(seed))
    deme.population = Batch(genes=trees.evomed_populate(size, deme, algorithm))
    return deme, algorithm


def assert_valid(trees, genes):
    """Judge types and caps on DEAP's trees; then all cached sizes and the padding, by bytes."""
    decoded = [trees.decode(row) for row in genes]
    for tree in decoded:
        required = [trees.primitives.ret]
        for node in tree:
            assert issubclass(node.ret, required.pop())
            required += reversed(getattr(node, "args", ()))
        assert not required
        assert tree.height < trees.max_depth
        assert len(tree) <= trees.max_length
    assert trees.encode(decoded).tobytes() == genes.tobytes()
