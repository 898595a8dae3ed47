"""What an evolved formula reads, and whether it is the test function itself."""

import re
from itertools import product

import numpy as np

import evomed_plugins as ep

from .problems import sample

VERDICTS = "exact", "rounded", "approximate"
NAMES = "x", "y"


def count_inputs(expression, offered):
    text = ep.format_formula(expression, [f"x{number}" for number in range(offered)])
    return len(set(re.findall(r"\bx\d+", text)))


def recovery(expression, number, rng):
    """One of `VERDICTS`, judged on fresh rows of twice the range."""
    X, y = sample(number, rng, reach=2)

    def is_exact(candidate):
        return np.allclose(ep.compute(candidate, X), y, rtol=1e-9, atol=1e-9)

    if is_exact(expression):
        return "exact"
    forms = product([expression, ep.simplify(expression)], range(3))
    return "rounded" if any(is_exact(_rounded(*each)) for each in forms) else "approximate"


def _rounded(expression, places):
    text = ep.format_formula(expression, NAMES)
    text = re.sub(r"\d[\d.]*(e[-+]\d+)?", lambda number: f"{float(number[0]):.{places}f}", text)
    return ep.parse_formula(text, NAMES)
