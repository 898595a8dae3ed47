"""Building the members of an ensemble, each as a task of its own."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from deap.tools import Logbook
from msgspec import structs
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from evomed import Array, EvomedError, Interrupted, call, map_plugin
from evomed.algorithm import count_jobs
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.network.search import NetworkSearch
from evomed_learn.methods.symbolic.self_configuring_search import SelfConfiguringSearch
from evomed_learn.model_selection.budget import Budget, StopReason
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.screening import rank_features
from evomed_learn.models.ensemble import ExternalEstimator, Member
from evomed_learn.models.formula import Formula
from evomed_learn.notices import notify, noting
from evomed_plugins.expressions import renumbered

# The share of the time that is kept for combining the members and training them further.
TIME_TO_COMBINE = 0.15
# A few finished members are worth more than many barely begun, so each may take the time
# that one of so many would have.
MIN_TURNS = 4
# Each search lays out its table anew. So it gets no more cells than this, within bounds on
# its features.
MAX_CELLS, MIN_FEATURES, MAX_FEATURES = 2_000_000, 100, 500


class MemberSpec(NamedTuple):
    """One member to build: a "network", a "formula", or a scikit-learn classifier."""

    name: str
    kind: Any
    population_size: int = 0
    evaluations: int = 0


class _Built(NamedTuple):
    member: Member
    logbook: list[dict[str, Any]]
    budget: Budget
    notices: list[str]


class _Shared(NamedTuple):
    """What every member's task is given. A member may take `turn` seconds of the pool's budget."""

    builder: "MemberBuilder"
    context: FitContext
    turn: float | None
    first: str


def features_for_members(dataset: Dataset, building: Array) -> Array:
    """The features that evolved members may use: all, or of a wide table the best by screening."""
    count = dataset.X.shape[1]
    most = int(np.clip(MAX_CELLS // building.sum(), MIN_FEATURES, MAX_FEATURES))
    if count <= most:
        return np.arange(count)
    notify(
        f"the members are evolved on the {most} of {count:,} features that screening ranks first"
    )
    return np.sort(rank_features(dataset, building)[:most])


@dataclass(frozen=True, eq=False)
class MemberBuilder:
    """All that the members of one pool share.

    Attributes
    ----------
    building : a mask of the rows of `dataset` that members are built on
    features : the numbers of those that networks and formulas may use
    """

    networks: NetworkSearch
    formulas: SelfConfiguringSearch
    dataset: Dataset
    building: Array
    features: Array
    positive: int
    bagging: bool = False

    def build(
        self, specs: Sequence[MemberSpec], context: FitContext, spreader: Any = None
    ) -> list[Member]:
        """Build the members through a `map` plugin, by default the usual one, and record them.

        After Ctrl-C or once time is up, those that there are. Each is named N, F or S, by kind.
        """
        spreader, n_jobs = spreader or map_plugin(context.n_jobs), count_jobs(context.n_jobs)
        budget, workers = context.budget, getattr(spreader, "workers", None) or n_jobs
        seconds = budget.limits(1 - TIME_TO_COMBINE).get("max_time")
        own = replace(context, budget=Budget(None, seconds, budget.clock), n_jobs=None)
        turn = seconds and seconds / min(math.ceil(len(specs) / workers), MIN_TURNS)
        shared = _Shared(self, own, turn, specs[0].name)
        try:
            done = call(spreader, "map", function=_build, shared=shared, tasks=specs, n_jobs=n_jobs)
        except Interrupted as interrupt:
            done = interrupt.so_far if isinstance(interrupt.so_far, list) else [interrupt.so_far]
            if not (done := [each for each in done if isinstance(each, _Built)]):
                raise
            budget.stop_reasons.append(StopReason.INTERRUPTED)
        if None in done:
            done = [each for each in done if each]
            context.note_short_time(f"the pool has {len(done)} of its {len(specs)} members")
        for notice in dict.fromkeys(notice for built in done for notice in built.notices):
            notify(notice)
        for built in done:
            context.logbook.extend(built.logbook)
            budget.n_evaluations += built.budget.n_evaluations
            budget.stop_reasons += built.budget.stop_reasons
        if StopReason.TIME in context.budget.stop_reasons:
            # The journal may not know that what follows rests on members that were cut short.
            context.checkpoint = None
        return [built.member for built in done]

    def retrained(self, members: Sequence[Member], context: FitContext) -> tuple[Member, ...]:
        """The members, trained further on all rows for as long as there is time."""
        done = [self._retrain(each) for each in members if context.budget.seconds_left]
        if len(done) < len(members):
            context.note_short_time("some members have not learned from the held-out rows")
        return *done, *members[len(done) :]

    def _retrain(self, member: Member) -> Member:
        """A member whose weights have learned from all rows. A formula stays as it is."""
        if member.network:
            return Member(member.name, network=self.networks.refine(member.network, self.dataset))
        if member.external:
            return Member(member.name, external=_fit(member.external.classifier, self.dataset))
        return member

    def make(self, spec: MemberSpec, context: FitContext) -> Member:
        rows, features = self._narrowed, self.features.tolist()
        counts = _bootstrap(rows, context.rng("bagging")) if self.bagging else None
        if not isinstance(spec.kind, str):
            drawn = np.repeat(np.flatnonzero(self.building), 1 if counts is None else counts)
            classifier = _seeded(spec.kind, context.rng("seed"))
            return Member("S", external=_fit(classifier, self.dataset.take(drawn)))
        if counts is not None:
            # As weights, so that no copy of a row can validate the model that it trained.
            rows = replace(rows, weights=rows.weights * counts).take(counts > 0)
        if spec.kind == "network":
            network = self.networks.evolve(rows, context, spec.name)
            inputs = tuple(features[index] for index in network.inputs)
            return Member("N", network=structs.replace(network, inputs=inputs))
        model = self.formulas.evolve(rows, context, name=spec.name, positive=self.positive)
        formulas = (Formula(renumbered(each, features.__getitem__)) for each in model.expressions)
        return Member("F", formula=structs.replace(model, formulas=tuple(formulas)))

    @cached_property
    def _narrowed(self) -> Dataset:
        return replace(self.dataset, X=self.dataset.X[:, self.features]).take(self.building)


def _build(shared: _Shared, spec: MemberSpec) -> _Built | None:
    pool, left = shared.context, shared.context.budget.seconds_left
    # With less than half a turn, a member would hardly get past laying out its rows.
    if left <= (shared.turn or 0) / 2 and spec.name != shared.first:
        return None
    seconds = shared.turn and min(shared.turn, left)
    context = replace(
        pool,
        population_size=spec.population_size,
        budget=Budget(max(1, spec.evaluations), seconds, pool.budget.clock),
        seed=int(pool.rng(spec.name).integers(2**63)),
        verbose=False,
        logbook=Logbook(),
    )
    # A worker's notices would not reach the user.
    with noting(notices := list[str]()):
        member = shared.builder.make(spec, context)
    # The operators' probabilities in every member's history would be most of a model file.
    logbook = [{k: v for k, v in row.items() if ": " not in k} for row in context.logbook]
    built = _Built(member, logbook, context.budget, notices)
    if context.budget.interrupted:
        raise Interrupted(built)
    if pool.verbose:
        # Several workers' progress bars would overwrite one another.
        print(f"evomed: built {spec.name}", file=sys.stderr)
    return built


def _bootstrap(dataset: Dataset, rng: np.random.Generator) -> Array:
    """How often each row is in a bootstrap sample of the patients. No class is lost."""
    patients, numbers = np.unique(dataset.groups, return_inverse=True)
    counts = np.bincount(rng.integers(len(patients), size=len(patients)), minlength=len(patients))
    for lost in np.setdiff1d(dataset.y, dataset.y[counts[numbers] > 0]):
        counts[rng.choice(numbers[dataset.y == lost])] = 1
    return np.asarray(counts[numbers])


def _seeded(classifier: Any, rng: np.random.Generator) -> Any:
    """A copy with a seed wherever it has none, or it would draw from numpy's global state."""
    unset = (
        k for k, v in classifier.get_params().items() if k.endswith("random_state") and v is None
    )
    return clone(classifier).set_params(**{name: int(rng.integers(2**31)) for name in unset})


def _fit(classifier: Any, rows: Dataset) -> ExternalEstimator:
    weighing = {}
    if np.ptp(rows.weights):
        last, name = classifier, "sample_weight"
        if hasattr(classifier, "steps"):
            last, name = classifier.steps[-1][1], f"{classifier.steps[-1][0]}__sample_weight"
        if not has_fit_parameter(last, "sample_weight"):
            raise EvomedError(f"the member {type(last).__name__} cannot take sample weights")
        weighing[name] = rows.weights
    return ExternalEstimator(clone(classifier).fit(rows.X, rows.y, **weighing), rows.X.shape[1])
