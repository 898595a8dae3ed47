"""Starting from given individuals."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import gp

import evomed_plugins
from evomed import Algorithm, Array, Batch, Deme, EvomedError, hookimpl
from evomed.roles import name_of
from evomed_plugins.topologies.islands import Plans


@dataclass(frozen=True, eq=False)
class StartFrom:
    """Put given individuals into the first population. Demes are dealt them in turn.

    Parameters
    ----------
    individuals : list or Batch
        Vectors, DEAP trees or formulas as text; or a batch, such as an earlier run's population.
    names : list of str, optional
        The inputs' names in formulas; by default those of the primitive set.
    """

    individuals: Sequence[Any] | Batch
    names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.individuals, list | tuple | np.ndarray | Batch):
            raise EvomedError(f"StartFrom needs a list of individuals, not {self.individuals!r}")

    @hookimpl(wrapper=True)
    def evomed_setup(self, algorithm: Algorithm) -> Generator[None, Plans | None, Plans]:
        plans = (yield) or [(algorithm.population_size, {})]
        if not len(self.individuals):
            return plans
        genes = self._encode(algorithm.representation)
        turns = sorted((turn, deme) for deme, (size, _) in enumerate(plans) for turn in range(size))
        if len(genes) > len(turns):
            raise EvomedError(
                f"StartFrom has {len(genes)} individuals, but population_size is {len(turns)}"
            )
        homes = np.array([deme for _, deme in turns[: len(genes)]])
        dealt: Plans = []
        for deme, (size, state) in enumerate(plans):
            if "given" in state:
                raise EvomedError("a run can have one StartFrom; give it all the individuals")
            dealt.append((size, state | {"given": genes[homes == deme]} if size else state))
        return dealt

    @hookimpl(wrapper=True)
    def evomed_populate(self, deme: Deme) -> Generator[None, Array, Array]:
        genes = yield
        if (given := deme.state.pop("given", None)) is None:
            return genes
        if given.shape[1:] != genes.shape[1:]:
            raise EvomedError(
                f"StartFrom's genes have the shape {given.shape[1:]}, not {genes.shape[1:]}"
            )
        return np.concatenate([given, genes[len(given) :]], dtype=genes.dtype)

    def _encode(self, representation: Any) -> Array:
        individuals = self.individuals
        if not hasattr(representation, "encode"):
            return np.asarray(individuals.genes if isinstance(individuals, Batch) else individuals)
        if isinstance(individuals, Batch):
            # By way of individuals, so that the genes are held to this run's limits.
            individuals = [representation.decode(row) for row in individuals.genes]
        return np.asarray(
            representation.encode([self._read(i, representation) for i in individuals])
        )

    def _read(self, individual: Any, representation: Any) -> Any:
        is_tree = getattr(representation, "encoding", None) == "tree"
        if not isinstance(individual, str):
            if is_tree and not isinstance(individual, gp.PrimitiveTree):
                raise EvomedError(
                    f"trees start from DEAP trees or formulas, not {individual!r:.80}"
                )
            return individual
        if not is_tree:
            raise EvomedError(
                f"{name_of(representation)} cannot start from the text {individual!r}"
            )
        names = self.names or representation.primitives.arguments
        # Looked up only now, so that runs on vectors need not import the compiler.
        return evomed_plugins.to_tree(
            representation, evomed_plugins.parse_formula(individual, names)
        )
