"""Float32 vectors for numba: arithmetic on `Lanes` writes LLVM instructions.

With explicit vectors a block of rows stays in the processor's registers from one node of a
tree to the next, which numba's vectorisation of loops over arrays cannot do.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import models, register_model

from evomed_plugins.engine.compilation import cpu_features

# LLVM splits a vector over registers, and must have as many again to compute with. The rows of a
# block fill 8 of AVX-512's 32 registers, 8 of AVX2's 16, or 16 of NEON's 32.
MIN_WIDTH = 64
WIDTH = 2 * MIN_WIDTH if "+avx512f" in cpu_features() else MIN_WIDTH
BYTES = 4 * WIDTH
FLOAT, INTEGER = ir.FloatType(), ir.IntType(32)
FLOATS = ir.VectorType(FLOAT, WIDTH)


class LanesType(numba.types.Type):  # type: ignore[misc]
    """The numba type of a variable that holds one float32 for each row of a block."""

    def __init__(self) -> None:
        super().__init__("evomed.lanes")


LANES = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, FLOATS)


def _operator(
    on_floats: str, on_integers: str, reflected: bool = False
) -> Callable[["Lanes", Any], "Lanes"]:
    def operate(self: "Lanes", other: Any) -> "Lanes":
        operands = (self.value, self.like(other).value)[:: -1 if reflected else 1]
        if self.value.type.element == FLOAT:
            # Fusing a product into a sum is the only liberty: NaN and infinity stay exact.
            return self.of(getattr(self.builder, on_floats)(*operands, flags=["contract"]))
        return self.of(getattr(self.builder, on_integers)(*operands))

    return operate


class Lanes:
    """A vector of floats, integers or truth values in the function being compiled."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value, self.width = builder, value, value.type.count

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", reflected=True)
    __truediv__ = _operator("fdiv", "sdiv")
    __and__, __or__, __xor__ = _operator("", "and_"), _operator("", "or_"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr")

    def __neg__(self) -> "Lanes":
        return self.of(self.builder.fneg(self.value))

    def __lt__(self, other: Any) -> "Lanes":
        return self.of(self.builder.fcmp_ordered("<", self.value, self.like(other).value))

    def __gt__(self, other: Any) -> "Lanes":
        return self.of(self.builder.fcmp_ordered(">", self.value, self.like(other).value))

    def of(self, value: ir.Value) -> "Lanes":
        return Lanes(self.builder, value)

    def like(self, other: Any, kind: ir.VectorType | None = None) -> "Lanes":
        """`other` if it is a vector, else that number in every lane."""
        if isinstance(other, Lanes):
            return other
        return self.of(self._vector((kind or self.value.type).element)([other] * self.width))

    def _vector(self, element: ir.Type) -> ir.VectorType:
        return ir.VectorType(element, self.width)

    def truth(self) -> "Lanes":
        return self.of(self.builder.fcmp_unordered("!=", self.value, self.like(0.0).value))

    def recast(self) -> "Lanes":
        """The same bits: a float's as an integer, an integer's as a float."""
        kind = self._vector(INTEGER if self.value.type.element == FLOAT else FLOAT)
        return self.of(self.builder.bitcast(self.value, kind))

    def to_float(self) -> "Lanes":
        return self.of(self.builder.sitofp(self.value, self._vector(FLOAT)))

    def intrinsic(self, name: str) -> "Lanes":
        signature = ir.FunctionType(self.value.type, [self.value.type])
        name = f"llvm.{name}.v{self.width}f32"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.of(self.builder.call(function, [self.value]))

    def parts(self, width: int) -> list["Lanes"]:
        masks = (_indices(range(first, first + width)) for first in range(0, self.width, width))
        return [self.of(self.builder.shuffle_vector(self.value, self.value, m)) for m in masks]

    def joined(self, other: "Lanes") -> "Lanes":
        mask = _indices(range(2 * self.width))
        return self.of(self.builder.shuffle_vector(self.value, other.value, mask))

    def total(self, start: ir.Value) -> ir.Value:
        """A float64 `start` plus the lanes, summed in the same order at every `WIDTH`."""
        build = self.builder
        for part in self.parts(MIN_WIDTH):
            while part.width > 1:
                part = self.of(build.fadd(*(half.value for half in part.parts(part.width // 2))))
            single = build.extract_element(part.value, INTEGER(0))
            start = build.fadd(start, build.fpext(single, start.type))
        return start

    def store(self, address: ir.Value) -> None:
        self.builder.store(self.value, self.builder.inttoptr(address, FLOATS.as_pointer()), align=4)

    @staticmethod
    def load(builder: ir.IRBuilder, address: ir.Value) -> "Lanes":
        return Lanes(builder, builder.load(builder.inttoptr(address, FLOATS.as_pointer()), align=4))

    @staticmethod
    def spread(builder: ir.IRBuilder, number: ir.Value) -> "Lanes":
        """A float32 that is known only at run time, in every lane."""
        first = builder.insert_element(FLOATS(ir.Undefined), number, INTEGER(0))
        return Lanes(builder, builder.shuffle_vector(first, first, _indices([0] * WIDTH)))


def _indices(values: Any) -> ir.Constant:
    return ir.Constant(ir.VectorType(INTEGER, len(values)), list(values))
