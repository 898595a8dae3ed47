"""Taking the trees that a round found into the model, if they pay."""

from collections.abc import Iterator

import numpy as np

from evomed import Algorithm, Array, Batch, call
from evomed_learn.methods.additive.grammar import first_place
from evomed_learn.methods.additive.seed_candidates import model_on
from evomed_learn.methods.additive.terms import FINEST_CUT, to_term
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_plugins import ConstantTuning, TermGain
from evomed_plugins.expressions import nodes_of, values_of

TERMS_A_ROUND, TUNED, MAX_NODES = 4, 16, 12
# However many rows there are, a term must remove this share of the loss to be worth reading.
MIN_SHARE = 0.003
# One Newton step is rough, so each nat of penalty also takes this share of a term's gain.
DOUBT = 0.01
# For the same reason, a shorter tree with this share of the leader's gain gets a real fit too.
SHORTER_SHARE = 0.6
# The gain, in nats and as a share, that a rounder cut may give up.
ROUNDING_LOSS, ROUNDING_SHARE = 0.25, 0.002


def select_forward(
    model: WorkingModel, found: Batch, fitness: TermGain, rows: Array, algorithm: Algorithm
) -> Iterator[WorkingModel]:
    """Add the best trees as long as each pays its penalty, and yield the model after each."""
    grown, genes = model, found.genes
    for _ in range(TERMS_A_ROUND):
        judged = algorithm.evaluate(genes, _no_seeds(genes), fitness=fitness)
        hopeful = np.flatnonzero(judged["gain"] > judged["penalty"] / 2)
        if not len(hopeful):
            break
        leaders = judged.take(hopeful).best(TUNED).genes
        tuned = _tune(leaders, fitness, algorithm)
        least = MIN_SHARE * _loss_on(grown, fitness, rows)
        profit = tuned["gain"] * (1 - DOUBT * tuned["penalty"])
        profit -= np.maximum(tuned["penalty"], least)
        paying = tuned.take([row for row in np.argsort(-profit) if profit[row] > 0])
        if (longer := _with_best_of(grown, paying, fitness)) is None:
            break
        yield (grown := longer)
        fitness = fitness.given(*model_on(grown, rows))


def retuned(
    model: WorkingModel, fitness: TermGain, rows: Array, algorithm: Algorithm
) -> Iterator[WorkingModel]:
    """Place each term's cuts anew, now that later terms are in; yield the model after each."""
    grown = model
    for genes in model.genes[:-1]:
        if not list(model.space.cuts(genes)):
            continue
        without = grown.without_term(next(n for n, g in enumerate(grown.genes) if g is genes))
        fitness = fitness.given(*model_on(without, rows))
        moved = _rounded(without, _tune(genes[None], fitness, algorithm).genes[0], fitness)
        if moved.tobytes() != genes.tobytes() and _is_new_and_short(without, moved):
            candidate = without.with_term(moved)
            grown = min(grown, candidate, key=WorkingModel.unshrunk_loss)
        yield grown


def _with_best_of(model: WorkingModel, ranked: Batch, fitness: TermGain) -> WorkingModel | None:
    """Add the first tree, or a shorter one of nearly its gain if that really fits as well."""
    candidates: list[tuple[WorkingModel, float]] = []
    shortest, bar = np.inf, 0.0
    for genes, gain, penalty in zip(ranked.genes, ranked["gain"], ranked["penalty"], strict=True):
        size = genes["size"][0]
        if size < shortest and gain >= bar and _is_new_and_short(model, genes):
            candidates.append(
                (model.with_term(_rounded(model, genes, fitness)), penalty + size / 4)
            )
            shortest, bar = size, bar or SHORTER_SHARE * gain
    if len(candidates) > 1:
        return min(candidates, key=lambda candidate: candidate[0].unshrunk_loss() + candidate[1])[0]
    return candidates[0][0] if candidates else None


def _is_new_and_short(model: WorkingModel, genes: Array) -> bool:
    term = to_term(model.space, genes)
    if term in model.terms or sum(1 for _ in nodes_of(term)) > MAX_NODES:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(values_of([term], model.dataset.X).var()))


def _rounded(model: WorkingModel, genes: Array, fitness: TermGain) -> Array:
    """Each cut with the fewest digits that leave the gain about as it is."""
    for position, centre, scale in list(model.space.cuts(genes)):
        exact = float(centre + scale * genes["value"][position])
        cuts = []
        for place in range(first_place(scale) - 1, first_place(scale) + FINEST_CUT + 1):
            near, unit = round(exact, place), 10.0**-place
            cuts += [near, round(near + (unit if near < exact else -unit), place)]
        trials = genes[None].repeat(len(cuts), axis=0)
        trials["value"][:, position] = (np.array(cuts) - centre) / scale
        gains = fitness.judge(model.space.trees, trials)["gain"]
        genes = trials[np.argmax(gains >= gains.max() * (1 - ROUNDING_SHARE) - ROUNDING_LOSS)]
    return genes


def _loss_on(model: WorkingModel, fitness: TermGain, rows: Array) -> float:
    """The loss on the scale of the fitness's weights."""
    share = fitness.data[2].sum() / model.dataset.weights.sum()
    return float(model.design.loss(model.coefficients) * share)


def _no_seeds(genes: Array) -> Array:
    return np.zeros(len(genes), np.uint64)


def _tune(genes: Array, fitness: TermGain, algorithm: Algorithm) -> Batch:
    given = {"genes": genes, "seeds": _no_seeds(genes), "algorithm": algorithm}
    tuned: Batch = call(ConstantTuning(fitness), "evaluate", **given)
    return tuned
