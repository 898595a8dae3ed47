"""The machine's instructions, compiled from the functions' meanings.

The machine has one register, `top`, and a stack of blocks. An instruction's operand is a
weight times the block at an address: a column of the data, or a place on the stack.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from evomed_plugins.engine.fast_maths import FastMaths
from evomed_plugins.engine.lanes import BYTES, FLOATS, INTEGER, LANES, MIN_WIDTH, WIDTH, Lanes
from evomed_plugins.expressions.functions import BUILT_IN, Function, clip

CACHE_LINE = 64
# Told that only the cheapest steps are common, LLVM confines its spills to the others.
OFTEN = 1000
LOAD, CALL, END = range(3)
# `in_data` is all ones if the address counts from the block's start, and 0 if it is absolute.
STEP = np.dtype(
    [("opcode", "i4"), ("weight", "f4"), ("address", "i8"), ("in_data", "i8"), ("slot", "i8")],
    align=True,
)
# A function of two arguments has a second opcode, one higher, with `top` as its second.
OPCODES = {
    function: 3 + sum(2 if len(f.takes) == 2 else 1 for f in list(BUILT_IN.values())[:position])
    for position, function in enumerate(BUILT_IN.values())
}


def clipped_loss(m: Any, output: Any, target: Any, low: Any, high: Any) -> Any:
    """Squared error between `low` and `high`, and linear error beyond."""
    clipped = clip(m, output, low, high)
    return (target - clipped) * (target - clipped) + m.abs(output - clipped)


def _apply(function: Function, *arguments: Lanes) -> Lanes:
    """Truth values travel as 0 and 1."""
    if arguments[0].width == WIDTH:
        # Half at a time leaves more registers to compute with.
        halves = zip(*(each.parts(WIDTH // 2) for each in arguments), strict=True)
        return Lanes.joined(*(_apply(function, *half) for half in halves))
    typed = (
        a.truth() if kind is bool else a for a, kind in zip(arguments, function.takes, strict=True)
    )
    result: Lanes = function.meaning(FastMaths, *typed)  # type: ignore[misc]
    return FastMaths.where(result, 1.0, 0.0) if function.gives is bool else result


def _prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    """The processor cannot foresee which columns a tree reads."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[INTEGER] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(0, 4 * MIN_WIDTH, CACHE_LINE):
        line = builder.inttoptr(builder.add(address, address.type(offset)), cgutils.voidptr_t)
        # To be read, from the nearest cache, as data.
        builder.call(function, [line, *map(INTEGER, (0, 3, 1))])


@intrinsic  # type: ignore[untyped-decorator]
def execute(typing: Any, steps: Any, block: Any, stride: Any) -> Any:
    """The result of the steps at an address, from a LOAD to an END, for the block at another.

    The next block lies `stride` bytes on.
    LOAD puts the old `top` in its step's `slot`, on the stack. CALL also passes `slot` to the
    C function at `address`, which finds its other arguments below that, and leaves its result
    in place of the first.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        step, block, stride = values

        def field(name: str) -> Any:
            kind = context.get_value_type(numba.from_dtype(STEP[name]))
            address = builder.add(step, step.type(numba.from_dtype(STEP).offset(name)))
            return builder.load(builder.inttoptr(address, kind.as_pointer()))

        def operand() -> Lanes:
            address = builder.add(field("address"), builder.and_(block, field("in_data")))
            _prefetch(builder, builder.add(address, builder.and_(stride, field("in_data"))))
            return Lanes.spread(builder, field("weight")) * Lanes.load(builder, address)

        def begin(code: int, weight: int) -> None:
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(code, builder.block)
            weights.append(weight)

        def end(result: Lanes) -> None:
            top.value.add_incoming(result.value, builder.block)
            last.add_incoming(step, builder.block)
            builder.branch(loop)

        first, loop, weights = operand(), builder.append_basic_block(), [0]
        with builder.goto_block(loop):
            top, last = Lanes(builder, builder.phi(FLOATS)), builder.phi(step.type)
        end(first)
        builder.position_at_end(loop)
        step = builder.add(last, step.type(STEP.itemsize))
        switch = builder.switch(field("opcode"), unknown := builder.append_basic_block())
        with builder.goto_block(unknown):
            builder.unreachable()

        begin(LOAD, OFTEN)
        top.store(field("slot"))
        end(operand())

        begin(CALL, 1)
        top.store(slot := field("slot"))
        pointer = ir.FunctionType(ir.VoidType(), [slot.type]).as_pointer()
        builder.call(builder.inttoptr(field("address"), pointer), [slot])
        end(Lanes.load(builder, slot))

        for function, code in OPCODES.items():
            weight = OFTEN if function.name in ("add", "sub", "mul") else 1
            begin(code, weight)
            if len(function.takes) == 2:
                end(_apply(function, top, operand()))
                begin(code + 1, weight)
                end(_apply(function, operand(), top))
            else:
                slot = field("slot")
                places = (
                    builder.sub(slot, slot.type(BYTES * n)) for n in range(1, len(function.takes))
                )
                end(_apply(function, top, *(Lanes.load(builder, place) for place in places)))

        begin(END, OFTEN // 20)
        switch.set_weights(weights)
        return top.value

    return LANES(numba.int64, numba.int64, numba.int64), generate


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
        return builder.extract_element(values[0], INTEGER(0))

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
