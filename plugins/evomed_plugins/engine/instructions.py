"""The machine's instructions, compiled from the functions' meanings.

The machine has one register, `top`, and a stack of blocks. An instruction's operand is a
weight times the block at an address: a column of the data, or a place on the stack.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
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
def load(typing: Any, address: Any) -> Any:
    return LANES(numba.int64), lambda _, builder, __, values: Lanes.load(builder, values[0]).value


@intrinsic  # type: ignore[untyped-decorator]
def total(typing: Any, start: Any, vector: Any) -> Any:
    """`start` plus the lanes. Pass it from block to block, and the width cannot change a sum."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Lanes(builder, values[1]).total(values[0])

    return numba.float64(numba.float64, LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def first_lane(typing: Any, top: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], ir.IntType(32)(0))

    return numba.float32(LANES), generate


def on_lanes(results: int = 1) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function of vectors. It may be given a float32 in place of any of them."""

    def compile_meaning(meaning: Callable[..., Any]) -> Any:
        def declare(typing: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                given = zip(kinds, cgutils.unpack_tuple(builder, values[0]), strict=True)
                found = meaning(
                    *((Lanes if k == LANES else Lanes.spread)(builder, v) for k, v in given)
                )
                if results == 1:
                    return found.value
                return cgutils.pack_array(builder, [each.value for each in found])

            gives = LANES if results == 1 else numba.types.UniTuple(LANES, results)
            return gives(numba.types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(declare)

    return compile_meaning


@on_lanes()
def weighted_loss(output: Any, target: Any, weight: Any, low: Any, high: Any) -> Any:
    return weight * clipped_loss(FastMaths, output, target, low, high)


@on_lanes()
def weighted_square(output: Any, target: Any, weight: Any) -> Any:
    """`weighted_loss` without bounds, in a third of the instructions."""
    return weight * ((target - output) * (target - output))


@on_lanes(results=3)
def weighted_moments(output: Any, target: Any, weight: Any, origin: Any) -> Any:
    """d, d × d and d × target, each weighted, where d is the output less `origin`."""
    weighted = weight * (output - origin)
    return weighted, weighted * (output - origin), weighted * target
