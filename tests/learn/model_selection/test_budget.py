"""`max_time` for SVMs, networks and ensembles, on a clock that only their training moves."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import Run, loop
from evomed_learn import EnsembleClassifier, GeneticSVC, KernelClassifier, NetworkClassifier
from evomed_learn.model_selection.budget import Budget
from evomed_learn.notices import noting
from evomed_plugins.backends import local
from evomed_plugins.fitness.networks import loss
from evomed_plugins.fitness.svm.solver import Solver
from kernel_examples import table

SVMS = [
    lambda **limit: GeneticSVC(population_size=6, max_generations=1, search_rows=250, **limit),
    lambda **limit: KernelClassifier(
        population_size=8, max_evaluations=40, search_rows=250, **limit
    ),
]


@pytest.fixture
def clock(monkeypatch):
    """An SVM on 1,000 rows takes 0.2 s, and a network 1 ms."""
    spent, train_svm, train_networks = [0.0], Solver.train, loss.train_networks

    def slow_svm(solver, *arguments, **named):
        spent[0] += 0.2 * (len(solver.y) / 1000) ** 2
        return train_svm(solver, *arguments, **named)

    def slow_networks(codes, starts, blocks, *others):
        spent[0] += 1e-6 * len(others[-1]) * blocks.shape[0] * blocks.shape[2]
        train_networks(codes, starts, blocks, *others)

    monkeypatch.setattr(Solver, "train", slow_svm)
    monkeypatch.setattr(loss, "train_networks", slow_networks)
    for name in "monotonic", "time":
        began = getattr(time, name)()
        monkeypatch.setattr(time, name, lambda began=began: began + spent[0])
    # A run's default start is bound to the real clock.
    monkeypatch.setattr(loop, "Run", lambda *given: Run(*given, started=time.time()))
    return spent


def fitted(model, rows, features=4):
    """The model, what it said, and its probabilities and labels for other rows."""
    X, y = table(rows + 1000, features)
    with noting(said := []):
        model.set_params(random_state=0).fit(X[:rows, ::-1], y[:rows])
    with noting([]):
        return model, " ".join(said), model.predict_proba(X[rows:, ::-1])[:, 1], y[rows:]


def assert_usable(risks, y):
    assert np.mean((risks > 0.5) == y) > 0.8
    assert risks.mean() == pytest.approx(y.mean(), abs=0.05)


@settings(derandomize=True, deadline=None)
@given(st.floats(2, 1e5), st.floats(1, 2.5), st.integers(200, 12_000))
def test_sizes_grow_within_the_time_and_use_it(limit, exponent, total):
    now, sizes = [0.0], []

    def work(size):
        sizes.append(size)
        now[0] += (size / 200) ** exponent
        return size

    timing = Budget(max_time=limit, clock=lambda: now[0]).scale_up(work, 200, total, 2.5)
    assert now[0] < limit + 1e-6
    assert timing.rows == timing.result == sizes[-1]
    assert sizes == sorted(set(sizes))
    assert sizes[-1] == total or 5 * (sizes[-1] / 200) ** exponent > limit


@pytest.mark.parametrize("make", SVMS)
def test_an_svm_is_trained_on_the_rows_that_fit_into_the_time(make, clock):
    model, said, *outcome = fitted(make(max_time=1.5), 2000)
    assert 0.5 < clock[0] <= 1.5
    assert "the SVM is trained on" in said
    assert model.stop_reason_ == "time"
    assert_usable(*outcome)


@pytest.mark.parametrize("make", SVMS)
def test_without_time_an_svm_takes_the_fewest_rows_and_no_checkpoint(make, tmp_path):
    _, said, *outcome = fitted(make(max_time=0, checkpoint=tmp_path / "journal"), 2000)
    assert "max_time is short, so the search sees 200 of the 2,000 rows" in said
    assert "trained on 200 of 2,000 rows" in said
    assert not (tmp_path / "journal").exists()
    assert_usable(*outcome)


@pytest.mark.parametrize(
    "make",
    [
        *SVMS,
        lambda **limit: NetworkClassifier(max_evaluations=200, **limit),
        lambda **limit: EnsembleClassifier(
            n_networks=2, n_formulas=1, max_evaluations=900, **limit
        ),
    ],
)
def test_ample_time_changes_nothing(make, clock):
    model, said, *_ = fitted(make(max_time=1000), 1400)
    assert model.model_ == fitted(make(), 1400)[0].model_
    assert "max_time" not in said
    assert model.stop_reason_ != "time"


@pytest.mark.parametrize("make", [SVMS[0], EnsembleClassifier])
def test_a_short_limit_starts_no_worker(make, clock, monkeypatch):
    monkeypatch.setattr(local, "_pool", lambda _: pytest.fail("a pool was asked for"))
    assert_usable(*fitted(make(max_time=0.2, n_jobs=2), 400)[2:])


def test_one_evaluation_gives_a_network_of_use_on_a_wide_table():
    model, said, *outcome = fitted(NetworkClassifier(max_time=0), 3000, features=200)
    assert model.n_evaluations_ == 1
    assert "a sample of the rows" in said
    assert {"x198", "x199"} <= set(model.used_columns_)
    assert_usable(*outcome)


def test_a_short_limit_gives_an_ensemble_a_few_members(clock):
    model, said, *outcome = fitted(EnsembleClassifier(max_time=1, combine="weighted"), 3000)
    assert 0.5 < clock[0] <= 1.1
    assert "the pool has 4 of its 40 members" in said
    assert model.stop_reason_ == "time"
    assert_usable(*outcome)


def test_a_checkpoint_goes_on_after_members_that_saw_a_sample(clock, tmp_path):
    def make(**settings):
        return EnsembleClassifier(n_networks=1, n_formulas=0, max_evaluations=120, **settings)

    journal = tmp_path / "journal"
    assert "a sample" in fitted(make(max_time=0.005, checkpoint=journal), 3000)[1]
    assert fitted(make(checkpoint=journal), 3000)[0].model_ == fitted(make(), 3000)[0].model_
