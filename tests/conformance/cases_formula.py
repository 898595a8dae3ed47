import numpy as np

import evomed_plugins as ep
from conformance.cases_framework import case

TREES = ep.Trees(ep.primitive_set(3), max_length=9)
X = np.random.default_rng(0).normal(size=(200, 3))
ROWS = X, X[:, 0] * X[:, 1] > 0

CASES = {
    "constant-tuning": lambda _: case(
        ep.ConstantTuning(ep.LogLoss(*ROWS), sweeps=1, rate=0.5), TREES, ep.TreeMutation()
    ),
    "insert-mutation": lambda _: case(ep.InsertMutation(), TREES),
    "pareto-parsimony": lambda _: case(ep.ParetoParsimony(), TREES, ep.TreeMutation()),
    "size-archive": lambda _: case(ep.SizeArchive(), TREES, ep.TreeMutation()),
    "simplification": lambda _: case(ep.Simplification(ep.TreeMutation(), rate=0.5), TREES),
    "term-gain": lambda _: case(ep.TermGain(*ROWS, terms=X), TREES, ep.TreeMutation()),
}
