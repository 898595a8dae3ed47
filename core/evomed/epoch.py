"""One deme's generations between two migrations: the part of the loop that workers run."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evomed.algorithm import Algorithm
from evomed.batch import Array, Batch, Brood, best_of
from evomed.deme import Deme
from evomed.errors import CompositionError, Interrupted
from evomed.hookspecs import STALLED
from evomed.roles import call, name_of

TIMING_DECAY = 0.6


@dataclass(eq=False)
class Epoch:
    """A deme's allowance of generations, evaluations and time, and what came of it."""

    deme: Deme
    generations: int
    evaluations: float
    deadline: float
    seconds_per_child: float
    best: Batch
    records: list[dict[str, Any]] = field(default_factory=list)
    stop_reason: str | None = None
    seconds: float = 0


class _BudgetExhausted(Exception):
    """The evaluations or the time ran out within a generation."""


def advance(algorithm: Algorithm, epoch: Epoch) -> Epoch:
    """Evolve the epoch's deme, or give it its first population."""
    deme, began = epoch.deme, time.monotonic()
    step = _generation if len(deme.population) else _populate
    for _ in range(epoch.generations):
        before, brood = deme.evaluations, Brood()
        try:
            step(algorithm, epoch, brood)
        except _BudgetExhausted as spent:
            epoch.stop_reason = str(spent)
        except KeyboardInterrupt as interrupt:
            raise Interrupted(epoch) from interrupt
        finally:
            if deme.evaluations > before:
                epoch.records.append(_record(algorithm, deme, brood, deme.evaluations - before))
        if deme.stalled or epoch.stop_reason:
            break
    epoch.seconds = time.monotonic() - began
    return epoch


def _generation(algorithm: Algorithm, epoch: Epoch, brood: Brood) -> None:
    hook, deme = algorithm.hook, epoch.deme
    context = {"brood": brood, "deme": deme, "algorithm": algorithm}
    pieces: list[Batch] = []
    if "resample" in algorithm.owners and hook.evomed_resample(deme=deme, algorithm=algorithm):
        _evaluate(algorithm, epoch, deme.population.genes, {}, pieces)
        deme.population = deme.population.replace(**Batch.concat(pieces).columns)
    while count := hook.evomed_demand(**context):
        columns: dict[str, Array] = {}
        genes = _breed(algorithm, deme, brood, count, columns)
        _evaluate(algorithm, epoch, genes, columns, pieces := [])
        brood.add(Batch.concat(pieces))
    if not brood.born:
        raise CompositionError(
            f"{name_of(algorithm.owners['demand'])} demands no children in a deme of {deme.size}"
        )
    survivors = hook.evomed_survive(**context)
    if isinstance(survivors, Batch) and len(survivors):
        deme.population = survivors
    elif isinstance(survivors, str) and survivors == STALLED:
        deme.stalled = True
    else:
        name = name_of(algorithm.owners["survive"])
        raise CompositionError(f"{name} must return a batch of survivors or STALLED")
    deme.generation += 1
    hook.evomed_adapt(**context)


def _breed(
    algorithm: Algorithm, deme: Deme, brood: Brood, count: int, columns: dict[str, Array]
) -> Array:
    hook, owners, n_parents = algorithm.hook, algorithm.owners, algorithm.n_parents
    context, size = {"columns": columns, "deme": deme, "algorithm": algorithm}, len(deme.population)
    if "select" in owners:
        chosen = hook.evomed_select(count=count, n_parents=n_parents, **context)
        parents = _checked(chosen, owners["select"], count, n_parents)
        # On small arrays `argmin` and `argmax` take a fraction of the time of `min` and `max`.
        if parents.dtype.kind not in "iu" or not (
            0 <= parents.item(parents.argmin()) <= parents.item(parents.argmax()) < size
        ):
            raise CompositionError(f"{name_of(owners['select'])} chose no valid indices")
    else:
        parents = deme.rng.integers(size, size=(count, n_parents))
        parents[:, 0] = (deme.generation * count + brood.born + np.arange(count)) % size
    columns["parents"] = parents
    if "cross" in owners:
        genes = _checked(hook.evomed_cross(parents=parents, **context), owners["cross"], count)
    else:
        genes = deme.population.genes.take(parents[:, 0], axis=0)
    for mutation in algorithm.mutations:
        genes = _checked(call(mutation, "mutate", genes=genes, **context), mutation, count)
    # A column that the parents lack would be lost when one of them survives.
    for name, column in columns.items():
        if name != "parents" and name not in deme.population:
            first_values = np.take(column, np.arange(size), axis=0, mode="wrap")
            deme.population = deme.population.replace(**{name: first_values})
    return genes


