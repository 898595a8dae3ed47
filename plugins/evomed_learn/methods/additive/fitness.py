"""The fitness of a tree: how much better the model would be with it as a term."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from evomed import Algorithm, Array, Batch, hookimpl
from evomed_learn.methods.additive.shapes import TURN_PENALTY
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_plugins import Trees
from evomed_plugins.fitness import DataFitness, Projection, Rows, Sums
from evomed_plugins.representations import input_numbers

MAX_VARIABLES = 3
# In nats: for a column's second term, for an interaction, and for each of an interaction's cuts.
SECOND_PENALTY, INTERACTION_PENALTY, CUT_PENALTY = 2.0, 2.0, 2.0
# However many rows there are, a term must move the score to be worth reading. These are least
# gains, as shares of the information; a term of standard deviation s gains about s² ÷ 2 of it.
TERM_SHARE, INTERACTION_SHARE = 0.0015, 0.006
# A tree may stand beside the two terms that it competes with, or replace either, or both.
REPLACED = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], bool)


class Rivals(NamedTuple):
    """For each score, its terms in a row. The last place stands for no term.

    Attributes
    ----------
    members : their numbers in the model
    mains : of shape (variables + 1, scores, 2), the places of each variable's own terms
    interactions : the variables, score and place of each
    """

    members: Array
    coefficients: Array
    penalties: Array
    covariance: Array
    roots: Array
    is_main: Array
    mains: Array
    interactions: list[tuple[tuple[int, ...], int, int]]


@dataclass(frozen=True, eq=False)
class TermFitness(DataFitness):
    """The fall in the model's cost, after one Newton step that refits its other terms too.

    As in `TermGain`, the fitness is gain² ÷ (gain + penalty), and is maximised. X has the trees'
    inputs on the rows `sample` of the model, whose derivatives count `factors` times. `state`
    stands for the model in a checkpoint's fingerprint.
    """

    model: WorkingModel = field(default=None, repr=False, compare=False)  # type: ignore[assignment]
    sample: Any = field(default=None, repr=False)
    factors: Any = field(default=None, repr=False)
    state: Any = field(default=None, repr=False)
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    maximise: ClassVar[bool] = True

    @classmethod
    def of(cls, model: WorkingModel, size: int, rng: np.random.Generator) -> Self:
        """On about `size` rows: mostly those that the model is unsure or wrong about."""
        dataset = model.dataset
        rows, factors = np.arange(len(dataset.y)), np.ones(len(dataset.y))
        if len(rows) > size:
            errors = np.abs(model.fit.derivatives.gradient).sum(axis=1) + 1e-300
            chance = errors + 0.1 * errors.mean()
            for _ in range(4):
                chance = np.minimum(1, chance * size / chance.sum())
            rows = np.flatnonzero(rng.random(len(rows)) < chance)
            # Scaled so that chance gives a useless term no more gain than it would on all rows.
            factors = (errors**2).sum() / (errors**2 / chance).sum() / chance[rows]
        y = dataset.y[rows] if dataset.y.ndim == 1 else dataset.y[rows, 0]
        data = model.space.inputs(rows), y, dataset.weights[rows] * factors
        return cls(*data, model, rows, factors, model.fit.coefficients)

    def given(self, model: WorkingModel) -> Self:
        """The same fitness for another model of the same rows, which are not laid out again."""
        changed = replace(self, model=model, state=model.fit.coefficients)
        vars(changed).update(rows=self.rows, missing=self.missing)
        return changed

    @hookimpl
    def evomed_evaluate(self, genes: Array, algorithm: Algorithm) -> Batch:
        return self.judge(algorithm.representation, genes, n_jobs=algorithm.n_jobs).only("cost")

    def judge(self, trees: Trees, genes: Array, forms: Any = 0.0, n_jobs: int = 1) -> Batch:
        """Each tree's cost; and by score, its profit and the members that it would replace.

        `forms` are penalties for the trees' forms. An interaction's size adds to its own.
        """
        read = self.model.space.variable_of[input_numbers(trees, genes)]
        variables = np.sort(read, axis=1)[:, ::-1]
        if is_shape := trees is self.model.space.shapes:
            variables, valid = variables[:, :1], np.ones(len(genes), bool)
        else:
            sizes, valid = self._interactions(trees, genes, variables)
            variables, forms = variables[:, :MAX_VARIABLES], forms + sizes
        forms = forms + self._term_penalties[variables].max(axis=1)
        fresh = self._unused[int(not is_shape), variables].sum(axis=1) * self._entry
        outputs = partial(self._outputs, trees, genes, variables[:, 0] if is_shape else None)
        sums, places = self._projection.of(outputs, len(genes), n_jobs), self._places(variables)

        # These have an axis for the ways of replacing, then the trees', then the scores'.
        rivals, scores = self._rivals, np.arange(self.model.n_scores)[:, None]
        gone, stays = (np.where(m[:, None, None], places, -1) for m in (REPLACED, ~REPLACED))
        with np.errstate(all="ignore"):
            gains, slopes = self._gains(sums, places, gone)
        gains += rivals.penalties[scores, gone].sum(axis=-1)
        allowed = valid[:, None] & self._suit[variables].all(axis=1) & np.isfinite(gains)
        extras, opposed = np.zeros(gains.shape), np.zeros(gains.shape, bool)
        if is_shape:
            # A column's second term pays more, above all to go against its first. It has no third.
            opposed |= (rivals.coefficients[scores, stays] * slopes[..., None] < 0).any(axis=-1)
            extras += SECOND_PENALTY * (stays >= 0).any(axis=-1) + TURN_PENALTY * opposed
            allowed &= (stays < 0).any(axis=-1)
            allowed &= self.model.space.variables.directions[variables] * slopes >= 0
        else:
            # An effect that gives way to an interaction gives its entry back.
            gains += self._entry * rivals.is_main[scores, gone].sum(axis=-1)
        profits = np.where(allowed, gains - forms[:, None] - fresh - extras, -np.inf)

        best = profits.argmax(axis=0), *np.indices(fresh.shape)
        asked = np.maximum(forms + fresh.min(axis=1), 1)
        gain = np.maximum(profits[best].max(axis=1) + asked, 0)
        return Batch(
            cost=np.where(allowed.any(axis=(0, 2)), -(gain**2) / (gain + asked), np.inf)[:, None],
            profit=profits[best],
            variables=variables,
            replaced=rivals.members[scores, gone[best]],
            form=forms[:, None] + extras[best],
            opposed=opposed[best],
        )

    def _places(self, variables: Array) -> Array:
        """By tree and score, its two rivals: its variables' effects, or an interaction."""
        if variables.shape[1] == 1:
            return np.asarray(self._rivals.mains[variables[:, 0]])
        places: Array = self._rivals.mains[variables[:, :2], :, 0].swapaxes(1, 2)
        for own, score, place in self._rivals.interactions:
            places[np.isin(variables, own).sum(axis=1) == len(own), score, 0] = place
        return places

    def _interactions(self, trees: Trees, genes: Array, variables: Array) -> tuple[Array, Array]:
        """The trees' penalties, and whether each reads two or three different columns."""
        counts, model = (variables >= 0).sum(axis=1), self.model
        columns = np.sort(np.append(model.space.variables.columns, -1)[variables], axis=1)
        repeats = ((np.diff(columns) == 0) & (columns[:, 1:] >= 0)).any(axis=1)
        cuts = (trees.grammar.symbols["tunable"][genes["symbol"]] & (genes["size"] > 0)).sum(axis=1)
        # Each variable is at least one pick among the model's, however cheap entry is.
        pick = max(0.0, np.log(len(model.users) / model.n_scores + 2) - self._entry)
        forms = INTERACTION_PENALTY + CUT_PENALTY * cuts + pick * counts
        forms += INTERACTION_SHARE * self._information
        is_alone = np.array([*(v.kind == "effects" for v in model.space.variables.listed), False])
        valid = (counts > 1) & (counts <= MAX_VARIABLES) & ~is_alone[variables].any(axis=1)
        return forms, valid & ~repeats

    def _gains(self, sums: Sums, places: Array, gone: Array) -> tuple[Array, Array]:
        """With these rivals gone: the gain, and a number with the new coefficient's sign."""
        rivals, scores = self._rivals, np.arange(self.model.n_scores)
        prior = self.model.ridge * sums.variance
        # The regression of the tree on each rival, and how sure their coefficients are.
        shared = np.einsum("tsrk,tsk->rts", rivals.roots[scores[:, None], places], sums.known)
        a, b = at = np.moveaxis(gone, -1, 0)
        taken = at >= 0
        (ca, cb), (ba, bb) = shared[:, None] * taken, rivals.coefficients[scores, at]
        va, vb = rivals.covariance[scores, at, at]
        cross = rivals.covariance[scores, a, b] * taken.all(axis=0)
        determinant = va * vb - cross**2

        def form(x1: Array, x2: Array, y1: Array, y2: Array) -> Array:
            return np.asarray(
                (x1 * (vb * y1 - cross * y2) + x2 * (va * y2 - cross * y1)) / determinant
            )

        information = sums.information + prior + form(ca, cb, ca, cb)
        gradient = sums.gradient + form(ca, cb, ba, bb)
        gains = (gradient**2 / information - form(ba, bb, ba, bb)) / 2
        return gains, gradient

    def _outputs(self, trees: Trees, genes: Array, variables: Array | None, some: slice) -> Array:
        """Where a shape's variable is missing, it gets its average."""
        outputs = self.rows.outputs(trees, genes[some])
        if variables is None:
            return outputs
        for variable in self.missing.keys() & set(variables[some].tolist()):
            (rows, shares), own = self.missing[variable], variables[some] == variable
            outputs[np.ix_(own, rows)] = np.einsum("tr,r->t", outputs[own], shares)[:, None]
        return outputs

    @cached_property
    def rows(self) -> Rows:
        return Rows(np.asarray(self.X))

    @cached_property
    def missing(self) -> dict[int, tuple[Array, Array]]:
        """By variable, the rows that lack it, and each row's share in the mean of the others."""
        flags, X = self.model.space.variables.indicators, self.model.dataset.X
        found = {n: X[self.sample, flags[n]] == 0 for n in np.flatnonzero(flags >= 0).tolist()}
        return {
            n: (np.flatnonzero(~known), (known / known.sum()).astype(np.float32))
            for n, known in found.items()
            if known.any()
        }

    @cached_property
    def _projection(self) -> Projection:
        model, factors = self.model, self.factors[:, None]
        found, weights = model.fit.derivatives, model.dataset.weights[self.sample, None]
        hessian = found.diagonal - (0 if found.outer is None else found.outer**2)
        gradient, columns = found.gradient[self.sample], model.columns[:, self.sample]
        own = [model.owners == score for score in range(model.n_scores)]
        priors = [(model.ridges[each], model.fit.coefficients[each]) for each in own]
        by_row = -gradient / weights, hessian[self.sample] / weights, (weights * factors)[:, 0]
        return Projection(*by_row, [columns[each].T for each in own], priors)

    @cached_property
    def _rivals(self) -> Rivals:
        model, roots = self.model, self._projection.inverse_roots
        shape = model.n_scores, roots.shape[1] + 1
        members, (coefficients, penalties) = np.full(shape, -1), np.zeros((2, *shape))
        mains = np.full((len(model.space.variables.listed) + 1, shape[0], 2), -1)
        counts = Counter[int]()
        is_main, interactions = np.zeros(shape, bool), []
        for number, (term, score, coefficient, *_) in enumerate(model.members):
            counts[score] += 1
            at = score, counts[score]
            members[at], coefficients[at], penalties[at] = number, coefficient, term.penalty
            if len(term.variables) == 1:
                own = mains[term.variables[0], score]
                own[int(own[0] >= 0)] = at[1]
                is_main[at] = True
            else:
                interactions.append((term.variables, *at))
        roots = np.pad(roots, [(0, 0), (0, 1), (0, 0)])
        covariance = roots @ roots.swapaxes(1, 2)
        covariance[:, -1, -1] = 1
        return Rivals(
            members, coefficients, penalties, covariance, roots, is_main, mains, interactions
        )

    @cached_property
    def _entry(self) -> float:
        return float(self.model.entry_penalties[len(self.model.users)])

    @cached_property
    def _unused(self) -> Array:
        """By kind of entry, variable and score. As in the next, the last variable is none."""
        unused = np.ones((2, *self._suit.shape), bool)
        unused[:, -1] = False
        for variable, score, in_interaction in self.model.users:
            unused[int(in_interaction), variable, score] = False
        return unused

    @cached_property
    def _suit(self) -> Array:
        return np.vstack([self.model.space.variables.suit, np.ones(self.model.n_scores, bool)])

    @cached_property
    def _information(self) -> float:
        return float(self.model.dataset.null_derivatives.diagonal.sum() / self.model.n_scores)

    @cached_property
    def _term_penalties(self) -> Array:
        """What any term of each variable pays for being read, and for rows that are alike."""
        alike = self.model.space.variables.design_effects - 1
        usual = np.log(20 * self.model.space.variables.unscreened.shape[1])
        return np.append(TERM_SHARE * self._information + alike * usual, 0)
