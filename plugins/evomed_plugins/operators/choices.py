"""The parts of `SelfConfiguring`: each draws the operators of one role, and adapts their odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from inspect import signature
from types import SimpleNamespace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from evomed import Algorithm, Batch, Brood, CompositionError, Deme, call, hookimpl
from evomed.batch import Array, join
from evomed.roles import PREFIX, SHARED_ROLES, hooks_of, name_of, walk
from evomed_plugins.engine.compilation import kernel
from evomed_plugins.operators.fused import Fused
from evomed_plugins.selection.pareto import fronts
from evomed_plugins.selection.rank import rank_weights

# The floors of all operators of one kind add up to this.
MIN_PROBABILITY_SUM = 0.3
# The weight of a survival scheme's newest generation in its merit.
SMOOTHING = 0.1
# A relative gain as small as this is no record.
ROUNDING = 1e-6


def updated(probabilities: list[float], merits: list[float], step: float) -> list[float]:
    """Each of z operators gives up `step` ÷ z, down to its floor, and the best get the total."""
    count, best = len(probabilities), max(merits)
    share, floor = step / count, MIN_PROBABILITY_SUM / count
    given = [max(0, min(share, each - floor)) for each in probabilities]
    prize = sum(given) / merits.count(best)
    kept = (each - some for each, some in zip(probabilities, given, strict=True))
    return [each + prize * (merit == best) for each, merit in zip(kept, merits, strict=True)]


def ranks(brood: Brood, deme: Deme) -> Array:
    """Each child's rank from the worst. One huge cost would ruin a mean of costs."""
    cost = brood.column("cost")
    if "violation" in deme.population:
        cost = Batch(cost=cost, violation=brood.column("violation")).penalised_cost
    return rank_weights(cost[:, 0] if cost.shape[1] == 1 else fronts(cost))


def records(brood: Brood, deme: Deme) -> Array:
    """Whether each child beats the best of the population that it came from, in any objective."""
    best = deme.state["cost_to_beat"]
    beats = (brood.column("cost") < best * (1 - ROUNDING * np.sign(best))).any(axis=1)
    if "violation" in deme.population:
        violation, least = brood.column("violation"), deme.state["violation_to_beat"]
        return np.asarray(violation < least if least else beats & (violation == 0))
    return np.asarray(beats)


MERITS = {"rank": ranks, "records": records}
_SCORES: WeakKeyDictionary[Brood, dict[str, Array]] = WeakKeyDictionary()


def scores(merit: str, brood: Brood, deme: Deme) -> Array:
    """Each child's score in a finished brood, worked out once for all kinds of operator."""
    known = _SCORES.setdefault(brood, {})
    if merit not in known:
        known[merit] = MERITS[merit](brood, deme)
    return known[merit]


@kernel
def _draw(probabilities: Array, tickets: Array, drawn: Array, ends: Array) -> None:
    """Fill in each child's operator, the children in order of that, and each one's place there.

    `ends` receives where each operator's children end in that order.
    """
    count = 0
    for child in range(len(tickets)):
        operator, reached = 0, probabilities[0]
        while reached <= tickets[child] and operator + 1 < len(probabilities):
            operator += 1
            reached += probabilities[operator]
        drawn[0, child] = operator
    for operator in range(len(probabilities)):
        for child in range(len(tickets)):
            if drawn[0, child] == operator:
                drawn[1, count], drawn[2, child] = child, count
                count += 1
        ends[operator] = count


def label_of(operator: Any) -> str:
    """An operator's name, with the settings that differ from its defaults."""
    settings = []
    for field in fields(operator) if is_dataclass(operator) else ():
        value = getattr(operator, field.name)
        if isinstance(value, str | int | float):
            settings += [f"{field.name}={value}"] * bool(value != field.default)
        elif callable(value):
            settings.append(name_of(value))
    return name_of(operator) + f"({', '.join(settings)})" * bool(settings)


