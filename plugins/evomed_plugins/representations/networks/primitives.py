"""The DEAP primitive set for networks."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from deap import gp

from evomed import EvomedError
from evomed.errors import check_number, suggestion
from evomed_plugins.representations.networks.activations import ACTIVATIONS


def beside(left: object, right: object) -> str:
    """Both parts in one layer, with no new connection."""
    return f"({left} + {right})"


def before(left: object, right: object) -> str:
    """The left part feeds the right one."""
    return f"({left} > {right})"


@dataclass(frozen=True)
class _AnyOf:
    numbers: tuple[int, ...]

    def __call__(self) -> int:
        return random.choice(self.numbers)


def network_primitives(n_inputs: int, activations: Iterable[str] | None = None) -> gp.PrimitiveSet:
    """The set for networks over the inputs x0, x1 and so on, by default with all activations.

    A neuron is one ephemeral leaf whose value is its activation's position in `ACTIVATIONS`.
    Were each activation a leaf, neurons would crowd out few inputs and be lost among many.
    """
    check_number("n_inputs", n_inputs, 1, whole=True)
    if isinstance(activations, str):
        raise EvomedError(f"activations must be a list of names, not the text {activations!r}")
    known = list(ACTIVATIONS)
    names = known if activations is None else list(activations)
    for name in names:
        if name not in known:
            raise EvomedError(f"no activation is called {name!r}; {suggestion(str(name), known)}")
    primitives = gp.PrimitiveSet("network", n_inputs, prefix="x")
    primitives.addPrimitive(beside, 2)
    primitives.addPrimitive(before, 2)
    if names:
        primitives.addEphemeralConstant("neuron", _AnyOf(tuple(map(known.index, names))))
    return primitives


def direct_network(primitives: gp.PrimitiveSet, inputs: Sequence[int]) -> gp.PrimitiveTree:
    """The shallowest tree whose inputs feed the outputs directly: a regression on them."""
    if (half := len(inputs) // 2) == 0:
        return gp.PrimitiveTree([primitives.mapping[primitives.arguments[inputs[0]]]])
    left, right = (direct_network(primitives, part) for part in (inputs[:half], inputs[half:]))
    return gp.PrimitiveTree([primitives.mapping["beside"], *left, *right])
