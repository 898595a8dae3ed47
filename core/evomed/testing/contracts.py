"""A plugin that watches every hook call of a run for a breach of contract."""

import re
from collections.abc import Generator
from numbers import Integral
from typing import Any

import numpy as np

from evomed import STALLED, Algorithm, Array, Batch, Deme, EvomedError, Run, hookimpl

Watch = Generator[None, Any, Any]


class ConformanceError(AssertionError):
    """A plugin failed a check. The message says which rule it broke."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ConformanceError(message)


def contents(value: Any) -> Any:
    """A copy of batches and arrays that `==` compares exactly, NaN included."""
    if isinstance(value, Batch):
        return {name: contents(column) for name, column in value.columns.items()}
    if isinstance(value, list):
        return [contents(each) for each in value]
    if not isinstance(value, np.ndarray):
        # Without addresses, which differ from run to run.
        return re.sub(r" at 0x\w+", "", repr(value))
    if value.dtype.names:
        return [contents(value[name]) for name in value.dtype.names]
    return value.shape, contents(value.tolist()) if value.dtype.hasobject else value.tobytes()


def _untouched(role: str, **inputs: Any) -> Watch:
    before = {name: contents(value) for name, value in inputs.items()}
    answer = yield
    for name, value in inputs.items():
        require(contents(value) == before[name], f"{role} changed its {name}; work on a copy")
    return answer


def _check_genes(role: str, genes: Any, count: int, deme: Deme, algorithm: Algorithm) -> None:
    require(isinstance(genes, np.ndarray), f"{role} must return an array, not {type(genes)}")
    like = deme.population.genes if len(deme.population) else genes
    wanted, found = ((count, *like.shape[1:]), like.dtype), (genes.shape, genes.dtype)
    require(found == wanted, f"{role} must return genes of shape and type {wanted}, not {found}")
    representation = algorithm.representation
    if hasattr(representation, "encode") and hasattr(representation, "decode"):
        try:
            representation.encode([representation.decode(row) for row in genes])
        except EvomedError as error:
            raise ConformanceError(f"{role} made an invalid individual: {error}") from error


class Contracts:
    """The loop itself checks the shapes of `select` and `evaluate`."""

    affects_result = False

    @hookimpl(wrapper=True)
    def evomed_populate(self, count: int, deme: Deme, algorithm: Algorithm) -> Watch:
        genes = yield
        any_count = getattr(algorithm.representation, "any_count", False)
        _check_genes("populate", genes, len(genes) if any_count else count, deme, algorithm)
        return genes

    @hookimpl(wrapper=True)
    def evomed_demand(self, deme: Deme) -> Watch:
        count = yield from _untouched("demand", population=deme.population)
        is_count = isinstance(count, Integral) and int(count) >= 0
        require(is_count, f"demand must return a whole number of at least 0, not {count!r}")
        return count

    @hookimpl(wrapper=True)
    def evomed_select(self, deme: Deme) -> Watch:
        return (yield from _untouched("select", population=deme.population))

    @hookimpl(wrapper=True)
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Watch:
        genes = yield from _untouched("cross", parents=parents, population=deme.population)
        _check_genes("cross", genes, len(parents), deme, algorithm)
        return genes

    @hookimpl(wrapper=True)
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Watch:
        mutants = yield from _untouched("mutate", genes=genes, population=deme.population)
        _check_genes("mutate", mutants, len(genes), deme, algorithm)
        return mutants

    @hookimpl(wrapper=True)
    def evomed_cost_limit(self, parents: Array, deme: Deme) -> Watch:
        limit = yield from _untouched("cost_limit", parents=parents, population=deme.population)
        fits = limit is None or np.shape(limit) == (len(parents),)
        require(fits, f"cost_limit must return None or one cost a child, not {np.shape(limit)}")
        return limit

    @hookimpl(wrapper=True)
    def evomed_evaluate(self, genes: Array, seeds: Array, limit: Array | None) -> Watch:
        return (yield from _untouched("evaluate", genes=genes, seeds=seeds, limit=limit))

    @hookimpl(wrapper=True)
    def evomed_survive(self, deme: Deme) -> Watch:
        found = yield from _untouched("survive", population=deme.population)
        if isinstance(found, Batch):
            require(len(found), "survive must keep somebody")
            require("genes" in found and "cost" in found, "survive must keep genes and cost")
        else:
            is_stalled = isinstance(found, str) and found == STALLED
            require(is_stalled, f"survive must return a Batch or STALLED, not {type(found)}")
        return found

    @hookimpl(wrapper=True)
    def evomed_adapt(self, deme: Deme) -> Watch:
        return (yield from _untouched("adapt", population=deme.population))

    @hookimpl(wrapper=True)
    def evomed_record(self, population: Batch, children: Batch) -> Watch:
        return (yield from _untouched("record", population=population, children=children))

    @hookimpl(wrapper=True)
    def evomed_migrate(self, demes: list[Deme]) -> Watch:
        found = yield from _untouched("migrate", batches=[deme.population for deme in demes])
        if found is not None:
            require(all(isinstance(deme, Deme) for deme in found), "migrate must return demes")
            generators = {id(deme.rng) for deme in found}
            require(len(generators) == len(found), "each deme needs a generator of its own")
        return found

    @hookimpl(wrapper=True)
    def evomed_observe(self, run: Run) -> Watch:
        batches = [run.best, *(deme.population for deme in run.demes)]
        reasons = yield from _untouched("observe", batches=batches)
        is_text = all(isinstance(reason, str) for reason in reasons)
        require(is_text, f"observe must return None or a reason as text, not {reasons}")
        return reasons
