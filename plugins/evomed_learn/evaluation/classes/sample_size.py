"""Whether there are enough patients to develop a model of one event."""

import math
from typing import NamedTuple

# Riley et al., Statistics in Medicine 2019 and BMJ 2020.
SHRINKAGE, OPTIMISM, RISK_MARGIN, USUAL_SHARE_OF_R2 = 0.9, 0.05, 0.05, 0.15


class SampleSize(NamedTuple):
    """`r2` is the Cox-Snell R² that is expected, and `needed` the patients by criterion."""

    r2: float
    needed: dict[str, int]


def null_loss(prevalence: float) -> float:
    return -prevalence * math.log(prevalence) - (1 - prevalence) * math.log(1 - prevalence)


def riley(n_parameters: int, prevalence: float, r2: float) -> SampleSize:
    """An R² below the one that is assumed where nothing is known would ask for the impossible."""
    most = 1 - math.exp(-2 * null_loss(prevalence))
    r2 = max(r2, USUAL_SHARE_OF_R2 * most)

    def for_shrinkage(factor: float) -> int:
        return math.ceil(n_parameters / ((factor - 1) * math.log(1 - r2 / factor)))

    overall = math.ceil((1.96 / RISK_MARGIN) ** 2 * prevalence * (1 - prevalence))
    needed = {
        "shrinkage of at most 10%": for_shrinkage(SHRINKAGE),
        "optimism in R² of at most 0.05": for_shrinkage(r2 / (r2 + OPTIMISM * most)),
        "the overall risk within 5 points": overall,
    }
    return SampleSize(r2, needed)
