"""One deme's generations between two migrations: the part of the loop that workers run."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evomed.algorithm import Algorithm
from evomed.batch import Array, Batch, Brood
from evomed.deme import Deme
from evomed.errors import CompositionError, Interrupted
from evomed.hookspecs import STALLED
from evomed.roles import name_of

TIMING_DECAY = 0.6


@dataclass(eq=False)
class Epoch:
    """A deme's allowance of generations, evaluations and time, and what came of it."""

    deme: Deme
    generations: int
    evaluations: float
    deadline: float
    seconds_per_child: float
    records: list[dict[str, Any]] = field(default_factory=list)
    best: Batch = field(default_factory=Batch)
    stop_reason: str | None = None
    seconds: float = 0


class _BudgetExhausted(Exception):
    """The evaluations or the time ran out within a generation."""


def advance(algorithm: Algorithm, epoch: Epoch) -> Epoch:
    """Evolve the epoch's deme, or give it its first population."""
    deme, began = epoch.deme, time.monotonic()
    step = _generation if len(deme.population) else _populate
    for _ in range(epoch.generations):
        before = deme.evaluations
        try:
            step(algorithm, epoch)
        except _BudgetExhausted as spent:
            epoch.stop_reason = str(spent)
        except KeyboardInterrupt as interrupt:
            raise Interrupted(epoch) from interrupt
        finally:
            if deme.evaluations > before:
                epoch.records.append(_record(algorithm, deme, deme.evaluations - before))
        if deme.stalled or epoch.stop_reason:
            break
    epoch.seconds = time.monotonic() - began
    return epoch


def _generation(algorithm: Algorithm, epoch: Epoch) -> None:
    hook, deme, brood = algorithm.hook, epoch.deme, Brood()
    context = {"deme": deme, "algorithm": algorithm}
    while count := hook.evomed_demand(brood=brood, **context):
        columns: dict[str, Array] = {}
        genes = _breed(algorithm, deme, count, columns)
        limit = None
        if not algorithm.reads_failures:
            limit = hook.evomed_cost_limit(parents=columns["parents"], **context)
        pieces: list[Batch] = []
        _evaluate(algorithm, epoch, genes, limit, pieces)
        brood.add(Batch.concat(pieces).replace(**columns))
    if not brood.born:
        raise CompositionError(
            f"{name_of(algorithm.owners['demand'])} demands no children in a deme of {deme.size}"
        )
    survivors = hook.evomed_survive(brood=brood, **context)
    if isinstance(survivors, Batch) and len(survivors):
        deme.population = survivors
    elif isinstance(survivors, str) and survivors == STALLED:
        deme.stalled = True
    else:
        name = name_of(algorithm.owners["survive"])
        raise CompositionError(f"{name} must return a batch of survivors or STALLED")
    deme.generation += 1
    hook.evomed_adapt(brood=brood, **context)


def _breed(algorithm: Algorithm, deme: Deme, count: int, columns: dict[str, Array]) -> Array:
    def ask(role: str, **arguments: Any) -> Array:
        hook = getattr(algorithm.hook, f"evomed_{role}")
        answer = np.asarray(hook(columns=columns, deme=deme, algorithm=algorithm, **arguments))
        shape = (count, algorithm.n_parents) if role == "select" else (count, *answer.shape[1:])
        if answer.shape != shape:
            name = name_of(algorithm.owners[role])
            raise CompositionError(f"{name} gave an array of shape {answer.shape}, not {shape}")
        return answer

    parents = columns["parents"] = ask("select", count=count, n_parents=algorithm.n_parents)
    if parents.dtype.kind not in "iu" or parents.min() < 0 or parents.max() >= len(deme.population):
        raise CompositionError(f"{name_of(algorithm.owners['select'])} chose no valid indices")
    if "cross" in algorithm.owners:
        genes = ask("cross", parents=parents)
    else:
        genes = deme.population.genes.take(parents[:, 0], axis=0)
    return ask("mutate", genes=genes) if "mutate" in algorithm.owners else genes


def _populate(algorithm: Algorithm, epoch: Epoch) -> None:
    deme = epoch.deme
    genes = algorithm.hook.evomed_populate(count=deme.size, deme=deme, algorithm=algorithm)
    if (shape := np.shape(genes))[:1] != (deme.size,):
        name = name_of(algorithm.representation)
        raise CompositionError(f"{name} gave genes of shape {shape} for {deme.size} individuals")
    pieces: list[Batch] = []
    try:
        _evaluate(algorithm, epoch, genes, None, pieces)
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
    algorithm: Algorithm, epoch: Epoch, genes: Array, limit: Array | None, pieces: list[Batch]
) -> None:
    """Append the evaluated genes to `pieces`, as far as the allowance goes."""
    deme, start = epoch.deme, 0
    seeds = deme.rng.bit_generator.random_raw(len(genes))
    while start < len(genes):
        began = time.time()
        if epoch.evaluations < 1:
            raise _BudgetExhausted("evaluations")
        if began >= epoch.deadline and deme.evaluations:
            raise _BudgetExhausted("time")
        count = min(len(genes) - start, epoch.evaluations)
        if epoch.deadline < math.inf:
            # A quarter of the time left, as children differ in what they cost to evaluate.
            affordable = (epoch.deadline - began) / 4 / epoch.seconds_per_child
            count = min(count, max(affordable, algorithm.workers, algorithm.n_jobs))
        rows = slice(start, start + int(count))
        piece = algorithm.evaluate(
            genes[rows], seeds[rows], None if limit is None else limit[rows], deme
        )
        pieces.append(piece)
        start = rows.stop
        deme.evaluations += len(piece)
        epoch.evaluations -= len(piece)
        # A few quick children say little about the next, so pieces grow step by step.
        measured = max(time.time() - began, 1e-6) / len(piece)
        epoch.seconds_per_child = max(measured, TIMING_DECAY * epoch.seconds_per_child)
        if not len(epoch.best) or piece.cost[:, 0].min() < epoch.best.cost[0, 0]:
            epoch.best = piece.best()


def _record(algorithm: Algorithm, deme: Deme, evaluations: int) -> dict[str, Any]:
    population, log = deme.population, deme.log
    deme.log = {}
    record = {"evals": evaluations, "cost": population.cost, **log}
    if hasattr(algorithm.representation, "sizes"):
        sizes = algorithm.representation.sizes(population.genes)
        record["mean_size"] = sizes.sum() / len(sizes)
    return record