@dataclass(frozen=True, eq=False)
class Choice:
    """Operators of one kind. Each deme holds their probabilities in its state."""

    operators: Sequence[Any]
    initial: Sequence[float]
    speed: float
    generations: int | None
    merit: str
    kind: ClassVar[str]
    role: ClassVar[str]
    reads_failures: ClassVar[bool] = True
    __name__ = "SelfConfiguring"

    @property
    def scheduled(self) -> bool:
        """Whether the run's limits shape its course, so that a checkpoint cannot extend it."""
        return self.generations is None

    @property
    def parts(self) -> list[object]:
        """The hooks that the operators have besides their role, such as their own `adapt`."""
        shared = [
            {PREFIX + role: hook for role, hook in hooks_of(each).items() if role in SHARED_ROLES}
            for each in self.operators
        ]
        return [SimpleNamespace(**hooks) for hooks in shared if hooks]

    @cached_property
    def labels(self) -> list[str]:
        """The logbook's column for each operator."""
        names = [f"{self.kind}: {label_of(operator)}" for operator in self.operators]
        return [
            f"{name} #{names[: number + 1].count(name)}" if names.count(name) > 1 else name
            for number, name in enumerate(names)
        ]

    def probabilities(self, deme: Deme) -> Array:
        return np.asarray(deme.state.get(f"{self.kind}_probabilities", self.initial))

    def draw(self, count: int, deme: Deme) -> tuple[Array, list[int]]:
        """What `_draw` fills in."""
        if self.merit == "records" or self.kind == "survival":
            # By the time of `adapt`, the population that the children came from is gone.
            deme.state["cost_to_beat"] = deme.population.penalised_cost.min(axis=0)
            if "violation" in deme.population:
                deme.state["violation_to_beat"] = deme.population.violation.min()
        drawn, ends = np.empty((3, count), np.int64), np.empty(len(self.operators), np.int64)
        _draw(self.probabilities(deme), deme.rng.random(count), drawn, ends)
        return drawn, ends.tolist()

    def merits(self, brood: Brood, deme: Deme) -> Array:
        """The mean score of each operator's children; 0 for one that had none."""
        used, count = brood.column(self.kind), len(self.operators)
        sums = np.bincount(used, scores(self.merit, brood, deme), count)
        return sums / np.maximum(np.bincount(used, None, count), 1)

    @hookimpl
    def evomed_adapt(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> None:
        step = self.speed / (self.generations or algorithm.planned_generations)
        new = updated(self.probabilities(deme).tolist(), self.merits(brood, deme).tolist(), step)
        deme.state[f"{self.kind}_probabilities"] = np.array(new)
        deme.log.update(zip(self.labels, new, strict=True))

    @cached_property
    def calls(self) -> dict[bool, list[tuple[int, Any, bool]]]:
        """By whether the run has wrappers, which must see each operator: whom `dispatch` calls.

        An entry is the last operator that it serves, the plugin, and whether that needs columns.
        """
        fused, plain = Fused(self.operators), []
        for number, operator in enumerate(self.operators):
            if not fused.covers[number]:
                names = signature(getattr(operator, PREFIX + self.role)).parameters
                plain.append((number, operator, "columns" in names))
            elif not any(fused.covers[number + 1 : number + 2]):
                plain.append((number, fused, True))
        return {False: plain, True: [(n, each, True) for n, each in enumerate(self.operators)]}

    def dispatch(
        self,
        rows: Array,
        ask: Callable[[int | None, Array], dict[str, Any]],
        columns: dict[str, Array],
        deme: Deme,
        algorithm: Algorithm,
    ) -> Array:
        """Draw an operator for each child, and call each once with what `ask` makes of its rows.

        A column that only some operators write is zero for the children of the others.
        """
        drawn, ends = self.draw(len(rows), deme)
        columns[self.kind], order, end = drawn[0], drawn[1], 0
        rows, known, answers = rows.take(order, axis=0), dict(columns), []
        for last, operator, needs_columns in self.calls[bool(algorithm.wrapped)]:
            start, end = end, ends[last]
            if start == end:
                continue
            given, own = ask(None if type(operator) is Fused else last, rows[start:end]), {}
            if needs_columns:
                own = {name: each.take(order[start:end], axis=0) for name, each in known.items()}
                given["columns"] = dict(own)
            answer = np.asarray(call(operator, self.role, deme=deme, algorithm=algorithm, **given))
            if answer.shape[:1] != (end - start,):
                raise CompositionError(
                    f"{name_of(operator)} gave an array of shape {answer.shape} "
                    f"for {end - start} children"
                )
            answers.append(answer)
            for name, column in given["columns"].items() if own else ():
                if column is not own.get(name):
                    blank = np.zeros((len(rows), *column.shape[1:]), column.dtype)
                    columns[name] = columns.get(name, blank).copy()
                    columns[name][order[start:end]] = column
        return np.asarray(join(answers).take(drawn[2], axis=0))


class SelectionChoice(Choice):
    kind, role = "selection", "select"

    @hookimpl
    def evomed_select(
        self,
        count: int,
        n_parents: int,
        columns: dict[str, Array],
        deme: Deme,
        algorithm: Algorithm,
    ) -> Array:
        def ask(number: int | None, rows: Array) -> dict[str, Any]:
            return {"count": len(rows), "n_parents": n_parents}

        return self.dispatch(np.empty(count), ask, columns, deme, algorithm)


class CrossoverChoice(Choice):
    kind, role = "crossover", "cross"

    @cached_property
    def needs(self) -> Array:
        """How many parents each operator takes."""
        declared = ([getattr(p, "n_parents", 0) for p in walk(each)] for each in self.operators)
        return np.array([next(filter(None, counts), 2) for counts in declared])

    @property
    def n_parents(self) -> int:
        return int(self.needs.max())

    @hookimpl
    def evomed_cross(
        self, parents: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        def ask(number: int | None, rows: Array) -> dict[str, Any]:
            return {"parents": rows if number is None else rows[:, : self.needs[number]].copy()}

        genes = self.dispatch(parents, ask, columns, deme, algorithm)
        # Offspring selection must compare a child only with the parents that it really has.
        needs = self.needs[columns[self.kind], None]
        columns["parents"] = np.where(np.arange(parents.shape[1]) < needs, parents, parents[:, :1])
        return genes


class MutationChoice(Choice):
    kind, role = "mutation", "mutate"

    @hookimpl
    def evomed_mutate(
        self, genes: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        return self.dispatch(genes, lambda _, rows: {"genes": rows}, columns, deme, algorithm)


class SurvivalChoice(Choice):
    """One scheme serves a whole generation, so it is judged by the generation after.

    Its merit is a running mean of the share of those children that beat the best individual.
    """

    kind = "survival"

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Any:
        if not brood.born:
            deme.state["survival"] = int(self.draw(1, deme)[0][0, 0])
        scheme = self.operators[deme.state["survival"]]
        return call(scheme, "demand", brood=brood, deme=deme, algorithm=algorithm)

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Any:
        state, merits = deme.state, self.merits(brood, deme).copy()
        if (last := state.get("last_survival")) is not None:
            share = np.count_nonzero(scores("records", brood, deme)) / brood.born
            merits[last] += SMOOTHING * (share - merits[last])
        state["survival_merits"], state["last_survival"] = merits, state["survival"]
        scheme = self.operators[state["survival"]]
        return call(scheme, "survive", brood=brood, deme=deme, algorithm=algorithm)

    def merits(self, brood: Brood, deme: Deme) -> Array:
        return np.asarray(deme.state.get("survival_merits", [0.0] * len(self.operators)))
