"""A function for formulas."""

import math


def softplus(x: float) -> float:
    """A smooth hinge, log(1 + exp(x)): near 0 below 0, and near x above."""
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))
