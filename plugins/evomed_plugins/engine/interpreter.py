"""The kernel that translates trees into instructions and runs them over blocks of rows."""

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, kernel, signed, unsigned
from evomed_plugins.engine.instructions import (
    CALL,
    END,
    LOAD,
    OPCODES,
    execute,
    first_lane,
    load,
    store,
    total,
    weighted_loss,
    weighted_moments,
    weighted_square,
)
from evomed_plugins.engine.lanes import BYTES, WIDTH

# A block is these three columns, then the inputs.
TARGETS, WEIGHTS, ONES, FIRST_INPUT = range(4)
# A right leaf's bit must outlast the left subtree in a signed 64-bit number.
BITS_TO_SPARE = 60
POSITION_BITS = 32
# A short table cannot repay the search for constant subtrees.
MIN_ROWS_TO_FOLD = 2000
_UNARY = [code for function, code in OPCODES.items() if len(function.takes) == 1]
IS_UNARY = np.isin(np.arange(max(OPCODES.values()) + 2), _UNARY)
LARGEST = np.finfo(np.float64).max

# A symbol. A leaf's weight is `fixed` plus its node's value.
OPERATION = np.dtype(
    [("address", "i8"), ("fixed", "f8"), ("opcode", "i4"), ("arity", "i2"), ("fuses", "i2")],
    align=True,
)


@helper
def _translate(tree: Array, operations: Array, stack: int, places: Array, steps: Array) -> None:
    """Write a tree's steps. `places` is scratch.

    Prefix order read backwards is a stack program. A leaf under a function of two arguments
    becomes that function's operand, which saves a step and a trip to the stack. Conditions
    here are arithmetic, as the processor cannot predict the shape of a random tree.
    """
    # A place is a node's position and the distance to its fused leaf, which is 0 for none.
    # Bit n of `fused` is set if the node n places ahead is a leaf that needs no step of its own.
    count, fused = 0, 0
    for position in range(tree[0].size):
        fuses = operations[tree[unsigned(position)].symbol].fuses
        left_size = signed(tree[unsigned(position + fuses)].size)
        right_size = signed(tree[unsigned(position + (1 + left_size) * fuses)].size)
        # Each is all ones if it holds, and else 0.
        left_is_leaf, right_is_leaf = (left_size - 2) >> 63, (right_size - 2) >> 63
        takes_right = right_is_leaf & ~left_is_leaf & (left_size - BITS_TO_SPARE) >> 63
        reach = (1 & left_is_leaf | (1 + left_size) & takes_right) * fuses
        places[unsigned(count)] = position | reach << POSITION_BITS
        count += 1 - (fused & 1)
        fused = (fused | 1 << reach) >> 1
    # `unread` counts the values that the steps so far have yet to be given.
    unread = 1
    for index in range(count):
        place = places[unsigned(index)]
        position, reach = place & (1 << POSITION_BITS) - 1, place >> POSITION_BITS
        operation = operations[tree[unsigned(position)].symbol]
        leaf = tree[unsigned(position + reach)]
        unread += operation.arity - 1 - (reach > 0)
        in_data = (reach > 0) | (operation.arity == 0)
        on_stack = (1 - in_data) & (operation.opcode != CALL)
        step, slot = steps[unsigned(count - 1 - index)], stack + BYTES * unread
        step.opcode, step.slot, step.in_data = operation.opcode + (reach == 1), slot, -in_data
        step.weight = operations[leaf.symbol].fixed + leaf.value
        step.address = operations[leaf.symbol].address + on_stack * (slot - BYTES)
    steps[unsigned(count)].opcode = END


@kernel
def _fold_constants(steps: Array, block: int) -> None:
    """Work out once, as a block would, each step that follows a constant and reads no input."""
    read, kept = 1, 0
    while steps[kept].opcode != END:
        steps[kept + 1] = steps[read]
        last, step, read = steps[kept], steps[kept + 1], read + 1
        kept += 1
        if not (last.opcode == LOAD and last.address == ONES * BYTES and step.opcode > END):
            continue
        if IS_UNARY[step.opcode] or (step.in_data and step.address == ONES * BYTES):
            # The step after these is either copied over next or still to be read.
            after, steps[kept + 1].opcode = steps[kept + 1].opcode, END
            last.weight = first_lane(execute(signed(steps[kept - 1 :].ctypes.data), block, 0))
            steps[kept + 1].opcode, kept = after, kept - 1


@kernel
def run_trees(
    genes: Array,
    operations: Array,
    blocks: Array,
    response: Array,
    bounds: Array,
    limit: Array,
    losses: Array,
    outputs: Array,
    moments: Array,
    programs: Array,
    places: Array,
    stack: Array,
    tile: int,
) -> None:
    """Add up each tree's loss, or else fill `outputs` or `moments` if one has any columns.

    `response` has the blocks of targets and weights, which may be `blocks` itself.
    A loss only grows, so a tree is dropped, with an infinite loss, once it passes its limit.
    Trees go in groups over one tile of blocks at a time, which so stays in the cache.
    """
    data, block_bytes = signed(blocks.ctypes.data), blocks.strides[0]
    bottom, low, high = signed(stack.ctypes.data), bounds[0], bounds[1]
    unbounded = low == -np.inf and high == np.inf
    for group in range(0, len(genes), len(programs)):
        members = min(len(programs), len(genes) - group)
        for member in range(members):
            _translate(genes[group + member], operations, bottom, places, programs[member])
            if len(blocks) * WIDTH >= MIN_ROWS_TO_FOLD:
                _fold_constants(programs[member], data)
        for first_block in range(0, len(blocks), tile):
            for member in range(members):
                tree, steps = group + member, signed(programs[member].ctypes.data)
                loss, most, sums = losses[tree], min(limit[tree], LARGEST), moments[tree]
                for block in range(first_block, min(first_block + tile, len(blocks))):
                    if not loss <= most:
                        break
                    top = execute(steps, data + block * block_bytes, block_bytes)
                    there = signed(response.ctypes.data) + block * response.strides[0]
                    y, weights = there + TARGETS * BYTES, there + WEIGHTS * BYTES
                    # Were two sums the last branches, LLVM would hoist their loads, and spill.
                    if unbounded:
                        loss = total(loss, weighted_square(top, load(y), load(weights)))
                    elif len(sums):
                        origin = sums[3] = np.float32(sums[3]) if block else first_lane(top)
                        a, b, c = weighted_moments(top, load(y), load(weights), origin)
                        sums[0], sums[1] = total(sums[0], a), total(sums[1], b)
                        sums[2] = total(sums[2], c)
                    elif outputs.shape[1]:
                        store(top, signed(outputs[tree, block].ctypes.data))
                    else:
                        loss = total(loss, weighted_loss(top, load(y), load(weights), low, high))
                losses[tree] = loss if loss <= most else np.inf
