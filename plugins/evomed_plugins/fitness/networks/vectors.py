"""What training does to a block of rows at once. Blocks are passed by address."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from evomed_plugins.engine.fast_maths import FastMaths, polynomial
from evomed_plugins.engine.instructions import on_lanes
from evomed_plugins.engine.lanes import FLOATS, LANES, WIDTH, Lanes
from evomed_plugins.representations.networks.activations import ACTIVATIONS, Pair, softplus

# A gradient is gathered in one register's worth of partial sums, and added up once an epoch.
PARTIALS = 16


class Maths(FastMaths):
    @staticmethod
    def reciprocal(x: Lanes) -> Any:
        return x.like(1.0) / x

    @classmethod
    def arctan(cls, x: Lanes) -> Any:
        far = cls.abs(x) > 1.0
        near = cls.where(far, cls.reciprocal(x), x)
        series = polynomial(near * near, lambda s: np.arctan(np.sqrt(s)) / np.sqrt(s), 0, 1, 7)
        quarter_turn = cls.where(x < 0.0, -math.pi / 2, math.pi / 2)
        return cls.where(far, quarter_turn - near * series, near * series)


@on_lanes()
def spread(number: Any) -> Any:
    return number


@on_lanes()
def times(a: Any, b: Any) -> Any:
    return a * b


@on_lanes()
def add_product(total: Any, a: Any, b: Any) -> Any:
    return total + a * b


@on_lanes()
def larger(a: Any, b: Any) -> Any:
    return Maths.where(b > a, b, a)


@on_lanes(results=2)
def squared_error(output: Any, target: Any) -> Pair:
    """Like the losses below, it gives the loss and its derivative."""
    return (output - target) * (output - target), 2.0 * (output - target)


@on_lanes(results=2)
def logistic_loss(log_odds: Any, target: Any) -> Pair:
    value, probability = softplus(Maths, log_odds)
    return value - target * log_odds, probability - target


@on_lanes()
def odds_against(score: Any, highest: Any) -> Any:
    return Maths.exp(Maths.where(score - highest < -30.0, -30.0, score - highest))


@on_lanes()
def log_of_sum(highest: Any, all_odds: Any) -> Any:
    return highest + Maths.log(all_odds)


@on_lanes(results=2)
def softmax_loss(loss: Any, score: Any, odds: Any, all_odds: Any, target: Any, label: Any) -> Pair:
    """One class's part, starting from `log_of_sum`."""
    truth = Maths.where(Maths.abs(target - label) < 0.5, 1.0, 0.0)
    return loss - truth * score, odds / all_odds - truth


@intrinsic  # type: ignore[untyped-decorator]
def gather_product(typing: Any, partials: Any, a: Any, b: Any) -> Any:
    """Add the lanes of a × b to the partial sums at an address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.inttoptr(values[0], ir.VectorType(ir.FloatType(), PARTIALS).as_pointer())
        sums = builder.load(pointer, align=4)
        for start in range(0, WIDTH, PARTIALS):
            lanes = ir.VectorType(ir.IntType(32), PARTIALS)(list(range(start, start + PARTIALS)))
            parts = (builder.shuffle_vector(each, each, lanes) for each in values[1:])
            sums = builder.fadd(sums, builder.fmul(*parts, flags=["contract"]), flags=["contract"])
        builder.store(sums, pointer, align=4)

    return numba.void(numba.int64, LANES, LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def activate(typing: Any, activation: Any, x: Any, value_address: Any, slope_address: Any) -> Any:
    """Store the values and derivatives of the activation with that number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        x, done = Lanes(builder, values[1]), builder.append_basic_block()
        switch = builder.switch(values[0], done)
        for number, meaning in enumerate(ACTIVATIONS.values()):
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(number, builder.block)
            for result, address in zip(meaning(Maths, x), values[2:], strict=True):
                x.like(result, FLOATS).store(address)
            builder.branch(done)
        builder.position_at_end(done)

    return numba.void(numba.int64, LANES, numba.int64, numba.int64), generate
