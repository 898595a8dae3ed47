"""The machine's instructions, compiled from the functions' meanings.

The machine has one register, `top`, and a stack of blocks. An instruction's operand is a
weight times the block at an address: a column of the data, or a place on the stack.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from evomed_plugins.engine.fast_maths import FastMaths
from evomed_plugins.engine.lanes import BYTES, FLOATS, LANES, Lanes
from evomed_plugins.expressions.functions import BUILT_IN, Function, clip

LOAD, CALL = 0, 1
# A function of two arguments has a second opcode, one higher, with `top` as its second.
OPCODES = {
    function: 2 + sum(2 if len(f.takes) == 2 else 1 for f in list(BUILT_IN.values())[:position])
    for position, function in enumerate(BUILT_IN.values())
}


def clipped_loss(m: Any, output: Any, target: Any, low: Any, high: Any) -> Any:
    """Squared error between `low` and `high`, and linear error beyond."""
    clipped = clip(m, output, low, high)
    return (target - clipped) * (target - clipped) + m.abs(output - clipped)


def _apply(function: Function, *arguments: Lanes) -> Lanes:
    """Truth values travel as 0 and 1."""
    typed = (
        a.truth() if kind is bool else a for a, kind in zip(arguments, function.takes, strict=True)
    )
    result: Lanes = function.meaning(FastMaths, *typed)  # type: ignore[misc]
    return FastMaths.where(result, 1.0, 0.0) if function.gives is bool else result


@intrinsic  # type: ignore[untyped-decorator]
def blank(typing: Any) -> Any:
    """A first value for `top`."""
    return LANES(), lambda *_: FLOATS(None)


@intrinsic  # type: ignore[untyped-decorator]
def execute(typing: Any, opcode: Any, top: Any, weight: Any, address: Any, slot: Any) -> Any:
    """The new `top`. The old one goes to `slot`, on the stack, if it is still needed.

    CALL passes `slot` to the C function at `address`, which finds its other arguments below
    that, and leaves its result in place of the first.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        opcode, value, weight, address, slot = values
        top, done, results = Lanes(builder, value), builder.append_basic_block(), []
        switch = builder.switch(opcode, unknown := builder.append_basic_block())

        def begin(code: int) -> None:
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(code, builder.block)

        def end(result: Lanes) -> None:
            results.append((result.value, builder.block))
            builder.branch(done)

        def operand() -> Lanes:
            return Lanes.spread(builder, weight) * Lanes.load(builder, address)

        begin(LOAD)
        top.store(slot)
        end(operand())

        begin(CALL)
        top.store(slot)
        pointer = ir.FunctionType(ir.VoidType(), [slot.type]).as_pointer()
        builder.call(builder.inttoptr(address, pointer), [slot])
        end(Lanes.load(builder, slot))

        for function, code in OPCODES.items():
            begin(code)
            if len(function.takes) == 2:
                end(_apply(function, top, operand()))
                begin(code + 1)
                end(_apply(function, operand(), top))
            else:
                places = (
                    builder.sub(slot, slot.type(BYTES * n)) for n in range(1, len(function.takes))
                )
                end(_apply(function, top, *(Lanes.load(builder, place) for place in places)))

        builder.position_at_end(unknown)
        builder.unreachable()
        builder.position_at_end(done)
        merged = builder.phi(FLOATS)
        for result in results:
            merged.add_incoming(*result)
        return merged

    return LANES(numba.int32, LANES, numba.float32, numba.int64, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, top: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        Lanes(builder, values[0]).store(values[1])

    return numba.void(LANES, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def block_loss(typing: Any, top: Any, targets: Any, weights: Any, low: Any, high: Any) -> Any:
    """The weighted sum of a block's losses, given the addresses of its targets and weights."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        targets, weights = (Lanes.load(builder, address) for address in values[1:3])
        low, high = (Lanes.spread(builder, bound) for bound in values[3:])
        return (
            weights * clipped_loss(FastMaths, Lanes(builder, values[0]), targets, low, high)
        ).total()

    return numba.float32(LANES, numba.int64, numba.int64, numba.float32, numba.float32), generate


@intrinsic  # type: ignore[untyped-decorator]
def block_squares(typing: Any, top: Any, targets: Any, weights: Any) -> Any:
    """`block_loss` without bounds, in a third of the instructions."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        targets, weights = (Lanes.load(builder, address) for address in values[1:])
        error = targets - Lanes(builder, values[0])
        return (weights * (error * error)).total()

    return numba.float32(LANES, numba.int64, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def first_lane(typing: Any, top: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], ir.IntType(32)(0))

    return numba.float32(LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def block_moments(typing: Any, top: Any, targets: Any, weights: Any, origin: Any) -> Any:
    """The weighted sums of d, d × d and d × target, where d is the output less `origin`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        targets, weights = (Lanes.load(builder, address) for address in values[1:3])
        distance = Lanes(builder, values[0]) - Lanes.spread(builder, values[3])
        weighted = weights * distance
        sums = [each.total() for each in (weighted, weighted * distance, weighted * targets)]
        return context.make_tuple(builder, signature.return_type, sums)

    three = numba.types.UniTuple(numba.float32, 3)
    return three(LANES, numba.int64, numba.int64, numba.float32), generate
