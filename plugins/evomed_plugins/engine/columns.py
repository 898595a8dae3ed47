"""Loops over whole columns of float32 values, given by their addresses.

Their vectors have the same width on every processor, and so their sums the same rounding.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from evomed_plugins.engine.lanes import Lanes

# A column's length is a multiple of this.
STRIDE = 32
# Nine sums of this width, and their six factors, fit the registers of AVX2.
SUM_WIDTH = 8


def _at(builder: Any, address: ir.Value, row: ir.Value, width: int) -> ir.Value:
    vector = ir.VectorType(ir.FloatType(), width)
    return builder.inttoptr(
        builder.add(address, builder.mul(row, row.type(4))), vector.as_pointer()
    )


def _rows(builder: Any, count: ir.Value, width: int) -> Any:
    return cgutils.for_range_slice(builder, count.type(0), count, count.type(width))


def _spread(builder: Any, number: ir.Value) -> Lanes:
    return Lanes.spread(builder, number).parts(STRIDE)[0]


def elementwise(*operations: Callable[..., Sequence[Lanes]]) -> Any:
    """An intrinsic `run(which, count, numbers, inputs, outputs)`, whose last three are tuples.

    The operation takes the numbers and the inputs as `Lanes`, and returns the first outputs.
    An output may be one of the inputs.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        which, count = values[:2]
        numbers, inputs, outputs = (cgutils.unpack_tuple(builder, each) for each in values[2:])
        spread = [_spread(builder, each) for each in numbers]
        switch = builder.switch(which, done := builder.append_basic_block())
        for number, operation in enumerate(operations):
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(number, builder.block)
            with _rows(builder, count, STRIDE) as (row, _):
                loaded = (builder.load(_at(builder, each, row, STRIDE), align=4) for each in inputs)
                results = operation(*spread, *(Lanes(builder, each) for each in loaded))
                for result, address in zip(results, outputs, strict=False):
                    builder.store(result.value, _at(builder, address, row, STRIDE), align=4)
            builder.branch(done)
        builder.position_at_end(done)

    @intrinsic  # type: ignore[untyped-decorator]
    def run(typing: Any, which: Any, count: Any, numbers: Any, inputs: Any, outputs: Any) -> Any:
        floats = numba.types.UniTuple(numba.float32, len(numbers))
        return numba.void(numba.int64, numba.int64, floats, inputs, outputs), generate

    return run


@intrinsic  # type: ignore[untyped-decorator]
def dots(typing: Any, count: Any, lefts: Any, rights: Any) -> Any:
    """The dot product of each left column with each right one, the right changing fastest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zeros = ir.VectorType(ir.FloatType(), SUM_WIDTH)(None)
        sums = [cgutils.alloca_once(builder, zeros.type) for _ in signature.return_type]
        for place in sums:
            builder.store(zeros, place)

        def load(place: ir.Value) -> Lanes:
            return Lanes(builder, builder.load(place, align=4))

        with _rows(builder, values[0], SUM_WIDTH) as (row, _):
            sides = (cgutils.unpack_tuple(builder, side) for side in values[1:])
            loaded = ([load(_at(builder, each, row, SUM_WIDTH)) for each in side] for side in sides)
            for place, (left, right) in zip(sums, product(*loaded), strict=True):
                builder.store((load(place) + left * right).value, place)
        totals = []
        for vector in map(load, sums):
            while vector.width > 1:
                vector = Lanes.__add__(*vector.parts(vector.width // 2))
            totals.append(builder.extract_element(vector.value, values[0].type(0)))
        return context.make_tuple(builder, signature.return_type, totals)

    results = numba.types.UniTuple(numba.float32, len(lefts) * len(rights))
    return results(numba.int64, lefts, rights), generate


@intrinsic  # type: ignore[untyped-decorator]
def call_c(typing: Any, address: Any, argument: Any) -> Any:
    """Call the C function at an address, which takes one address and returns nothing."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = ir.FunctionType(ir.VoidType(), [values[1].type]).as_pointer()
        builder.call(builder.inttoptr(values[0], pointer), values[1:])

    return numba.void(numba.int64, numba.int64), generate
