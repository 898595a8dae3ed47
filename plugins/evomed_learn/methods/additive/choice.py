"""Weighing a model's out-of-fold loss against its length."""

import math

from scipy.special import betaln

from evomed_learn.methods.additive.cross_validation import CVResult
from evomed_learn.methods.additive.paths import NOTHING, Setting, easy_length

# The share of the loss that a term must save to be worth reading.
TERM_SHARE = 0.001
# In nats: the price of going past an easy length, and of each term beyond it.
LONG_PRICE, LONG_TERM_PRICE = 2.0, 0.6
# The weight of the log of the number of ways to pick a model's terms. It favours a few of
# many columns, and all of a few.
SEARCH_PRICE = 0.5


def choose(trials: dict[Setting, CVResult], max_terms: int | None) -> CVResult:
    """The trial with terms whose loss and length are the best bargain."""
    on_offer = trials[NOTHING].coefficients[1:]
    n_scores, most = on_offer.shape[1], on_offer.size
    price = TERM_SHARE * min(trial.loss for trial in trials.values()) / n_scores

    def cost(trial: CVResult) -> float:
        count, beyond = trial.n_terms, trial.n_terms - easy_length(n_scores)
        length = price * count + (LONG_PRICE + LONG_TERM_PRICE * beyond) * (beyond > 0)
        ways = -float(betaln(count + 1, most - count + 1))
        return float(trial.cautious_loss + length + SEARCH_PRICE * ways)

    allowed = (each for each in trials.values() if 0 < each.n_terms <= (max_terms or math.inf))
    return min(allowed, key=cost, default=trials[NOTHING])


def front_of(trials: dict[Setting, CVResult], chosen: CVResult) -> list[CVResult]:
    """From the constant up, each length's best trial if it beats all shorter ones, or is chosen."""
    ranked = sorted(trials.values(), key=lambda each: -each.cautious_loss)
    by_length = {each.n_terms: each for each in (*ranked, trials[NOTHING], chosen)}
    front: list[CVResult] = []
    for _, trial in sorted(by_length.items()):
        if trial is chosen or all(trial.loss < shorter.loss for shorter in front):
            front.append(trial)
    return front
