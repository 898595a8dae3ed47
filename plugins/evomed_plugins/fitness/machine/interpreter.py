"""The kernel that translates trees into instructions and runs them over blocks of rows."""

import numpy as np

from evomed.batch import Array
from evomed_plugins.compiled import helper, kernel, signed, unsigned
from evomed_plugins.fitness.machine.instructions import CALL, blank, block_loss, execute, store
from evomed_plugins.fitness.machine.lanes import BYTES

# A block is these three columns, then the inputs.
TARGETS, WEIGHTS, ONES, FIRST_INPUT = range(4)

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
def _translate(tree: Array, operations: Array, stack: int, steps: Array, fused: Array) -> int:
    """Write a tree's steps, in order, at the end of `steps`; return where they start.

    Prefix order read backwards is a stack program. A leaf under a function of two arguments
    becomes that function's operand, which saves a step and a trip to the stack. Conditions
    here are arithmetic, as the processor cannot predict the shape of a random tree.
    """
    length, first = signed(tree[0].size), len(steps)
    fused[0], unread = 0, 1
    for position in range(length):
        node = tree[unsigned(position)]
        operation = operations[node.symbol]
        left = min(position + 1, length - 1)
        right = min(left + tree[unsigned(left)].size, length - 1)
        left_fuses = operation.fuses & (tree[unsigned(left)].size == 1)
        right_fuses = operation.fuses & (tree[unsigned(right)].size == 1) & (1 - left_fuses)
        fuses, is_leaf = left_fuses | right_fuses, signed(operation.arity == 0)
        source = position + left_fuses * (left - position) + right_fuses * (right - position)
        leaf = tree[unsigned(source)]
        in_data = fuses | is_leaf
        skipped = fused[unsigned(position)]
        fused[unsigned(position)] = 0
        fused[unsigned(source)] = fuses
        # `unread` counts the values that the steps written so far have yet to be given.
        unread += (operation.arity - fuses - 1) * (1 - skipped)
        step = steps[unsigned(first - 1)]
        step.opcode = operation.opcode + left_fuses
        step.slot = stack + BYTES * unread
        step.in_data = -in_data
        step.weight = operations[leaf.symbol].fixed + leaf.value
        own_address = in_data | (operation.opcode == CALL)
        step.address = operations[leaf.symbol].address + (1 - own_address) * (step.slot - BYTES)
        first -= 1 - skipped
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
    programs: Array,
    starts: Array,
    fused: Array,
    stack: Array,
    tile: int,
) -> None:
    """Add up each tree's loss, or else fill `outputs` if that has any blocks.

    A loss only grows, so a tree is dropped, with an infinite loss, once it passes its limit.
    Trees go in groups over one tile of blocks at a time, which so stays in the cache.
    """
    data, block_bytes = signed(blocks.ctypes.data), blocks.strides[0]
    bottom, low, high = signed(stack.ctypes.data), bounds[0], bounds[1]
    for group in range(0, len(genes), len(programs)):
        members = min(len(programs), len(genes) - group)
        for member in range(members):
            starts[member] = _translate(
                genes[group + member], operations, bottom, programs[member], fused
            )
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
                    if outputs.shape[1]:
                        store(top, signed(outputs[tree, block].ctypes.data))
                    else:
                        loss += block_loss(
                            top, here + TARGETS * BYTES, here + WEIGHTS * BYTES, low, high
                        )
                losses[tree] = loss if loss <= limit[tree] else np.inf
