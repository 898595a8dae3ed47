"""The 15 activations, each declared once.

As with the functions of formulas, a meaning is written against `m`: numpy for prediction, and
float32 vectors for training. It gives the value and the derivative that training follows.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from evomed_plugins.expressions.functions import clip

Pair: TypeAlias = tuple[Any, Any]
Meaning: TypeAlias = Callable[[Any, Any], Pair]

# Beyond this a sigmoid is flat, and products of its derivatives would be slow subnormal numbers.
SATURATED = 30.0
# Trees hold an activation by its position here, so new ones go at the end.
ACTIVATIONS: dict[str, Meaning] = {}


def _define(meaning: Meaning) -> Meaning:
    return ACTIVATIONS.setdefault(meaning.__name__.rstrip("_"), meaning)


def _exp(m: Any, x: Any) -> Any:
    return m.exp(clip(m, x, -SATURATED, SATURATED))


@_define
def linear(m: Any, x: Any) -> Pair:
    return x, 1.0


@_define
def sigmoid(m: Any, x: Any) -> Pair:
    y = m.reciprocal(1.0 + _exp(m, -x))
    return y, y * (1.0 - y)


@_define
def bipolar_sigmoid(m: Any, x: Any) -> Pair:
    y, derivative = sigmoid(m, x)
    return 2.0 * y - 1.0, 2.0 * derivative


@_define
def tanh(m: Any, x: Any) -> Pair:
    y, derivative = bipolar_sigmoid(m, 2.0 * x)
    return y, 2.0 * derivative


@_define
def gaussian(m: Any, x: Any) -> Pair:
    y = _exp(m, -(x * x))
    return y, -2.0 * x * y


@_define
def threshold(m: Any, x: Any) -> Pair:
    """A step has no derivative to follow, so that of a steep sigmoid stands in."""
    return m.where(x > 0.0, 1.0, 0.0), 4.0 * sigmoid(m, 4.0 * x)[1]


@_define
def sign(m: Any, x: Any) -> Pair:
    y, derivative = threshold(m, x)
    return 2.0 * y - 1.0, 2.0 * derivative


@_define
def relu(m: Any, x: Any) -> Pair:
    return m.where(x < 0.0, 0.0, x), m.where(x < 0.0, 0.0, 1.0)


@_define
def softplus(m: Any, x: Any) -> Pair:
    tail = _exp(m, -m.abs(x))
    return relu(m, x)[0] + m.log(1.0 + tail), m.where(x < 0.0, tail, 1.0) / (1.0 + tail)


@_define
def ramp(m: Any, x: Any) -> Pair:
    return clip(m, x, 0.0, 1.0), m.where((x > 0.0) & (x < 1.0), 1.0, 0.0)


@_define
def bipolar_ramp(m: Any, x: Any) -> Pair:
    return clip(m, x, -1.0, 1.0), m.where(m.abs(x) < 1.0, 1.0, 0.0)


@_define
def sin(m: Any, x: Any) -> Pair:
    return m.sin(x), m.cos(x)


@_define
def arctan(m: Any, x: Any) -> Pair:
    return m.arctan(x), m.reciprocal(1.0 + x * x)


@_define
def softsign(m: Any, x: Any) -> Pair:
    share = m.reciprocal(1.0 + m.abs(x))
    return x * share, share * share


@_define
def abs_(m: Any, x: Any) -> Pair:
    return m.abs(x), m.where(x < 0.0, -1.0, 1.0)
