"""Kernels written as DEAP writes them, and a table to try them on."""

from types import SimpleNamespace

import numpy as np
from deap import gp

from evomed_plugins import Trees
from evomed_plugins.representations.kernels.expressions import to_kernel
from evomed_plugins.representations.kernels.primitives import kernel_primitives

TREES = Trees(kernel_primitives(), max_depth=8, max_length=25)
ALGORITHM = SimpleNamespace(representation=TREES)
RBF = "sexp(ssmul(-0.1, sspow(norm2dist(x, y), 2.0)))"


def genes_of(*texts):
    return TREES.encode(gp.PrimitiveTree.from_string(text, TREES.primitives) for text in texts)


def kernel_of(text):
    return to_kernel(TREES, genes_of(text)[0])


def table(rows=90, features=4, classes=2, seed=0):
    """Synthetic rows, of which the higher classes are rarer."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    risk = X[:, 0] + 0.5 * X[:, 1] + rng.normal(0, 0.6, rows)
    return X, np.digitize(risk, np.quantile(risk, np.linspace(0, 1, classes + 1)[1:-1] ** 0.6))
