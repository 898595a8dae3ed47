"""The parts of `SelfConfiguring`: each draws the operators of one role, and adapts their odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Batch, Brood, CompositionError, Deme, call, hookimpl
from evomed.batch import Array, join
from evomed.roles import PREFIX, SHARED_ROLES, hooks_of, name_of, walk
from evomed_plugins.selection.pareto import fronts
from evomed_plugins.selection.rank import rank_weights

# The floors of all operators of one kind add up to this.
MIN_PROBABILITY_SUM = 0.3
# The weight of a survival scheme's newest generation in its merit.
SMOOTHING = 0.1
# A relative gain as small as this is no record.
ROUNDING = 1e-6


def updated(probabilities: Array, merits: Array, step: float) -> Array:
    """Each of z operators gives up `step` ÷ z, down to its floor, and the best get the total."""
    count, best = len(probabilities), merits == merits.max()
    given = np.maximum(0, np.minimum(step / count, probabilities - MIN_PROBABILITY_SUM / count))
    return np.asarray(probabilities - given + best * (given.sum() / np.count_nonzero(best)))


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

    def draw(self, count: int, deme: Deme) -> Array:
        # By the time of `adapt`, the population that the children came from is gone.
        deme.state["cost_to_beat"] = deme.population.penalised_cost.min(axis=0)
        if "violation" in deme.population:
            deme.state["violation_to_beat"] = deme.population.violation.min()
        return self.probabilities(deme)[:-1].cumsum().searchsorted(deme.rng.random(count), "right")

    def merits(self, brood: Brood, deme: Deme) -> Array:
        """The mean score of each operator's children; 0 for one that had none."""
        scores, used = MERITS[self.merit](brood, deme), brood.column(self.kind)
        count = len(self.operators)
        return np.bincount(used, scores, count) / np.maximum(np.bincount(used, None, count), 1)

    @hookimpl
    def evomed_adapt(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> None:
        step = self.speed / (self.generations or algorithm.planned_generations)
        new = updated(self.probabilities(deme), self.merits(brood, deme), step)
        deme.state[f"{self.kind}_probabilities"] = new
        deme.log.update(zip(self.labels, new.tolist(), strict=True))

    def dispatch(
        self,
        count: int,
        columns: dict[str, Array],
        deme: Deme,
        ask: Callable[[Any, Array, dict[str, Array]], Array],
    ) -> Array:
        """Draw an operator for each child, and `ask` each once for its rows with their columns.

        A column that only some operators write is zero for the children of the others.
        """
        used = columns[self.kind] = self.draw(count, deme)
        order = used.argsort(kind="stable")
        ends = np.bincount(used, None, len(self.operators)).cumsum().tolist()
        known = {name: column.take(order, axis=0) for name, column in columns.items()}
        answers = []
        for operator, start, end in zip(self.operators, [0, *ends], ends, strict=False):
            if start == end:
                continue
            rows, given = order[start:end], {name: each[start:end] for name, each in known.items()}
            answer = np.asarray(ask(operator, rows, theirs := dict(given)))
            if answer.shape[:1] != rows.shape:
                raise CompositionError(
                    f"{name_of(operator)} gave an array of shape {answer.shape} "
                    f"for {len(rows)} children"
                )
            answers.append(answer)
            for name, column in theirs.items():
                if column is not given.get(name):
                    blank = np.zeros((count, *column.shape[1:]), column.dtype)
                    columns[name] = columns.get(name, blank).copy()
                    columns[name][rows] = column
        return join(answers).take(order.argsort(), axis=0)


class SelectionChoice(Choice):
    kind = "selection"

    @hookimpl
    def evomed_select(
        self,
        count: int,
        n_parents: int,
        columns: dict[str, Array],
        deme: Deme,
        algorithm: Algorithm,
    ) -> Array:
        def ask(operator: Any, rows: Array, theirs: dict[str, Array]) -> Any:
            given = {"count": len(rows), "n_parents": n_parents, "columns": theirs}
            return call(operator, "select", deme=deme, algorithm=algorithm, **given)

        return self.dispatch(count, columns, deme, ask)


class CrossoverChoice(Choice):
    kind = "crossover"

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
        def ask(operator: Any, rows: Array, theirs: dict[str, Array]) -> Any:
            own = parents[:, : self.needs[theirs[self.kind][0]]].take(rows, axis=0)
            return call(
                operator, "cross", parents=own, columns=theirs, deme=deme, algorithm=algorithm
            )

        genes = self.dispatch(len(parents), columns, deme, ask)
        # Offspring selection must compare a child only with the parents that it really has.
        needs = self.needs[columns[self.kind], None]
        columns["parents"] = np.where(np.arange(parents.shape[1]) < needs, parents, parents[:, :1])
        return genes


class MutationChoice(Choice):
    kind = "mutation"

    @hookimpl
    def evomed_mutate(
        self, genes: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        def ask(operator: Any, rows: Array, theirs: dict[str, Array]) -> Any:
            own = genes.take(rows, axis=0)
            return call(
                operator, "mutate", genes=own, columns=theirs, deme=deme, algorithm=algorithm
            )

        return self.dispatch(len(genes), columns, deme, ask)


class SurvivalChoice(Choice):
    """One scheme serves a whole generation, so it is judged by the generation after.

    Its merit is a running mean of the share of those children that beat the best individual.
    """

    kind = "survival"

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Any:
        if not brood.born:
            deme.state["survival"] = int(self.draw(1, deme)[0])
        scheme = self.operators[deme.state["survival"]]
        return call(scheme, "demand", brood=brood, deme=deme, algorithm=algorithm)

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Any:
        state, merits = deme.state, self.merits(brood, deme).copy()
        if (last := state.get("last_survival")) is not None:
            share = np.count_nonzero(records(brood, deme)) / brood.born
            merits[last] += SMOOTHING * (share - merits[last])
        state["survival_merits"], state["last_survival"] = merits, state["survival"]
        scheme = self.operators[state["survival"]]
        return call(scheme, "survive", brood=brood, deme=deme, algorithm=algorithm)

    def merits(self, brood: Brood, deme: Deme) -> Array:
        return np.asarray(deme.state.get("survival_merits", [0.0] * len(self.operators)))
