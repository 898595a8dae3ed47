"""The 17 test functions of self-configuring GP. Needs numpy alone, so that peers can import it."""

import numpy as np
from numpy import cos, sin

ROWS = 300


def _wells(x):
    g = np.exp(-2.77257 * x**2)
    return 0.05 * (x - 1) ** 2 + (3 - 2.9 * g) * (1 - cos(x * (4 - 50 * g)))


def _beats(x):
    return (
        1
        - 0.5 * cos(1.5 * (10 * x - 0.3)) * cos(31.4 * x)
        + 0.5 * cos(10 * 5**0.5 * x) * cos(35 * x)
    )


def _rippled_bowl(x, y):
    ripples = 0.8 * cos(1.5 * x) * cos(3.14 * y) + 0.8 * cos(5**0.5 * x) * cos(3.5 * y)
    return 0.5 * (x**2 + y**2) * (1.6 + ripples)


def _twisted_bowl(x, y):
    first = 0.5 * cos(1.5 * x) * cos(3.2 * x * y) * cos(3.14 * y)
    second = 0.5 * cos(2.2 * x) * cos(4.8 * x * y) * cos(3.5 * y)
    return 0.5 * (x**2 + y**2 + x * y) * (1 + first + second)


def _ridges(x, y):
    return x**2 * abs(sin(2 * x)) + y**2 * abs(sin(2 * y)) - 1 / (5 * (x**2 + y**2) + 0.2) + 5


def _holes(v):
    return -1 / ((v - 1) ** 2 + 0.2) - 1 / (2 * (v - 2) ** 2 + 0.15) - 1 / (3 * (v - 3) ** 2 + 0.3)


# By number: the function, and the range of each of its inputs.
PROBLEMS = {
    1: (_wells, -1, 1),
    2: (_beats, -1, 1),
    3: (lambda x, y: 0.1 * (x**2 + y**2) - 4 * cos(0.8 * x) - 4 * cos(0.8 * y) + 8, -16, 16),
    4: (
        lambda x, y: (0.08 * x) ** 2 + (0.15 * y) ** 2 - 4 * cos(0.64 * x) - 4 * cos(1.2 * y) + 8,
        -16,
        16,
    ),
    5: (lambda x, y: 100 * (y - x**2) ** 2 + (1 - x) ** 2, -2, 2),
    6: (lambda x, y: 10 - 10 / (0.005 * (x**2 + y**2) - cos(x) * cos(y / 2**0.5) + 2), -16, 16),
    7: (lambda x, y: 100 - 100 / (100 * (x**2 - y) ** 2 + (1 - x) ** 2 + 1), -5, 5),
    8: (lambda x, y: (1 - sin(np.hypot(x, y)) ** 2) / (1 + 0.001 * (x**2 + y**2)), -10, 10),
    9: (_rippled_bowl, -2.5, 2.5),
    10: (_rippled_bowl, -5, 5),
    11: (_ridges, -4, 4),
    12: (_twisted_bowl, 0, 4),
    13: (lambda x, y: -_holes(x) * _holes(y), 0, 4),
    14: (lambda x, y: _holes(x) + _holes(y), 0, 4),
    15: (lambda x, y: (x - 2) ** 2 + (y - 1) ** 2, -5, 5),
    16: (lambda x: x**2 * sin(x), -5, 5),
    17: (lambda x: x + sin(x), -5, 5),
}


def sample(number, rng, rows=ROWS, reach=1.0):
    """Uniform rows and their exact targets. A `reach` of 2 doubles the range about its middle."""
    function, low, high = PROBLEMS[number]
    unit = rng.uniform(-0.5, 0.5, (rows, function.__code__.co_argcount))
    X = (low + high) / 2 + reach * (high - low) * unit
    return X, function(*X.T)
