"""The primitives of Kim and Choi's Table 2, with its types mended.

A kernel is an `Expression` whose inputs are two rows. Functions that act on each element are
those of formulas, protection included. The others are named here and computed in `gram`.
"""

import hashlib
import random
from collections.abc import Iterable
from typing import Any

import numpy as np
from deap import gp

from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import suggestion
from evomed_plugins.expressions.functions import BUILT_IN, Function
from evomed_plugins.representations.trees.terminals import Uniform

ORDERS = (1.0, 1.5, 3.0)
# Few enough to survive the rounding of a kernel's numbers.
SEEDS = 1000


class Vector:
    """The type of a row, and of whatever is as long as one."""


class Order:
    """The type of a p-norm's p."""


class Seed:
    """The type of the number that stands for a random vector."""


class VectorFunction(Function):
    """A function that takes or makes a whole vector."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _vector_function, (self.name,)


dot = VectorFunction("dot", (Vector, Vector), float)
norm = VectorFunction("norm", (Vector,), float)
p_norm = VectorFunction("p_norm", (Vector, Order), float)
distance = VectorFunction("distance", (Vector, Vector), float)
p_distance = VectorFunction("p_distance", (Vector, Vector, Order), float)
mahalanobis = VectorFunction("mahalanobis", (Vector, Vector), float)
random_vector = VectorFunction("random_vector", (Seed,), Vector)
VECTOR_FUNCTIONS = {
    each.name: each
    for each in (dot, norm, p_norm, distance, p_distance, mahalanobis, random_vector)
}


def _vector_function(name: str) -> Function:
    return VECTOR_FUNCTIONS[name]


def _table() -> dict[str, tuple[Function, Iterable[type], type]]:
    table: dict[str, tuple[Function, Iterable[type], type]] = {}
    for name in "add", "sub", "mul", "div", "pow":
        table[f"ss{name}"] = BUILT_IN[name], (float, float), float
    for name in "add", "sub":
        table[f"vv{name}"] = BUILT_IN[name], (Vector, Vector), Vector
    for name in "mul", "div", "pow":
        table[f"vs{name}"] = BUILT_IN[name], (Vector, float), Vector
    table["svmul"] = BUILT_IN["mul"], (float, Vector), Vector
    for name in "sin", "cos", "tan", "exp", "log", "neg", "abs", "sqrt":
        table[f"s{name}"] = BUILT_IN[name], (float,), float
        table[f"v{name}"] = BUILT_IN[name], (Vector,), Vector
    papers_names = {
        "norm": "norm2",
        "distance": "norm2dist",
        "p_distance": "p_normdist",
        "mahalanobis": "mhdist",
    }
    for name, function in VECTOR_FUNCTIONS.items():
        table[papers_names.get(name, name)] = function, function.takes, function.gives
    return table


# By the paper's name: the function, the types that it takes, and the one that it gives.
PRIMITIVES = _table()


def _draw_seed() -> int:
    return random.randrange(SEEDS)


def vector_of(seed: float, length: int) -> Array:
    """Numbers in [−1, 1). Saved kernels rely on them, and numpy's streams may change."""
    stream = hashlib.shake_128(str(int(seed)).encode()).digest(2 * length)
    return np.asarray(np.frombuffer(stream, "<i2") / 2**15)


def kernel_primitives(functions: Iterable[str] | None = None) -> gp.PrimitiveSetTyped:
    """A typed set for kernels of the rows x and y.

    Parameters
    ----------
    functions : list of names, optional
        From `PRIMITIVES`, such as "ssadd", "vsin" or "norm2dist"; by default all of them.
    """
    if isinstance(functions, str):
        raise EvomedError(f"functions must be a list of names, not the text {functions!r}")
    primitives = gp.PrimitiveSetTyped("kernel", [Vector, Vector], float)
    primitives.renameArguments(ARG0="x", ARG1="y")
    primitives.addEphemeralConstant("random_scalar", Uniform(-2.0, 2.0), float)
    primitives.addEphemeralConstant("seed", _draw_seed, Seed)
    for order in ORDERS:
        primitives.addTerminal(order, Order, f"p{order:g}".replace(".", "_"))
    for name in PRIMITIVES if functions is None else dict.fromkeys(functions):
        if name not in PRIMITIVES:
            hint = suggestion(str(name), PRIMITIVES)
            raise EvomedError(f"kernels have no function {name!r}; {hint}")
        function, takes, gives = PRIMITIVES[name]
        primitives.addPrimitive(function, list(takes), gives, name)
    if not any(Vector in each.args for each in primitives.primitives[float]):
        raise EvomedError('a kernel needs a function from vectors to a number, such as "dot"')
    return primitives
