"""The kernel that translates trees into instructions and runs them over blocks of rows."""

import numpy as np

from evomed.batch import Array
from evomed_plugins.compiled import helper, kernel, signed, unsigned
from evomed_plugins.fitness.machine.instructions import (
    CALL,
    blank,
    block_loss,
    block_moments,
    execute,
    first_lane,
    store,
)
from evomed_plugins.fitness.machine.lanes import BYTES

# A block is these three columns, then the inputs.
TARGETS, WEIGHTS, ONES, FIRST_INPUT = range(4)
# A right leaf's bit must outlast the left subtree in a signed 64-bit number.
BITS_TO_SPARE = 60

# A symbol. A leaf's weight is `fixed` plus its node's value.
OPERATION = np.dtype(
    [("address", "i8"), ("fixed", "f8"), ("opcode", "i4"), ("arity", "i2"), ("fuses", "i2")],
    align=True,
)
# `in_data` is all ones if the address counts from the block's start, and 0 if it is absolute.
STEP = np.dtype(
    [("opcode", "i4"), ("weight", "f4"), ("address", "i8"), ("in_data", "i8"), ("slot", "i8")],
    align=True,
)


@helper
def _translate(tree: Array, operations: Array, stack: int, steps: Array) -> int:
    """Write a tree's steps at the end of `steps`, of twice its length; return where they start.

    Prefix order read backwards is a stack program. A leaf under a function of two arguments
    becomes that function's operand, which saves a step and a trip to the stack. Conditions
    here are arithmetic, as the processor cannot predict the shape of a random tree.
    """
    length = signed(tree[0].size)
    # `unread` counts the values that the steps so far have yet to be given, and `fused` has
    # a bit for each subtree still to come, the next one lowest.
    unread, fused = 1, 0
    for position in range(length):
        operation = operations[tree[unsigned(position)].symbol]
        left = position + operation.fuses
        left_size = signed(tree[unsigned(left)].size)
        right = left + left_size * operation.fuses
        left_fuses = operation.fuses & (left_size == 1)
        right_is_leaf = (tree[unsigned(right)].size == 1) & (left_size < BITS_TO_SPARE)
        right_fuses = operation.fuses & right_is_leaf & (1 - left_fuses)
        fuses, skipped = left_fuses | right_fuses, fused & 1
        fused = (fused >> 1) << operation.arity | right_fuses << 1 | left_fuses
        unread += operation.arity - fuses - 1 + skipped
        leaf = tree[unsigned(position + left_fuses + right_fuses * (right - position))]
        in_data = fuses | (operation.arity == 0)
        on_stack = (1 - in_data) & (operation.opcode != CALL)
        step, slot = steps[unsigned(position)], stack + BYTES * unread
        step.opcode, step.slot, step.in_data = (
            (operation.opcode + left_fuses) | -skipped,
            slot,
            -in_data,
        )
        step.weight = operations[leaf.symbol].fixed + leaf.value
        step.address = operations[leaf.symbol].address + on_stack * (slot - BYTES)
    # A pass of its own: above, stores to a computed place would hold up the next node's loads.
    first = len(steps)
    for position in range(length):
        kept = steps[unsigned(position)].opcode >= 0
        steps[unsigned(first - 1)] = steps[unsigned(position)]
        first -= kept
    return first


@kernel
def run_trees(
    genes: Array,
    operations: Array,
    blocks: Array,
    bounds: Array,
    limit: Array,
    losses: Array,
    outputs: Array,
    moments: Array,
    programs: Array,
    starts: Array,
    stack: Array,
    tile: int,
) -> None:
    """Add up each tree's loss, or else fill `outputs` or `moments` if one has any columns.

    A loss only grows, so a tree is dropped, with an infinite loss, once it passes its limit.
    Trees go in groups over one tile of blocks at a time, which so stays in the cache.
    """
    data, block_bytes = signed(blocks.ctypes.data), blocks.strides[0]
    bottom, low, high = signed(stack.ctypes.data), bounds[0], bounds[1]
    for group in range(0, len(genes), len(programs)):
        members = min(len(programs), len(genes) - group)
        for member in range(members):
            starts[member] = _translate(genes[group + member], operations, bottom, programs[member])
        for first_block in range(0, len(blocks), tile):
            for member in range(members):
                tree, steps = group + member, programs[member, starts[member] :]
                loss, top = losses[tree], blank()
                for block in range(first_block, min(first_block + tile, len(blocks))):
                    if not loss <= limit[tree] or loss == np.inf:
                        break
                    here = data + block * block_bytes
                    for index in range(len(steps)):
                        step = steps[unsigned(index)]
                        address = step.address + (here & step.in_data)
                        top = execute(step.opcode, top, step.weight, address, step.slot)
                    targets, weights = here + TARGETS * BYTES, here + WEIGHTS * BYTES
                    if outputs.shape[1]:
                        store(top, signed(outputs[tree, block].ctypes.data))
                    elif moments.shape[1]:
                        if block == 0:
                            moments[tree, 3] = first_lane(top)
                        sums = block_moments(top, targets, weights, moments[tree, 3])
                        for index in range(3):
                            moments[tree, index] += sums[index]
                    else:
                        loss += block_loss(top, targets, weights, low, high)
                losses[tree] = loss if loss <= limit[tree] else np.inf
