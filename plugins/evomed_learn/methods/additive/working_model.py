"""A model during the search: its terms, their fit, and how good a bargain it is."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.grammar import TermSpace
from evomed_learn.methods.additive.regression import Regression, regress, scores_of
from evomed_learn.methods.additive.terms import Candidate
from evomed_learn.model_selection.dataset import Dataset

# The ridge before any data, which allows for an odds ratio of about 1.5 a standard deviation;
# and how many coefficients this belief is worth.
USUAL_RIDGE, RIDGE_WEIGHT = 6.0, 4.0
# In nats, for a variable to enter: the least penalty, and what each earlier variable adds.
MIN_ENTRY, LENGTH_PENALTY = 0.2, 0.045
MIN_SHRINKAGE = 0.5
# Keeps the intercept finite for a class that has no rows.
INTERCEPT_RIDGE = 1e-2
# The ridge that holds a forced term at a token size, when the data are against its direction.
HELD_RIDGE, HELD_SIZE = 1e9, 0.01


class Member(NamedTuple):
    """A term in one of the scores, with the coefficient of its standardised values."""

    term: Candidate
    score: int
    coefficient: float = 0.0
    held: bool = False
    extra_ridge: float = 0.0

    @property
    def slots(self) -> list[tuple[int, int]]:
        return [(variable, self.score) for variable in self.term.variables]

    @property
    def entries(self) -> list[tuple[int, int, bool]]:
        """A variable enters a score once for its own effect, and once for all interactions."""
        return [(*slot, len(self.term.variables) > 1) for slot in self.slots]


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """Coefficients are the intercepts, and then the members'.

    Attributes
    ----------
    ridge : the precision of the prior on a coefficient
    """

    space: TermSpace
    members: tuple[Member, ...]
    ridge: float
    fit: Regression

    @classmethod
    def empty(cls, space: TermSpace) -> Self:
        dataset = space.variables.dataset
        start = dataset.outcome.intercepts(dataset.targets, dataset.weights)
        begun = Regression(start, np.inf, np.empty(0), dataset.null_derivatives)
        return cls(space, (), USUAL_RIDGE, begun).refitted(())

    @property
    def dataset(self) -> Dataset:
        return self.space.variables.dataset

    @property
    def n_scores(self) -> int:
        return self.dataset.outcome.n_scores

    @property
    def owners(self) -> Array:
        return np.array([*range(self.n_scores), *(each.score for each in self.members)])

    @property
    def columns(self) -> Array:
        ones = [np.ones(len(self.dataset.y))] * self.n_scores
        return np.array(ones + [each.term.standardised[0] for each in self.members])

    @property
    def ridges(self) -> Array:
        own = [HELD_RIDGE if each.held else self.ridge + each.extra_ridge for each in self.members]
        return np.array([INTERCEPT_RIDGE] * self.n_scores + own)

    @property
    def centres(self) -> Array:
        """What the ridges pull the coefficients towards."""
        held = [each.held * each.coefficient for each in self.members]
        return np.append(self.fit.coefficients[: self.n_scores], held)

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.fit.hessian)

    def refitted(self, members: Iterable[Member]) -> Self:
        """With these members, whose coefficients are where the fit starts."""
        model = replace(self, members=tuple(members))
        intercepts = self.fit.coefficients[: self.n_scores]
        start = np.append(intercepts, [each.coefficient for each in model.members])
        fit = regress(self.dataset, model.columns, model.owners, start, model.ridges, model.centres)
        slopes = zip(model.members, fit.coefficients[self.n_scores :].tolist(), strict=True)
        return replace(model, fit=fit, members=tuple(m._replace(coefficient=b) for m, b in slopes))

    def with_members(self, members: Iterable[Member]) -> Self:
        """Refitted, and without the terms that would break a constraint or make a false turn."""
        model = self.refitted(members)
        while faults := model._faults():
            sizes = np.abs(model.fit.coefficients) / np.sqrt(model.covariance.diagonal())
            needed, kept = model.needed(np.ones(len(model.members), bool)), list(model.members)
            # A forced term gives way last.
            weakest = min(faults, key=lambda n: (needed[n], sizes[self.n_scores + n]))
            if needed[weakest] and any(kept[weakest].term.signs) and not kept[weakest].held:
                size = HELD_SIZE if kept[weakest].term.signs[1] else -HELD_SIZE
                kept[weakest] = kept[weakest]._replace(coefficient=size, held=True)
            else:
                del kept[weakest]
            model = model.refitted(kept)
        return model

    def with_best_ridge(self) -> Self:
        """MacKay's update towards the ridge of greatest marginal likelihood."""
        free = self.ridges[self.n_scores :] < HELD_RIDGE
        slopes = self.fit.coefficients[self.n_scores :][free]
        determined = (1 - self.ridge * self.covariance.diagonal()[self.n_scores :][free]).sum()
        ridge = (determined + RIDGE_WEIGHT) / (slopes @ slopes + RIDGE_WEIGHT / USUAL_RIDGE)
        return replace(self, ridge=float(ridge)).with_members(
            m._replace(held=False) for m in self.members
        )

    @cached_property
    def users(self) -> Counter[tuple[int, int, bool]]:
        """How many members share each entry."""
        return Counter(entry for each in self.members for entry in each.entries)

    @cached_property
    def entry_penalties(self) -> Array:
        """The penalty for the first, second and each further variable to enter a score.

        These are the log-odds against it if the share of variables that matter is unknown.
        """
        variables = self.space.variables
        count = variables.unscreened.shape[1] * self.n_scores
        earlier = np.arange(2 * count + 1)
        # About as many of the associated variables go unseen as are seen.
        odds = np.maximum(count - earlier, 1) / (earlier + 1 + 2 * variables.n_associated)
        length = LENGTH_PENALTY * earlier / self.n_scores
        return np.asarray(np.maximum(np.log(odds), MIN_ENTRY) + length)

    @cached_property
    def cost(self) -> float:
        """The loss with all penalties, in nats. The search makes it as low as it can."""
        forms = sum(each.term.penalty for each in self.members)
        return float(self.fit.objective + forms + self.entry_penalties[: len(self.users)].sum())

    def shrunk(self) -> Self:
        """With more ridge on each term that only just pays, as luck may have let it in.

        That multiplies its coefficient by about the probability that it belongs in the model.
        """
        variances = self.covariance.diagonal()[self.n_scores :]
        entry = self.entry_penalties[len(self.users) - 1]
        members = []
        for member, variance in zip(self.members, variances.tolist(), strict=True):
            profit = member.coefficient**2 / variance / 2 - member.term.penalty - entry
            members.append(member._replace(extra_ridge=math.exp(-max(profit, 0)) / variance))
        return self.with_members(members)

    @property
    def shrinkage(self) -> float:
        """Van Houwelingen's factor, with a degree of freedom for each nat of penalty."""
        chi_square = 2 * (self.dataset.null_derivatives.loss - self.fit.derivatives.loss)
        return max(MIN_SHRINKAGE, 1 - (self.cost - self.fit.objective) / max(chi_square, 1e-9))

    def calibrated(self, factor: float | None = None) -> Self:
        """With all slopes shrunk alike for the search's optimism. It is not to be fitted again."""
        first, given, factor = self.n_scores, self.fit.coefficients, factor or self.shrinkage
        slopes = scores_of(self.columns, self.owners, np.append(np.zeros(first), given[first:]))
        columns = np.vstack([np.ones((first, len(slopes))), slopes.T])
        start = np.append(given[:first], [factor] * first)
        ridges = np.repeat([INTERCEPT_RIDGE, HELD_RIDGE**2], first)
        fit = regress(self.dataset, columns, np.arange(2 * first) % first, start, ridges, start)
        coefficients = np.append(fit.coefficients[:first], factor * given[first:])
        members = tuple(m._replace(coefficient=factor * m.coefficient) for m in self.members)
        return replace(self, members=members, fit=self.fit._replace(coefficients=coefficients))

    def needed(self, left: Array) -> Array:
        """Of the members in this mask, those that are the only effect of a forced variable."""
        kept = np.zeros(len(left), bool)
        for variable, score in np.argwhere(self.space.variables.forced).tolist():
            own = left & [each.slots == [(variable, score)] for each in self.members]
            kept |= own & (own.sum() == 1)
        return kept

    def backward(self) -> Iterator[tuple[float, Array]]:
        """Drop the least useful member again and again, without refitting.

        Yields by how much the cost is expected to fall at that step, and the coefficients, of
        which those of the dropped members are NaN.
        """
        first, count = self.n_scores, len(self.members)
        slopes, covariance = self.fit.coefficients[first:], self.covariance[first:, first:]
        forms, left = np.array([each.term.penalty for each in self.members]), np.ones(count, bool)
        numbers = {entry: number for number, entry in enumerate(self.users)}
        shares = np.zeros((count, len(numbers)))
        for row, member in zip(shares, self.members, strict=True):
            row[[numbers[entry] for entry in member.entries]] = 1
        while len(free := np.flatnonzero(left & ~self.needed(left))):
            users = left @ shares
            freed = shares[free] @ (users == 1) * self.entry_penalties[np.count_nonzero(users) - 1]
            savings = forms[free] + freed - slopes[free] ** 2 / covariance.diagonal()[free] / 2
            number = free[savings.argmax()]
            pulls = covariance[number] / covariance[number, number]
            slopes, left[number] = slopes - pulls * slopes[number], False
            covariance = covariance - np.outer(pulls, covariance[number])
            yield savings.max(), np.where(left, slopes, np.nan)

    def reduced(self, coefficients: Array) -> Self:
        """The model of a step of `backward`."""
        pairs = zip(self.members, coefficients.tolist(), strict=True)
        return self.with_members(m._replace(coefficient=b) for m, b in pairs if not math.isnan(b))

    def _faults(self) -> list[int]:
        """The members that go against a set direction, or else share in an unpaid turn."""
        members = self.members
        if wrong := [n for n, m in enumerate(members) if not m.term.signs[m.coefficient > 0]]:
            return wrong
        for slot in (entry[:2] for entry, count in self.users.items() if count > 1):
            own = [n for n, each in enumerate(members) if each.slots == [slot]]
            if own[1:] and count_turns(self.effect(slot)) > any(members[n].term.turns for n in own):
                return own
        return []

    def effect(self, slot: tuple[int, int]) -> Array:
        """What a variable's own terms add to a score, along its grid."""
        own = (each for each in self.members if each.slots == [slot])
        return np.asarray(sum(m.term.curve * m.coefficient / m.term.standardised[2] for m in own))


def count_turns(curve: Array) -> int:
    steps = np.diff(curve)
    return int(np.count_nonzero(np.diff(steps[np.abs(steps) > 1e-9] > 0)))
