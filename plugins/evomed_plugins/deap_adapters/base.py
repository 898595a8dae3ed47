"""What the adapters share: finding the function, and calling it reproducibly."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

from deap import base, gp, tools

from evomed import Array, Deme, EvomedError, check_name
from evomed.roles import name_of
from evomed_plugins.global_random import seeded_globals

DeapFunction = Callable[..., Any] | str

OPERATORS: dict[str, Callable[..., Any]] = {
    name: function
    for module in (tools, gp)
    for name, function in vars(module).items()
    if name.startswith(("sel", "cx", "mut")) and callable(function)
    # Both modules have this one; a name means the one for sequences.
    if (module, name) != (gp, "cxOnePoint")
}


def find(function: DeapFunction) -> Callable[..., Any]:
    """A function, or DEAP's operator of that name. A recipe's text can reach nothing else."""
    if callable(function):
        return function
    check_name("DEAP operator", function, OPERATORS)
    return OPERATORS[function]


def innermost(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function within a toolbox's partial."""
    return innermost(function.func) if isinstance(function, partial) else function


@dataclass(frozen=True, eq=False)
class Adapter:
    """A function, or the name of one of DEAP's operators, with its keyword `params`."""

    function: DeapFunction
    params: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        function = find(self.function)
        try:
            # A toolbox's entry inherits a decorator's `__wrapped__`, which skips its arguments.
            inspect.signature(function, follow_wrapped=False).bind(
                *range(self.arguments), **self.params
            )
        except TypeError as error:
            raise EvomedError(f"{self.name} cannot be called so: {error}") from error
        except ValueError:
            pass  # A built-in function may have no signature.

    @property
    def arguments(self) -> int:
        """How many positional arguments the function is called with."""
        return 1

    @property
    def name(self) -> str:
        return name_of(innermost(find(self.function)))

    @cached_property
    def bound(self) -> Callable[..., Any]:
        return partial(find(self.function), **self.params)


def decode_all(representation: Any, genes: Array) -> list[Any]:
    """Fresh individuals, which DEAP's operators may change in place."""
    if hasattr(representation, "decode_all"):
        return list(representation.decode_all(genes))
    if hasattr(representation, "decode"):
        return [representation.decode(row) for row in genes]
    return list(genes.tolist())


class _Fitness(base.Fitness):  # type: ignore[misc]
    def __gt__(self, other: "_Fitness") -> Any:
        # DEAP's takes two calls, and tournaments do little else.
        return self.wvalues > other.wvalues


@cache
def fitness_class(weights: tuple[float, ...]) -> type:
    return type("Fitness", (_Fitness,), {"weights": weights})


class _OrderedSet(dict[Any, None]):
    def __init__(self, items: Iterable[Any] = ()) -> None:
        super().__init__(dict.fromkeys(items))

    def intersection(self, other: "_OrderedSet") -> "_OrderedSet":
        return _OrderedSet(item for item in self if item in other)


@contextmanager
def reproducibly(deme: Deme) -> Iterator[None]:
    """Let DEAP's code draw from the deme's generator."""
    with seeded_globals(int(deme.rng.bit_generator.random_raw())):
        # DEAP's typed crossovers pick from a set of classes, whose order follows their addresses
        # and so differs from process to process.
        gp.set = _OrderedSet
        try:
            yield
        finally:
            vars(gp).pop("set", None)