def _checked(answer: Any, plugin: object, *shape: int) -> Array:
    """A plugin's answer as an array. With only a number of rows given, any rows will do."""
    array = np.asarray(answer)
    if array.shape != (wanted := shape if shape[1:] else shape + array.shape[1:]):
        name = name_of(plugin)
        raise CompositionError(f"{name} gave an array of shape {array.shape}, not {wanted}")
    return array


def _populate(algorithm: Algorithm, epoch: Epoch, brood: Brood) -> None:
    deme, representation = epoch.deme, algorithm.representation
    columns: dict[str, Array] = {}
    genes = algorithm.hook.evomed_populate(
        count=deme.size, columns=columns, deme=deme, algorithm=algorithm
    )
    shape = np.shape(genes)
    if shape[:1] != (deme.size,) and not getattr(representation, "any_count", False):
        name = name_of(representation)
        raise CompositionError(f"{name} gave genes of shape {shape} for {deme.size} individuals")
    pieces: list[Batch] = []
    try:
        _evaluate(algorithm, epoch, genes, columns, pieces)
    finally:
        deme.population = Batch.concat(pieces)
    if deme.population.cost.shape[1] > 1:
        for plugin in algorithm.everything:
            if getattr(plugin, "single_objective", False):
                raise CompositionError(
                    f"{name_of(plugin)} needs a single objective, but "
                    f"{name_of(algorithm.owners['evaluate'])} has {deme.population.cost.shape[1]}"
                )


def _evaluate(
    algorithm: Algorithm, epoch: Epoch, genes: Array, columns: dict[str, Array], pieces: list[Batch]
) -> None:
    """Append the evaluated genes to `pieces`, as far as the allowance goes."""
    deme, start, parents, limit = epoch.deme, 0, columns.get("parents"), None
    if parents is not None and "cost_limit" in algorithm.owners and not algorithm.reads_failures:
        limit = algorithm.hook.evomed_cost_limit(parents=parents, deme=deme, algorithm=algorithm)
    seeds = deme.rng.bit_generator.random_raw(len(genes))
    while start < len(genes):
        began = time.time()
        if epoch.evaluations < 1:
            raise _BudgetExhausted("evaluations")
        if began >= epoch.deadline and deme.evaluations:
            raise _BudgetExhausted("time")
        count = int(min(len(genes) - start, epoch.evaluations))
        if epoch.deadline < math.inf:
            # A quarter of the time left, as children differ in what they cost to evaluate.
            affordable = (epoch.deadline - began) / 4 / epoch.seconds_per_child
            count = int(min(count, max(affordable, algorithm.workers, algorithm.n_jobs)))
        rows = slice(start, start + count)
        piece = algorithm.evaluate(
            genes[rows], seeds[rows], None if limit is None else limit[rows], deme
        )
        pieces.append(piece := _with_columns(piece, columns, rows, deme.population))
        start += count
        deme.evaluations += count
        epoch.evaluations -= count
        if epoch.deadline < math.inf:
            # A few quick children say little about the next, so pieces grow step by step.
            measured = max(time.time() - began, 1e-6) / count
            epoch.seconds_per_child = max(measured, TIMING_DECAY * epoch.seconds_per_child)
        epoch.best = best_of(epoch.best, piece)


def _with_columns(piece: Batch, columns: dict[str, Array], rows: slice, population: Batch) -> Batch:
    """Add what the operators wrote. A child has any other column from its first parent."""
    own = piece.columns | {name: column[rows] for name, column in columns.items()}
    for name, column in population.columns.items():
        if name not in own and "parents" in own:
            own[name] = column.take(own["parents"][:, 0], axis=0)
    return Batch(**own)


def _record(algorithm: Algorithm, deme: Deme, brood: Brood, evaluations: int) -> dict[str, Any]:
    population, log = deme.population, deme.log
    deme.log = {}
    record = {"evals": evaluations, "population": kept(algorithm, population), **log}
    if algorithm.keeps_generations:
        record["children"] = brood.children()
    if hasattr(algorithm.representation, "sizes"):
        sizes = algorithm.representation.sizes(population.genes)
        record["mean_size"] = sizes.sum() / len(sizes)
    return record


def kept(algorithm: Algorithm, population: Batch) -> Batch:
    """As much of a generation as must last until the end of its epoch."""
    return population if algorithm.keeps_generations else population.only("cost", "violation")
