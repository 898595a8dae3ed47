"""Building the members of an ensemble, each as a task of its own."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from deap.tools import Logbook
from msgspec import structs
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from evomed import EvomedError, Interrupted, call, map_plugin
from evomed.algorithm import count_jobs
from evomed.batch import Array
from evomed_learn.ensemble_model import Member, Outsider
from evomed_learn.estimators.haste import note_haste
from evomed_learn.estimators.network_search import NetworkSearch
from evomed_learn.estimators.search import Search
from evomed_learn.estimators.self_configuring_search import SelfConfiguringSearch
from evomed_learn.estimators.telling_features import telling_features
from evomed_learn.formula_model import Formula
from evomed_learn.notices import notify, noting
from evomed_learn.tables.training import Training
from evomed_plugins.expressions.expression import renumbered

# The share of the time that is kept for combining the members and training them further.
TIME_TO_COMBINE = 0.15
# A few finished members are worth more than many barely begun, so each may take the time
# that one of so many would have.
MIN_TURNS = 4
# Each search lays out its table anew. So it gets no more cells than this, within bounds on
# its features.
MAX_CELLS, MIN_FEATURES, MAX_FEATURES = 2_000_000, 100, 500


class Order(NamedTuple):
    """One member to build: a "network", a "formula", or a scikit-learn classifier."""

    name: str
    kind: Any
    population_size: int = 0
    evaluations: int = 0


class _Built(NamedTuple):
    member: Member
    logbook: list[dict[str, Any]]
    stop_reasons: list[str]
    notices: list[str]


class _Commission(NamedTuple):
    """What every member's task is given. `deadline` is on the clock that hosts share."""

    workshop: "Workshop"
    search: Search
    deadline: float
    verbose: bool
    first: str


