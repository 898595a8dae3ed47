import pickle
import subprocess
import sys

import numpy as np

from evomed_plugins import Trees, primitive_set
from evomed_plugins.engine.lanes import MIN_WIDTH, WIDTH
from evomed_plugins.expressions.functions import BUILT_IN
from evomed_plugins.fitness.rows import Rows
from tree_helpers import breeding

# Only the width is made up: LLVM still compiles for this processor.
ELSEWHERE = """import pickle, sys
from evomed_plugins.engine import compilation
compilation.cpu_features = lambda: sys.argv[1]
from evomed_plugins.fitness.rows import Rows
data, calls = pickle.load(sys.stdin.buffer)
rows = Rows(*data)
found = [getattr(rows, name)(*given) for name, *given in calls]
pickle.dump((rows.blocks.shape[2], found), sys.stdout.buffer)
"""


def test_the_other_width_gives_the_very_same_numbers():
    rng, trees = np.random.default_rng(0), Trees(primitive_set(3, BUILT_IN))
    data = rng.normal(size=(700, 3)), rng.normal(size=700), rng.random(700)
    genes = breeding(trees, 300)[0].population.genes
    calls = [
        ("outputs", trees, genes),
        ("moments", trees, genes),
        ("losses", trees, genes, -np.inf, np.inf, None, 1),
        ("losses", trees, genes, -1, 1, np.full(300, 3.0), 1),
    ]
    command = [sys.executable, "-c", ELSEWHERE, "+avx512f" if WIDTH == MIN_WIDTH else "+avx2"]
    done = subprocess.run(command, input=pickle.dumps((data, calls)), stdout=subprocess.PIPE)
    width, found = pickle.loads(done.stdout)
    assert width != WIDTH
    for theirs, (name, *given) in zip(found, calls, strict=True):
        np.testing.assert_array_equal(getattr(Rows(*data), name)(*given), theirs)
