"""A logistic model that gains terms, round by round, from runs of evolution."""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any, Self

import numpy as np

from evomed import Algorithm, Batch, call
from evomed.batch import Array
from evomed_learn.risk.grammar import Amount, Flag, Number, Positive, TermSpace, first_place
from evomed_learn.risk.regression import Design
from evomed_learn.risk.terms import FINEST_CUT, to_term, values_of
from evomed_learn.tables.training import Training
from evomed_plugins.fitness.gain import TermGain
from evomed_plugins.fitness.log_loss import chances, indicators
from evomed_plugins.fitness.tuning import ConstantTuning
from evomed_plugins.representations.formulas.expression import Expression, Input, nodes_of

MOST_FEATURES, MOST_IN_BASIS, MOST_PROBES = 300, 60, 600
MOST_INPUTS, MOST_NODES = 3, 12
SEARCH_ROWS = 2500
TERMS_A_ROUND, TUNED, SEEDED_PAIRS, SEEDED_FEATURES = 4, 16, 20, 6
# In nats: what an input is charged beyond the log of its odds, and what a cut is.
INPUT_CHARGE, CUT_CHARGE = 0.5, 2.0
# The share of the odds that is spread evenly, and not by the features' part in the model.
EVEN_ODDS = 0.4
# However many rows there are, a term must remove this share of the loss to be worth reading.
LEAST_SHARE = 0.003
# One Newton step is rough, so each nat of charge also takes this share of a term's gain.
DOUBT = 0.01
# For the same reason, a shorter tree with this share of the leader's gain gets a real fit too.
RIVAL_SHARE = 0.6
# The gain, in nats and as a share, that a rounder cut may give up.
ROUNDING_LOSS, ROUNDING_SHARE = 0.25, 0.002


