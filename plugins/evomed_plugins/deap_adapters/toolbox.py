"""From a DEAP toolbox to a whole algorithm."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from deap import tools

from evomed import Algorithm, Batch, Deme, EvomedError, call, check_name, check_number, hookimpl
from evomed.batch import Array
from evomed.roles import name_of
from evomed_plugins.deap_adapters.base import innermost
from evomed_plugins.deap_adapters.fitness import DeapFitness
from evomed_plugins.deap_adapters.generate_update import DeapStrategy
from evomed_plugins.deap_adapters.individuals import DeapIndividuals
from evomed_plugins.deap_adapters.selection import DeapSelection, DeapSurvival, in_couples
from evomed_plugins.deap_adapters.variation import DeapCrossover, DeapMutation
from evomed_plugins.deap_adapters.wrap import ROLES
from evomed_plugins.selection.elitist import ElitistReplacement
from evomed_plugins.selection.parents import RandomSelection, Tournament
from evomed_plugins.selection.pareto import NSGA2, CrowdedTournament
from evomed_plugins.selection.reference import NSGA3

ALGORITHMS = ("eaSimple", "eaMuPlusLambda", "eaMuCommaLambda")
ENTRIES = ("individual", "evaluate", "mate", "mutate", "select", "compile")


def from_toolbox(
    toolbox: Any,
    cxpb: float = 0.5,
    mutpb: float = 0.2,
    *,
    algorithm: str = "eaSimple",
    lambda_: int | None = None,
    dear: bool = False,
) -> list[object]:
    """The plugins that run a DEAP toolbox as it is, on its own individuals.

    A toolbox with `generate` and `update` runs as under `eaGenerateUpdate`. A Pareto `select`
    chooses the survivors from parents and children. μ is `evolve`'s `population_size`.

    Parameters
    ----------
    cxpb, mutpb : float
        The chances of crossover and of mutation.
    algorithm : "eaSimple", "eaMuPlusLambda" or "eaMuCommaLambda"
    lambda_ : int, optional
        The children of a generation, where `select` chooses survivors; by default μ.
    dear : bool
        Whether `evaluate` takes long enough, a millisecond or more, to be worth another process.
    """
    check_name("algorithm", algorithm, ALGORITHMS)
    check_number("cxpb", cxpb, 0, 1)
    check_number("mutpb", mutpb, 0, 1)
    evaluate, clone = _entry(toolbox, "evaluate"), _entry(toolbox, "clone")
    functions = [getattr(toolbox, name) for name in ENTRIES if hasattr(toolbox, name)]
    individuals: DeapIndividuals
    if hasattr(toolbox, "generate"):
        individuals = DeapStrategy(
            toolbox.generate, clone, functions, update=_entry(toolbox, "update")
        )
    else:
        create = getattr(toolbox, "population", None)
        create = create or partial(tools.initRepeat, list, _entry(toolbox, "individual"))
        individuals = DeapIndividuals(create, clone, functions)
    weights = tuple(individuals.samples[0].fitness.weights)
    plugins = [individuals, ChangedOnly(DeapFitness(evaluate, weights=weights, dear=dear))]
    if isinstance(individuals, DeapStrategy):
        return plugins
    scheme = _scheme(_entry(toolbox, "select"), algorithm, lambda_, len(weights))
    return [*plugins, *_variation(toolbox, cxpb, mutpb, algorithm), *scheme]


def _entry(toolbox: Any, name: str) -> Any:
    if not callable(entry := getattr(toolbox, name, None)):
        raise EvomedError(f"the toolbox has no {name!r} registered")
    return entry


def _variation(toolbox: Any, cxpb: float, mutpb: float, algorithm: str) -> list[object]:
    crossover = [DeapCrossover(_entry(toolbox, "mate"), rate=cxpb)] if cxpb else []
    if not mutpb:
        return [*crossover]
    if algorithm == "eaSimple":
        return [*crossover, DeapMutation(_entry(toolbox, "mutate"), rate=mutpb)]
    if cxpb + mutpb > 1:
        raise EvomedError(f"under {algorithm}, cxpb and mutpb must add up to at most 1")
    rate = min(1, mutpb / (1 - cxpb))
    return [*crossover, UncrossedMutation(_entry(toolbox, "mutate"), rate=rate)]


def _scheme(select: Any, algorithm: str, lambda_: int | None, objectives: int) -> list[object]:
    """Parent selection and survival. Batch plugins stand in for DEAP's commonest selections."""
    function, keywords = innermost(select), getattr(select, "keywords", {})
    plain = not getattr(select, "args", ()) and keywords.keys() <= {"tournsize", "ref_points", "nd"}
    name = name_of(function if hasattr(function, "__name__") else type(function))
    if algorithm == "eaSimple" and not name.startswith(ROLES["survive"].prefixes):
        if lambda_ is not None:
            raise EvomedError("lambda_ needs algorithm='eaMuPlusLambda' or 'eaMuCommaLambda'")
        if plain and function is tools.selTournament and objectives == 1 and keywords:
            return [Couples(Tournament(keywords["tournsize"])), ElitistReplacement(0)]
        return [DeapSelection(select), ElitistReplacement(0)]
    plus = algorithm != "eaMuCommaLambda"
    anyone = Couples(RandomSelection()) if algorithm == "eaSimple" else DistinctParents()
    if plain and plus and function is tools.selNSGA2:
        parents = Couples(CrowdedTournament()) if algorithm == "eaSimple" else anyone
        return [parents, NSGA2(offspring=lambda_)]
    if plain and plus and function is tools.selNSGA3:
        return [anyone, NSGA3(keywords.get("ref_points"), offspring=lambda_)]
    return [anyone, DeapSurvival(select, offspring=lambda_, plus=plus)]


