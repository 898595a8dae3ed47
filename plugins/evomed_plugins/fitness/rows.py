"""Rows of data laid out for the machine, and the calls that run trees over them."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.engine.foreign import Foreign, raise_errors
from evomed_plugins.engine.instructions import CACHE_LINE, CALL, LOAD, OPCODES, STEP
from evomed_plugins.engine.interpreter import (
    FIRST_INPUT,
    ONES,
    OPERATION,
    TARGETS,
    WEIGHTS,
    run_trees,
)
from evomed_plugins.engine.lanes import BYTES, WIDTH
from evomed_plugins.engine.threads import in_threads
from evomed_plugins.expressions.expression import Constant, Input
from evomed_plugins.representations.formulas.conversion import meanings
from evomed_plugins.representations.trees.grammar import NO_VALUE
from evomed_plugins.representations.trees.plugin import Trees

TILE_BYTES, MIN_TILE = 300_000, 16
TREES_PER_GROUP = 64
SECONDS_PER_ROW = 1e-9

_OPERATIONS: WeakKeyDictionary[Trees, tuple[Array, list[Foreign]]] = WeakKeyDictionary()


def operations_of(trees: Trees) -> tuple[Array, list[Foreign]]:
    if trees not in _OPERATIONS:
        table, foreign = np.zeros(len(trees.symbols), OPERATION), []
        for number, meaning in enumerate(meanings(trees)):
            fixed = trees.grammar.symbols["source"][number] == NO_VALUE
            if isinstance(meaning, Constant):
                table[number] = ONES * BYTES, fixed * meaning.value, LOAD, 0, 0
            elif isinstance(meaning, Input):
                table[number] = (FIRST_INPUT + meaning.index) * BYTES, fixed, LOAD, 0, 0
            elif meaning in OPCODES:
                table[number] = 0, 1, OPCODES[meaning], len(meaning.takes), len(meaning.takes) == 2
            else:
                foreign.append(Foreign(meaning))
                table[number] = foreign[-1].address, 1, CALL, len(meaning.takes), 0
        _OPERATIONS[trees] = table, foreign
    return _OPERATIONS[trees]


def aligned(*shape: int) -> Array:
    """Float32 zeros whose vectors do not straddle cache lines."""
    memory = np.zeros(4 * math.prod(shape) + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start - CACHE_LINE].view(np.float32).reshape(shape)


class Rows:
    """Inputs, targets and weights as float32 blocks of shape (block, column, `WIDTH` rows).

    Given other `Rows` as X, it shares their inputs.
    """

    def __init__(
        self, X: "Array | Rows", y: Array | None = None, weights: Array | None = None
    ) -> None:
        self.shape: tuple[int, ...] = X.shape
        self.count, self.n_inputs = self.shape
        n_blocks = math.ceil(self.count / WIDTH)
        if isinstance(X, Rows):
            self.blocks: Array = X.blocks
            self.response = aligned(n_blocks, ONES, WIDTH)
        else:
            self.blocks = self.response = aligned(n_blocks, FIRST_INPUT + self.n_inputs, WIDTH)
            # Copies of the last row, with no weight, cannot overflow where no real row does.
            by_row, whole = self.blocks[:, FIRST_INPUT:].transpose(0, 2, 1), self.count // WIDTH
            by_row[:whole] = X[: whole * WIDTH].reshape(whole, WIDTH, self.n_inputs)
            by_row[whole:] = X[np.minimum(np.arange(WIDTH) + whole * WIDTH, self.count - 1)]
            self.blocks[:, ONES] = 1
        if y is not None and weights is not None:
            padding = 0, -self.count % WIDTH
            self.response[:, TARGETS] = np.pad(y, padding, "edge").reshape(-1, WIDTH)
            self.response[:, WEIGHTS] = np.pad(weights / weights.sum(), padding).reshape(-1, WIDTH)

    def losses(
        self, trees: Trees, genes: Array, low: float, high: float, limit: Array | None, n_jobs: int
    ) -> Array:
        """Each tree's weighted mean of the clipped loss; infinity if that is above its limit."""
        return self._run(trees, genes, n_jobs, bounds=(low, high), limit=limit)

    def outputs(self, trees: Trees, genes: Array, n_jobs: int = 1) -> Array:
        """Each tree's value for each row, of shape (trees, rows)."""
        outputs = np.empty((len(genes), len(self.blocks), WIDTH), np.float32)
        self._run(trees, genes, n_jobs, outputs=outputs)
        return outputs.reshape(len(genes), -1)[:, : self.count]

    def moments(self, trees: Trees, genes: Array, n_jobs: int = 1) -> tuple[Array, Array]:
        """Each tree's weighted variance, and its covariance with targets whose mean is 0."""
        moments = np.zeros((len(genes), 4))
        self._run(trees, genes, n_jobs, moments=moments)
        mean, mean_square, covariance, _ = moments.T
        with np.errstate(invalid="ignore"):
            return mean_square - mean**2, covariance

    def _run(
        self,
        trees: Trees,
        genes: Array,
        n_jobs: int,
        *,
        bounds: tuple[float, float] = (0, 0),
        limit: Array | None = None,
        outputs: Array | None = None,
        moments: Array | None = None,
    ) -> Array:
        if len(trees.primitives.arguments) != self.n_inputs:
            raise EvomedError(
                f"the primitive set has {len(trees.primitives.arguments)} inputs, "
                f"but X has {self.n_inputs} columns"
            )
        operations, foreign = operations_of(trees)
        losses, length = np.zeros(len(genes)), genes.shape[1]
        limits = (
            np.full(len(genes), np.inf) if limit is None else np.ascontiguousarray(limit, float)
        )
        genes, clip_to = np.ascontiguousarray(genes), np.array(bounds, np.float32)
        values = np.empty((len(genes), 0, WIDTH), np.float32) if outputs is None else outputs
        sums = np.empty((len(genes), 0)) if moments is None else moments
        tile = max(MIN_TILE, TILE_BYTES // self.blocks[0].nbytes)

        def work(rows: slice) -> None:
            given = genes[rows], operations, self.blocks, self.response, clip_to, limits[rows]
            programs = np.empty((TREES_PER_GROUP, length + 1), STEP)
            scratch = programs, np.empty(length + 1, int), aligned(length + 1, WIDTH)
            run_trees(*given, losses[rows], values[rows], sums[rows], *scratch, tile)

        in_threads(work, len(genes), n_jobs, self.count * SECONDS_PER_ROW)
        raise_errors(foreign)
        return losses