@dataclass(frozen=True, eq=False)
class Growth:
    """A working model on some rows. Its first terms are the features themselves.

    Attributes
    ----------
    genes : the tree of each evolved term
    ridge : the penalty that suits the size of the coefficients
    """

    training: Training
    space: TermSpace
    design: Design
    terms: list[Expression]
    coefficients: Array
    ridge: float = 1.0
    genes: tuple[Array, ...] = ()

    @classmethod
    def linear(cls, training: Training, *grammar: Any) -> Self:
        """`grammar` is the rest of `TermSpace`'s arguments."""
        design = Design.empty(indicators(training.y, training.n_classes), training.weights)
        design, features = design.extended(training.X), np.arange(training.X.shape[1])
        if len(features) > MOST_FEATURES:
            start = design.base_rates()
            slopes = design.columns[:, 1:].T @ design.residuals(design.columns @ start)
            strength = np.abs(slopes / design.noise(start)).max(axis=1)
            features = np.sort(np.argsort(-strength, kind="stable")[:MOST_FEATURES])
            design = design.only(np.append(0, 1 + features))
        terms: list[Expression] = [Input(feature) for feature in features.tolist()]
        space = TermSpace(training.X, features, *grammar)
        return cls(training, space, design, terms, design.base_rates()).refitted(passes=3)

    @property
    def n_linear(self) -> int:
        return len(self.terms) - len(self.genes)

    def refitted(self, passes: int = 1) -> Self:
        """A lasso lets in the terms whose slope exceeds its standard error, and no more."""
        coefficients, ridge = self.coefficients, self.ridge
        for _ in range(passes):
            lasso = np.tile(self.design.noise(coefficients), (len(coefficients), 1))
            lasso[1 + self.n_linear :] /= 4
            coefficients = self.design.fit(coefficients, ridge, lasso)
            slopes = coefficients[1:]
            ridge = max(0.05, (np.count_nonzero(slopes) + 1) / ((slopes**2).sum() + 1))
        return replace(self, coefficients=coefficients, ridge=float(ridge))

    def fitness(self, rng: np.random.Generator) -> tuple[TermGain, Array]:
        """The gain of a new term, and the rows on which it is judged."""
        rows, weights = self._sample(rng)
        fitness = TermGain(
            self.space.inputs(self.training.X[rows]),
            self.training.y[rows],
            weights,
            *self._model(rows),
            ridge=self.ridge,
            input_charge=INPUT_CHARGE - np.log(self._odds()),
            constant_charge=CUT_CHARGE,
            max_inputs=MOST_INPUTS,
        )
        return fitness, rows

    def seeds(self, fitness: TermGain) -> list[Array]:
        """Trees that chance would miss among many features: likely products and ratios."""
        space, (inputs, _, weights) = self.space, fitness.data
        factors = space.numbers_of(Number, Flag)
        residuals = indicators(fitness.data[1], self.training.n_classes) - chances(
            np.asarray(fitness.scores)
        )
        values = np.clip(inputs[:, factors] - inputs[:, factors].mean(axis=0), -3, 3)
        promise = np.zeros((len(factors), len(factors)))
        for residual in residuals.T:
            weighted = values * (weights * residual)[:, None]
            slopes, spreads = values.T @ weighted, (values**2).T @ weighted**2
            promise = np.maximum(promise, slopes**2 / (spreads + 1e-9))
        best = np.argsort(-np.triu(promise), axis=None, kind="stable")[:SEEDED_PAIRS]
        shapes: list[tuple[Any, ...]] = []
        for first, second in np.take(factors, np.unravel_index(best, promise.shape)).T.tolist():
            shapes.append(("pair", first, second))
        odds = self._odds()
        amounts = sorted(space.numbers_of(Amount, Positive), key=lambda number: -odds[number])
        shapes += [("ratio", *pair) for pair in permutations(amounts[:SEEDED_FEATURES], 2)]
        for number in sorted(factors, key=lambda number: -odds[number])[:SEEDED_FEATURES]:
            shapes += [("range", "floor", number, -0.7, 0.7), ("above", number, 0.0)]
        return [genes for shape in shapes if (genes := space.tree(*shape)) is not None]

    def harvest(self, found: Batch, fitness: TermGain, rows: Array, algorithm: Algorithm) -> Self:
        """Add the best of the trees that were found, as long as each pays its charge."""
        grown, genes = self, found.genes
        for _ in range(TERMS_A_ROUND):
            judged = algorithm.evaluate(genes, _no_seeds(genes), fitness=fitness)
            hopeful = np.flatnonzero(judged["gain"] > judged["charge"] / 2)
            if not len(hopeful):
                break
            leaders = judged.take(hopeful).best(TUNED).genes
            tuned = _tune(leaders, fitness, algorithm)
            least = LEAST_SHARE * grown._loss_on(fitness, rows)
            profit = tuned["gain"] * (1 - DOUBT * tuned["charge"])
            profit -= np.maximum(tuned["charge"], least)
            paying = tuned.take([row for row in np.argsort(-profit) if profit[row] > 0])
            if (longer := grown._with_best_of(paying, fitness)) is None:
                break
            grown = longer
            fitness = fitness.given(*grown._model(rows))
        return grown

    def retuned(self, fitness: TermGain, rows: Array, algorithm: Algorithm) -> Self:
        """Place each term's cuts anew, now that the terms found after it are in."""
        grown = self
        for genes in self.genes[:-1]:
            if not list(self.space.cuts(genes)):
                continue
            without = grown._without(next(n for n, g in enumerate(grown.genes) if g is genes))
            fitness = fitness.given(*without._model(rows))
            moved = without._rounded(_tune(genes[None], fitness, algorithm).genes[0], fitness)
            if moved.tobytes() != genes.tobytes() and without._is_new_and_short(moved):
                rival = without._with(moved)
                grown = min(grown, rival, key=Growth._unshrunk_loss)
        return grown

    def _with_best_of(self, ranked: Batch, fitness: TermGain) -> Self | None:
        """Add the first tree, or a shorter one of nearly its gain if that really fits as well."""
        rivals: list[tuple[Self, float]] = []
        shortest, bar = np.inf, 0.0
        for genes, gain, charge in zip(ranked.genes, ranked["gain"], ranked["charge"], strict=True):
            size = genes["size"][0]
            if size < shortest and gain >= bar and self._is_new_and_short(genes):
                rivals.append((self._with(self._rounded(genes, fitness)), charge + size / 4))
                shortest, bar = size, bar or RIVAL_SHARE * gain
        if len(rivals) > 1:
            return min(rivals, key=lambda rival: rival[0]._unshrunk_loss() + rival[1])[0]
        return rivals[0][0] if rivals else None

    def _unshrunk_loss(self) -> float:
        barred = np.where(self.coefficients != 0, 0, np.inf)
        fitted = self.design.fit(self.coefficients, 0.5, barred)
        penalty = (fitted[1:] ** 2).sum() / 4 + np.count_nonzero(fitted)
        return self.design.loss(fitted) + float(penalty)

    def _with(self, genes: Array) -> Self:
        term = to_term(self.space, genes)
        return replace(
            self,
            design=self.design.extended(values_of([term], self.training.X)),
            terms=[*self.terms, term],
            coefficients=np.vstack([self.coefficients, np.zeros(self.coefficients.shape[1])]),
            genes=(*self.genes, genes),
        ).refitted()

    def _without(self, number: int) -> Self:
        kept = np.arange(len(self.coefficients)) != 1 + self.n_linear + number
        return replace(
            self,
            design=self.design.only(kept),
            terms=[term for term, keep in zip(self.terms, kept[1:], strict=True) if keep],
            coefficients=self.coefficients[kept],
            genes=self.genes[:number] + self.genes[number + 1 :],
        ).refitted()

    def _is_new_and_short(self, genes: Array) -> bool:
        term = to_term(self.space, genes)
        if term in self.terms or sum(1 for _ in nodes_of(term)) > MOST_NODES:
            return False
        with np.errstate(over="ignore", invalid="ignore"):
            return bool(np.isfinite(values_of([term], self.training.X).var()))

    def _rounded(self, genes: Array, fitness: TermGain) -> Array:
        """Each cut with the fewest digits that leave the gain about as it is."""
        for position, centre, scale in list(self.space.cuts(genes)):
            exact = float(centre + scale * genes["value"][position])
            cuts = []
            for place in range(first_place(scale) - 1, first_place(scale) + FINEST_CUT + 1):
                near, unit = round(exact, place), 10.0**-place
                cuts += [near, round(near + (unit if near < exact else -unit), place)]
            trials = genes[None].repeat(len(cuts), axis=0)
            trials["value"][:, position] = (np.array(cuts) - centre) / scale
            gains = fitness.judge(self.space.trees, trials)["gain"]
            genes = trials[np.argmax(gains >= gains.max() * (1 - ROUNDING_SHARE) - ROUNDING_LOSS)]
        return genes

    def _model(self, rows: Array) -> tuple[Array, Array]:
        """The scores, and the values of the terms that matter most, on these rows."""
        columns, sizes = self.design.columns[rows], np.abs(self.coefficients[1:]).max(axis=1)
        most = min(MOST_IN_BASIS, MOST_PROBES // self.coefficients.shape[1])
        strongest = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]
        return columns @ self.coefficients, columns[:, 1 + strongest]

    def _loss_on(self, fitness: TermGain, rows: Array) -> float:
        """The loss on the scale of the fitness's weights."""
        share = fitness.data[2].sum() / self.training.weights.sum()
        return float(self.design.loss(self.coefficients) * share)

    def _odds(self) -> Array:
        """For each input, how likely a real term is to use its feature."""
        parts = np.zeros(self.training.X.shape[1])
        for term, size in zip(self.terms, np.abs(self.coefficients[1:]).max(axis=1), strict=True):
            parts[[node.index for node in nodes_of(term) if isinstance(node, Input)]] += size
        shares = parts / parts.sum() if parts.any() else np.full(len(parts), 1 / len(parts))
        odds = EVEN_ODDS / len(parts) + (1 - EVEN_ODDS) * shares
        return np.asarray(odds[[view.feature for view in self.space.views]])

    def _sample(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Of many rows, mostly those that the model is unsure or wrong about, with weights."""
        weights = self.training.weights
        if len(weights) <= SEARCH_ROWS:
            return np.arange(len(weights)), weights
        scores = self.design.columns @ self.coefficients
        errors = np.abs(self.design.residuals(scores)).sum(axis=1)
        need = errors + 0.1 * errors.mean()
        wanted = SEARCH_ROWS * max(1, (len(weights) / SEARCH_ROWS / 4) ** 0.5)
        chance = need * wanted / need.sum()
        for _ in range(3):
            chance = np.minimum(1, chance * wanted / chance.sum())
        rows = np.flatnonzero(rng.random(len(weights)) < chance)
        # Scaled so that chance gives a useless term no more gain than it would on all rows.
        scale = (errors**2).sum() / max((errors**2 / chance).sum(), 1e-300)
        return rows, (scale or 1.0) * weights[rows] / chance[rows]


def _no_seeds(genes: Array) -> Array:
    return np.zeros(len(genes), np.uint64)


def _tune(genes: Array, fitness: TermGain, algorithm: Algorithm) -> Batch:
    given = {"genes": genes, "seeds": _no_seeds(genes), "algorithm": algorithm}
    tuned: Batch = call(ConstantTuning(fitness), "evaluate", **given)
    return tuned
