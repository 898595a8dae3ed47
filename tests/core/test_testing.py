"""Each check catches the fault that it is for."""

import random
import threading

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import EvomedError, hookimpl
from evomed.testing import ConformanceError, check_plugin


def plugin(attributes=None, **hooks):
    marked = {f"evomed_{role}": hookimpl(hook) for role, hook in hooks.items()}
    return type("Faulty", (), marked | (attributes or {}))()


def in_place(self, genes):
    genes *= 0.5
    return genes


def sorting(self, count, n_parents, deme):
    deme.population.cost.sort(axis=0)
    return np.zeros((count, n_parents), dtype=int)


class Remembering:
    calls = 0

    @hookimpl
    def evomed_mutate(self, genes):
        self.calls += 1
        return genes / self.calls


class Locked:
    def __init__(self):
        self.lock = threading.Lock()

    @hookimpl
    def evomed_mutate(self, genes):
        return genes


class Forgetful:
    factor = 1.0

    def __init__(self):
        self.factor = 0.5

    def __getstate__(self):
        return {}

    @hookimpl
    def evomed_mutate(self, genes):
        return genes * self.factor


class InScratch:
    @hookimpl
    def evomed_observe(self, run):
        run.logbook[-1]["looks"] = run.scratch["looks"] = run.scratch.get("looks", 0) + 1


class Unsavable:
    @hookimpl
    def evomed_adapt(self, deme):
        deme.state["seen"] = {deme.generation}


class Cooling:
    @hookimpl
    def evomed_mutate(self, genes, deme, algorithm):
        return genes * (1 - deme.generation / algorithm.planned_generations)


class SecretlyCooling(Cooling):
    scheduled = False


def meddling(self, deme):
    deme.rng.random()


def too_eager(self, genes, limit):
    return genes[:, 0] if limit is None else np.where(genes[:, 0] >= limit, np.inf, genes[:, 0])


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (plugin(mutate=in_place), "Faulty fails the contracts check: mutate changed its genes"),
        (plugin(select=sorting), "select changed its population"),
        (plugin(select=lambda self, count: np.zeros(count, int)), "shape"),
        (plugin(mutate=lambda self, genes: genes[:, 1:]), "shape and type"),
        (plugin(mutate=lambda self, genes: genes.astype("f4")), "float32"),
        (plugin(mutate=lambda self, genes: genes + 5), "invalid individual"),
        (plugin(observe=lambda self: True), "reason as text"),
        (plugin(cost_limit=lambda self: np.zeros(1)), "one cost a child"),
        (plugin(demand=lambda self: 2.5, survive=lambda self: None), "whole number"),
        (
            plugin(
                demand=lambda self, brood: 3 - brood.born,
                survive=lambda self, brood: brood.children().take([]),
            ),
            "must keep somebody",
        ),
        (plugin(mutate=lambda self, genes: genes * random.random()), "global generator"),
        (Remembering(), "determinism check: the same seed"),
        (plugin({"affects_result": False}, adapt=meddling), "affects the result"),
        (plugin(evaluate=lambda self, genes: genes[:, 0] - genes.mean()), "rest of the batch"),
        (plugin(evaluate=too_eager), "within the limit must be exact"),
        (Locked(), "pickling check: it must pickle"),
        (Forgetful(), "pickled copy"),
        (InScratch(), "resume check: a resumed run"),
        (Unsavable(), "resume check: a checkpoint cannot hold a value of type set"),
        (SecretlyCooling(), "scheduled = True"),
    ],
)
def test_a_fault_is_named(faulty, message):
    with pytest.raises(ConformanceError, match=message):
        check_plugin(faulty)


def test_a_check_can_be_skipped_and_a_schedule_is_no_fault():
    assert check_plugin(Locked(), skip=["pickling"]) is None
    assert check_plugin(Cooling()) is None
    with pytest.raises(EvomedError, match="did you mean 'resume'"):
        check_plugin(ep.Roulette(), skip=["resum"])
