"""A toolbox's own individuals as the genes."""

import array
import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from deap import base, creator, gp

from evomed import Array, Deme, EvomedError, hookimpl
from evomed_plugins.deap_adapters.base import innermost, reproducibly
from evomed_plugins.deap_adapters.plain_data import ATOMS, Codec
from evomed_plugins.global_random import seeded_globals

COMPARISONS = "__lt__", "__le__", "__gt__", "dominates"
FLAT, CONTAINERS = (array.array, gp.PrimitiveTree), (list, set)


def _deep_copy(value: Any) -> Any:
    """What `deepcopy` makes, but many times faster for a container of things that never change."""
    kind = type(value)
    if isinstance(value, base.Fitness) and vars(value).keys() == {"wvalues"}:
        fitness = object.__new__(kind)
        fitness.wvalues = value.wvalues
        return fitness
    is_flat = isinstance(value, FLAT) or (
        isinstance(value, CONTAINERS) and ATOMS.issuperset(map(type, value))
    )
    if not (is_flat and isinstance(kind, creator.MetaCreator)):
        return copy.deepcopy(value)
    twin = kind.__new__(kind)
    (twin.update if isinstance(value, set) else twin.extend)(value)
    for name, attribute in vars(value).items():
        vars(twin)[name] = _deep_copy(attribute)
    return twin


@dataclass(frozen=True, eq=False)
class DeapIndividuals:
    """Genes are an array of individuals. Operators get clones, so that none ever changes.

    Parameters
    ----------
    create, clone : the toolbox's `population` and `clone`
    functions : its other entries, through which a checkpoint finds the primitive sets
    """

    create: Callable[..., Sequence[Any]]
    clone: Callable[[Any], Any]
    functions: Sequence[Callable[..., Any]] = field(repr=False, compare=False)
    encoding: ClassVar[str] = "object"

    def new(self, count: int, state: dict[str, Any]) -> Sequence[Any]:
        return self.create(n=count)

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme) -> Array:
        with reproducibly(deme):
            return self.unevaluated(self.new(count, deme.state))

    @cached_property
    def samples(self) -> Sequence[Any]:
        """A few individuals, to see what they are made of."""
        with seeded_globals(0):
            samples = self.new(10, {})
        if not isinstance(getattr(samples[0], "fitness", None), base.Fitness):
            raise EvomedError(
                f"the toolbox makes individuals of type {type(samples[0]).__name__}, which have "
                "no fitness; give them one through creator.create"
            )
        kind = type(samples[0].fitness)
        if any(getattr(kind, name) is not getattr(base.Fitness, name) for name in COMPARISONS):
            raise EvomedError(
                f"{kind.__name__} compares in a way of its own, which selection here would "
                "ignore; use a plain Fitness, with a penalty for constraints"
            )
        return samples

    def unevaluated(self, individuals: Iterable[Any]) -> Array:
        """Genes for new individuals that nothing else holds."""
        genes = np.fromiter(individuals, object)
        for individual in genes:
            individual.fitness.wvalues = ()
        return genes

    def encode(self, individuals: Iterable[Any]) -> Array:
        kind = type(self.samples[0])
        return self.unevaluated(
            self.decode(i) if hasattr(i, "fitness") else kind(i) for i in individuals
        )

    def decode(self, individual: Any) -> Any:
        """A clone."""
        clone = _deep_copy(individual) if self._clones_deeply else self.clone(individual)
        # A Counter's copy leaves its attributes behind.
        clone.fitness.wvalues = individual.fitness.wvalues
        return clone

    def key(self, individual: Any) -> Any:
        """What equal individuals share, whatever their fitness and the order of a set."""
        if isinstance(individual, set | dict):
            return sorted(
                map(repr, individual.items() if isinstance(individual, dict) else individual)
            )
        if isinstance(individual, np.ndarray):
            return individual.tolist()
        try:
            _, items, attributes = self.dump_gene(individual)
        except EvomedError:
            return repr(individual)
        return attributes | {"fitness": None} if items is None else items

    def dump_gene(self, individual: Any) -> Any:
        return self._codec.dump(individual)

    def load_gene(self, saved: Any) -> Any:
        return self._codec.load(saved)

    dump_state, load_state = dump_gene, load_gene

    def __getstate__(self) -> dict[str, Any]:
        """With the classes that the toolbox's code looks up in `creator`, which a worker lacks."""
        created = [c for c in self._codec.classes.values() if isinstance(c, creator.MetaCreator)]
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        return settings | {"_created": created}

    @cached_property
    def _codec(self) -> Codec:
        return Codec([*self.samples, self.create, *self.functions])

    @cached_property
    def _clones_deeply(self) -> bool:
        return innermost(self.clone) is copy.deepcopy
