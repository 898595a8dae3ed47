"""Users' own functions, as C functions that the machine can call on a block."""

import ctypes
import itertools
import math
import warnings
from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from evomed.batch import Array
from evomed_plugins.engine.lanes import BYTES, WIDTH
from evomed_plugins.expressions.functions import Function

_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_PROBES = (0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e-12, 1e3, -1e3, 1e30)


def _arguments_at(address: int, arity: int) -> Array:
    """The machine's stack, from the first argument down to the last."""
    memory = (ctypes.c_float * (arity * WIDTH)).from_address(address - (arity - 1) * BYTES)
    return np.ctypeslib.as_array(memory).reshape(arity, WIDTH)[::-1]


class Foreign:
    """Compiled by numba if that gives Python's results, and else called back in Python.

    Attributes
    ----------
    errors : list
        What a callback raised; an exception cannot pass through compiled code.
    """

    def __init__(self, function: Function) -> None:
        errors: list[BaseException] = []

        def call_back(address: int) -> None:
            arguments = _arguments_at(address, len(function.takes))
            try:
                with np.errstate(over="ignore"):
                    arguments[0] = np.nan if errors else function(*arguments)
            except BaseException as error:
                errors.append(error)

        self.errors = errors
        self._code = _compile(function) or _CALLBACK(call_back)
        self.address = ctypes.cast(self._code, ctypes.c_void_p).value


def raise_errors(functions: list[Foreign]) -> None:
    """Raise what a callback has caught, if any has."""
    for function in functions:
        if function.errors:
            error = function.errors[0]
            function.errors.clear()
            raise error


def _compile(function: Function) -> Any:
    arity = len(function.takes)
    placeholder = (0.0,) * arity

    try:
        with warnings.catch_warnings(action="ignore"):
            plain: Any = function.plain
            scalar = numba.njit(plain) if hasattr(plain, "__code__") else plain

            def over_block(first: Any) -> None:
                values = placeholder
                for lane in range(WIDTH):
                    for argument in range(arity):
                        values = tuple_setitem(
                            values, argument, np.float64(first[lane - argument * WIDTH])
                        )
                    try:
                        first[lane] = scalar(*values)
                    except Exception:
                        first[lane] = math.nan

            compiled = numba.cfunc(numba.void(numba.types.CPointer(numba.float32)))(over_block)
    except Exception:
        return None
    code = _CALLBACK(compiled.address)
    code.compiled = compiled  # type: ignore[attr-defined]
    return code if _agrees(function, code) else None


def _agrees(function: Function, code: Any) -> bool:
    """numba returns NaN where Python's maths raises, which a function may rely on."""
    arity = len(function.takes)
    cases = itertools.cycle(itertools.product(_PROBES, repeat=arity))
    stack = np.array(list(itertools.islice(cases, WIDTH)), np.float32).T[::-1].copy()
    with np.errstate(over="ignore"):
        expected = np.float32(function(*stack[::-1]))
    code(stack[-1].ctypes.data)
    return bool(np.allclose(stack[-1], expected, rtol=1e-5, atol=0, equal_nan=True))