def features_for_members(training: Training, building: Array) -> Array:
    """The features that evolved members may use: all, or the most telling of a wide table."""
    count = training.X.shape[1]
    most = int(np.clip(MAX_CELLS // building.sum(), MIN_FEATURES, MAX_FEATURES))
    if count <= most:
        return np.arange(count)
    notify(f"the members are evolved on the {most} most telling of the {count:,} features")
    return np.sort(telling_features(training, building)[:most])


@dataclass(frozen=True, eq=False)
class Workshop:
    """All that the members of one pool share.

    Attributes
    ----------
    building : a mask of the rows of `training` that members are built on
    features : the numbers of those that networks and formulas may use
    """

    networks: NetworkSearch
    formulas: SelfConfiguringSearch
    training: Training
    building: Array
    features: Array
    positive: int
    bagging: bool = False

    def build(self, orders: Sequence[Order], search: Search, spreader: Any = None) -> list[Member]:
        """Build the members through a `map` plugin, by default the usual one, and record them.

        After Ctrl-C or once time is up, those that there are. Each is named N, F or S, by kind.
        """
        spreader, n_jobs = spreader or map_plugin(search.n_jobs), count_jobs(search.n_jobs)
        own, left = replace(search, n_jobs=None, verbose=False), search.seconds_left
        left *= 1 - TIME_TO_COMBINE
        if search.max_time is not None:
            turns = math.ceil(len(orders) / (getattr(spreader, "workers", None) or n_jobs))
            own.max_time = left / min(turns, MIN_TURNS)
        shared = _Commission(self, own, time.time() + left, search.verbose, orders[0].name)
        try:
            done = call(
                spreader, "map", function=_build, shared=shared, tasks=orders, n_jobs=n_jobs
            )
        except Interrupted as interrupt:
            done = interrupt.so_far if isinstance(interrupt.so_far, list) else [interrupt.so_far]
            if not (done := [each for each in done if isinstance(each, _Built)]):
                raise
            search.stop_reasons.append("interrupted")
        if None in done:
            done = [each for each in done if each]
            note_haste(search, f"the pool has {len(done)} of its {len(orders)} members")
        for notice in dict.fromkeys(notice for built in done for notice in built.notices):
            notify(notice)
        for built in done:
            stages = groupby(built.logbook, lambda row: row.pop("stage"))
            for (stage, rows), reason in zip(stages, built.stop_reasons, strict=False):
                search.record(stage, list(rows), reason)
        if "time" in search.stop_reasons:
            # The journal may not know that what follows rests on members that were cut short.
            search.checkpoint = None
        return [built.member for built in done]

    def retrained(self, members: Sequence[Member], search: Search) -> tuple[Member, ...]:
        """The members, trained further on all rows for as long as there is time."""
        done = [self._retrain(each) for each in members if search.seconds_left]
        if len(done) < len(members):
            note_haste(search, "some members have not learned from the held-out rows")
        return *done, *members[len(done) :]

    def _retrain(self, member: Member) -> Member:
        """A member whose weights have learned from all rows. A formula stays as it is."""
        if member.network:
            return Member(member.name, network=self.networks.refine(member.network, self.training))
        if member.outsider:
            return Member(member.name, outsider=_fit(member.outsider.classifier, self.training))
        return member

    def make(self, order: Order, search: Search) -> Member:
        rows, features = self._narrowed, self.features.tolist()
        counts = _draw_again(rows, search.rng("bagging")) if self.bagging else None
        if not isinstance(order.kind, str):
            drawn = np.repeat(np.flatnonzero(self.building), 1 if counts is None else counts)
            classifier = _seeded(order.kind, search.rng("seed"))
            return Member("S", outsider=_fit(classifier, self.training.take(drawn)))
        if counts is not None:
            # As weights, so that no copy of a row can validate the model that it trained.
            rows = replace(rows, weights=rows.weights * counts).take(counts > 0)
        if order.kind == "network":
            network = self.networks.evolve(rows, search, order.name)
            inputs = tuple(features[index] for index in network.inputs)
            return Member("N", network=structs.replace(network, inputs=inputs))
        model = self.formulas.evolve(rows, search, name=order.name, positive=self.positive)
        formulas = (Formula(renumbered(each, features.__getitem__)) for each in model.expressions)
        return Member("F", formula=structs.replace(model, formulas=tuple(formulas)))

    @cached_property
    def _narrowed(self) -> Training:
        return replace(self.training, X=self.training.X[:, self.features]).take(self.building)


def _build(shared: _Commission, order: Order) -> _Built | None:
    common, left = shared.search, shared.deadline - time.time()
    # With less than half a turn, a member would hardly get past laying out its rows.
    if left <= (common.max_time or 0) / 2 and order.name != shared.first:
        return None
    search = replace(
        common,
        seed=int(common.rng(order.name).integers(2**63)),
        population_size=order.population_size,
        max_evaluations=order.evaluations,
        max_time=common.max_time and min(common.max_time, left),
        logbook=Logbook(),
        n_evaluations=0,
        stop_reasons=[],
        started=time.monotonic(),
    )
    # A worker's notices would not reach the user.
    with noting(notices := list[str]()):
        member = shared.workshop.make(order, search)
    # The operators' probabilities in every member's history would be most of a model file.
    logbook = [{k: v for k, v in row.items() if ": " not in k} for row in search.logbook]
    built = _Built(member, logbook, search.stop_reasons, notices)
    if "interrupted" in search.stop_reasons:
        raise Interrupted(built)
    if shared.verbose:
        # Several workers' progress bars would overwrite one another.
        print(f"evomed: built {order.name}", file=sys.stderr)
    return built


def _draw_again(training: Training, rng: np.random.Generator) -> Array:
    """How often each row is in a bootstrap sample of the patients. No class is lost."""
    patients, numbers = np.unique(training.groups, return_inverse=True)
    counts = np.bincount(rng.integers(len(patients), size=len(patients)), minlength=len(patients))
    for lost in np.setdiff1d(training.y, training.y[counts[numbers] > 0]):
        counts[rng.choice(numbers[training.y == lost])] = 1
    return np.asarray(counts[numbers])


def _seeded(classifier: Any, rng: np.random.Generator) -> Any:
    """A copy with a seed wherever it has none, or it would draw from numpy's global state."""
    unset = (
        k for k, v in classifier.get_params().items() if k.endswith("random_state") and v is None
    )
    return clone(classifier).set_params(**{name: int(rng.integers(2**31)) for name in unset})


def _fit(classifier: Any, rows: Training) -> Outsider:
    weighing = {}
    if np.ptp(rows.weights):
        last, name = classifier, "sample_weight"
        if hasattr(classifier, "steps"):
            last, name = classifier.steps[-1][1], f"{classifier.steps[-1][0]}__sample_weight"
        if not has_fit_parameter(last, "sample_weight"):
            raise EvomedError(f"the member {type(last).__name__} cannot take sample weights")
        weighing[name] = rows.weights
    return Outsider(clone(classifier).fit(rows.X, rows.y, **weighing), rows.X.shape[1])
