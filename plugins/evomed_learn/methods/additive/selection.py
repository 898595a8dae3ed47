"""Changing a model's terms for as long as its cost falls."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from evomed import Algorithm, Array
from evomed_learn.methods.additive.fitness import TermFitness
from evomed_learn.methods.additive.grammar import TermSpace, TermTrees
from evomed_learn.methods.additive.shapes import (
    SHAPES,
    WITH_PLACES,
    Candidates,
    curves,
    joined,
    lines,
    moved_cuts,
    steps_within,
)
from evomed_learn.methods.additive.terms import Candidate
from evomed_learn.methods.additive.turns import is_supported
from evomed_learn.methods.additive.working_model import Member, WorkingModel
from evomed_learn.model_selection.budget import Budget
from evomed_plugins import ElitistReplacement, RandomSelection, TreeMutation

MAX_TERMS = 400
# A sweep's work grows with the scores, so with more than three there are fewer.
MAX_SWEEPS, MIN_SWEEPS = 20, 2
# Shapes are ranked on about so many rows, and fitted on all.
SHAPE_ROWS = 10_000
# So many variables start in each score. So many, and the model's own, are tried in every shape.
PROMISING = 40
# In nats: a smaller gain is the solver's rounding.
MIN_PROFIT = 0.05
# A shape that would lose more is not tried again, unless its variable enters the model later.
HOPELESS = -4.0


class Change(NamedTuple):
    """A new member in place of some others, and the fall in cost that it promises."""

    profit: float
    member: Member
    replaced: tuple[Member, ...]


class Selection:
    """A search that has begun with lines. `model` is the best so far, at any moment.

    Every term has to pass the `wrappers`, the user's plugins around `evomed_evaluate`.
    """

    def __init__(
        self, space: TermSpace, wrappers: Sequence[object], rng: np.random.Generator, budget: Budget
    ) -> None:
        self.space, self.wrappers, self.budget = space, wrappers, budget
        # What has promised a gain and failed, by `_kind`.
        self.refused: set[tuple[object, ...]] = set()
        self.lines, self.curved = lines(space), set[int]()
        self.hopeful: Candidates | None = None
        self.forced = {(n, score) for n, score in np.argwhere(space.variables.forced).tolist()}
        self.model = WorkingModel.empty(space)
        self.fitness = TermFitness.of(self.model, SHAPE_ROWS, rng)
        self._start()
        if len(self.model.dataset.y) > SHAPE_ROWS:
            self.fitness = TermFitness.of(self.model, SHAPE_ROWS, rng)

    def line(self, variable: int) -> Candidate:
        return Candidate(self.space, self.space.shapes, self.lines.genes[variable], "linear", 0.0)

    def _start(self) -> None:
        """All promising variables as lines, pruned. One by one, many weak ones would be missed."""
        model, space = self.model, self.space
        members = [Member(self.line(n), score) for n, score in sorted(self.forced)]
        found, _ = self._changes(space.shapes, self.lines, -model.entry_penalties[0] - 1)
        room = min(MAX_TERMS, len(model.dataset.y) // 4 + 1, PROMISING * model.n_scores)
        members += [c.member for c in found if c.member.slots[0] not in self.forced][:room]
        self.model = pruned(model.with_members(members).with_best_ridge())

    def sweep(self, reserve: float, evolved: Candidates | None = None) -> None:
        """Try each column's shapes, other cuts and these interactions, until none is better.

        The last `reserve` seconds of a time limit are left for later steps.
        """
        for _ in range(np.clip(3 * MAX_SWEEPS // self.model.n_scores, MIN_SWEEPS, MAX_SWEEPS)):
            if self.budget.is_out_of_time(reserve):
                return
            self.model = pruned(self.model.with_best_ridge())
            changes = self._of_shapes()
            if evolved is not None:
                offered = self._with_moved(evolved, ["interaction"])
                changes += self._changes(self.space.interactions, offered)[0]
            room = max(0, MAX_TERMS - len(self.model.members))
            if not (changes := _independent(changes)[:room]):
                return
            self._make(changes, reserve)

    def _of_shapes(self) -> list[Change]:
        space, members = self.space, self.model.members
        new = {n for each in members for n in each.term.variables} - self.curved
        self.curved |= new
        if self.hopeful is None:
            new |= {*range(min(PROMISING, len(space.variables.listed)))}
        known = joined([self.hopeful or self.lines.take([]), *curves(space, sorted(new))])
        ranges = (each.term.genes for each in members if each.term.shape == "range")
        offered = joined([known, self.lines, *(s for g in ranges for s in steps_within(space, g))])
        changes, profits = self._changes(space.shapes, self._with_moved(offered, WITH_PLACES))
        self.hopeful = known.take(profits[: len(known.genes)] > HOPELESS)
        return changes

    def _with_moved(self, offered: Candidates, shapes: Sequence[str]) -> Candidates:
        """With the model's terms of these shapes, at other cuts."""
        terms = dict.fromkeys(m.term for m in self.model.members if m.term.shape in shapes)
        return joined([offered, *(moved_cuts(t.space, t.trees, t.genes, t.shape) for t in terms)])

    def _changes(
        self, trees: TermTrees, offered: Candidates, least: float = MIN_PROFIT
    ) -> tuple[list[Change], Array]:
        """For each score and set of variables, the best change if its profit is over `least`.

        Also gives each candidate's best profit.
        """
        model, self.fitness = self.model, self.fitness.given(self.model)
        judged = self.fitness.judge(trees, offered.genes, offered.penalties)
        profits = np.array(judged["profit"])
        if self.wrappers and len(hopeful := np.flatnonzero((profits > least).any(axis=1))):
            profits[hopeful] -= self._surcharges(trees, offered.genes[hopeful])[:, None]
        rows, scores = np.nonzero(profits > least)
        order = np.argsort(-profits[rows, scores], kind="stable")
        variables, found = judged["variables"].tolist(), dict[tuple[object, ...], Change]()
        for row, score in zip(rows[order].tolist(), scores[order].tolist(), strict=True):
            own, shape = tuple(n for n in reversed(variables[row]) if n >= 0), offered.shapes[row]
            if (own, score) in found:
                continue
            turns = bool(judged["opposed"][row, score]) or (shape in SHAPES and SHAPES[shape].turns)
            form = float(judged["form"][row, score])
            term = Candidate(self.space, trees, offered.genes[row], shape, form, turns)
            if _kind(term, own, score) not in self.refused:
                replaced = tuple(model.members[n] for n in judged["replaced"][row, score] if n >= 0)
                found[own, score] = Change(profits[row, score], Member(term, score), replaced)
        return list(found.values()), profits.max(axis=1)

    def _surcharges(self, trees: TermTrees, genes: Array) -> Array:
        """What the wrappers add to the trees' costs. A violation is a veto, as is infinity."""
        least = [trees, RandomSelection(), TreeMutation(), ElitistReplacement(), self.fitness]
        found = Algorithm([*least, *self.wrappers]).evaluate(genes, np.zeros(len(genes), np.uint64))
        own = self.fitness.judge(trees, genes).cost
        surcharges = np.subtract(found.cost, own, out=np.zeros_like(own), where=found.cost != own)
        return np.where(found.violation > 0, np.inf, surcharges[:, 0])

    def _make(self, changes: list[Change], reserve: float) -> None:
        """All at once if a real fit gains much of what they promise, and otherwise by halves."""
        model, is_single = self.model, len(changes) == 1
        gone = {(each.term, each.score) for change in changes for each in change.replaced}
        kept = [each for each in model.members if (each.term, each.score) not in gone]
        if len(kept) + len(gone) > len(model.members) or self.budget.is_out_of_time(reserve):
            return
        added = [_warmed(change) for change in changes]
        tried = model.with_members(kept + added)
        wanted = MIN_PROFIT if is_single else sum(change.profit for change in changes) / 2
        if (
            model.cost - tried.cost > wanted
            and (is_single or len(tried.members) == len(kept) + len(added))
            and self.forced <= {each.slots[0] for each in tried.members if len(each.slots) == 1}
            and all(is_supported(tried, each.slots[0]) for each in added if len(each.slots) == 1)
        ):
            self.model = tried
        elif is_single:
            self.refused.add(_kind(added[0].term, added[0].term.variables, added[0].score))
        else:
            self._make(changes[: len(changes) // 2], reserve)
            self._make(changes[len(changes) // 2 :], reserve)


def pruned(model: WorkingModel) -> WorkingModel:
    """Without the terms that do not pay."""
    steps = [left for _, left in takewhile(lambda step: step[0] > 0, model.backward())]
    # The savings are estimates, which may not hold for so many terms at once.
    while steps:
        if (shorter := model.reduced(steps[-1])).cost < model.cost:
            return pruned(shorter)
        del steps[len(steps) // 2 :]
    return model


def _kind(term: Candidate, variables: tuple[int, ...], score: int) -> tuple[object, ...]:
    """Terms that differ only in their cuts are of one kind, as are all turns of a variable."""
    return variables, score, term.turns or term.genes["symbol"][: term.genes["size"][0]].tobytes()


def _independent(changes: list[Change]) -> list[Change]:
    """The best first, without those that touch the variables of a better one."""
    taken: set[int] = set()
    kept = []
    for change in sorted(changes, key=lambda each: -each.profit):
        if taken.isdisjoint(change.member.term.variables):
            taken.update(change.member.term.variables)
            kept.append(change)
    return kept


def _warmed(change: Change) -> Member:
    """With the coefficient at which it best stands in for what it replaces."""
    values = change.member.term.standardised[0]
    shares = (each.coefficient * (each.term.standardised[0] @ values) for each in change.replaced)
    return change.member._replace(coefficient=sum(shares) / len(values))