@dataclass(frozen=True)
class Couples:
    """Give each couple that a selection chooses two children, as DEAP's crossovers make."""

    selection: Any

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme, algorithm: Algorithm) -> Array:
        given = {"n_parents": n_parents, "deme": deme, "algorithm": algorithm}
        return in_couples(
            lambda n: call(self.selection, "select", count=n, **given), count, n_parents
        )


@dataclass(frozen=True)
class DistinctParents:
    """As in `varOr`, give each child random parents of its own, and not the same one twice."""

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme) -> Array:
        size = len(deme.population)
        parents = deme.rng.integers(1, max(2, size), (count, n_parents))
        parents[:, 0] = deme.rng.integers(size, size=count)
        return np.asarray(parents.cumsum(axis=1) % size)


@dataclass(frozen=True, eq=False)
class UncrossedMutation(DeapMutation):
    """As in `varOr`, mutate only children that are still their parents' copies."""

    def eligible(self, genes: Array) -> Array:
        return _evaluated(genes)


@dataclass(frozen=True)
class ChangedOnly:
    """As DEAP does, evaluate only the individuals whose `fitness` is not valid, and set it."""

    fitness: DeapFitness

    @hookimpl
    def evomed_evaluate(
        self, genes: Array, seeds: Array, deme: Deme | None, algorithm: Algorithm
    ) -> Batch:
        genes, columns, scales = genes.copy(), {}, -np.abs(self.fitness.weights)
        if deme is None:
            # Finalists are evaluated afresh.
            genes = algorithm.representation.encode(genes)
        if len(rows := np.flatnonzero(~_evaluated(genes))):
            found = algorithm.evaluate(genes[rows], seeds[rows], None, deme, self.fitness)
            genes[rows], columns["noisy"] = found.genes, np.full(len(genes), found["noisy"].any())
            weighted = (found.columns.get("cases", found.cost) * scales).T.tolist()
            for individual, values in zip(found.genes, zip(*weighted, strict=True), strict=True):
                individual.fitness.wvalues = values
        return Batch(genes=genes, cost=[each.fitness.wvalues for each in genes] / scales, **columns)


def _evaluated(genes: Array) -> Array:
    return np.array([bool(each.fitness.wvalues) for each in genes])
