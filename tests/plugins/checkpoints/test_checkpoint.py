import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evomed_plugins as ep
from evomed import Batch, EvomedError, Interrupted, evolve, hookimpl
from evomed_plugins.checkpoints.encoding import pack, unpack
from evomed_plugins.checkpoints.plugin import Checkpoint

TARGET = np.arange(6.0)


@dataclass(frozen=True, eq=False)
class Walk:
    """Representation, mutation and a noisy fitness in one."""

    target: np.ndarray = field(default_factory=lambda: TARGET)
    step: float = 0.3

    @hookimpl
    def evomed_populate(self, count, deme):
        return deme.rng.normal(size=(count, 6))

    @hookimpl
    def evomed_mutate(self, genes, deme):
        return genes + self.step * deme.rng.normal(size=genes.shape)

    @hookimpl
    def evomed_evaluate(self, genes, seeds):
        return np.abs(genes - self.target).sum(axis=1) + seeds % 7 / 1000


@dataclass(frozen=True)
class Respawning:
    """Islands whose generators are spawned anew at each migration."""

    interval: int = 3

    @hookimpl
    def evomed_setup(self, algorithm):
        return [(algorithm.population_size // 2, {"seen": np.zeros(2)}) for _ in range(2)]

    @hookimpl
    def evomed_migrate(self, demes, run):
        for deme, rng in zip(demes, run.rng.spawn(2), strict=True):
            deme.rng, deme.stalled = rng.spawn(1)[0], False
            deme.state["seen"] += run.rng.random()
        return demes[::-1]


class Counting:
    """An observer that is not idempotent, and stops the run at its `last` look."""

    def __init__(self, last=None):
        self.last = last

    @hookimpl
    def evomed_start(self, run):
        run.state["looks"] = 0

    @hookimpl
    def evomed_observe(self, run):
        if run.stop_reason in (None, "counted"):
            run.state["looks"] += 1
            run.logbook[-1]["luck"] = run.logbook[-1].get("luck", 0) + run.rng.random()
        return "counted" if run.state["looks"] == self.last else None


class Meter:
    """Counts evaluations, and presses Ctrl-C after some of them."""

    affects_result = False

    def __init__(self, patience=np.inf):
        self.count, self.patience = 0, patience

    @hookimpl(wrapper=True)
    def evomed_evaluate(self, genes):
        self.count += len(genes)
        if self.count > self.patience:
            raise KeyboardInterrupt
        return (yield)


def run(*extra, walk=None, survival=None, seed=1, population_size=20, **limits):
    survival = survival or ep.OffspringSelection(success_ratio=0.3)
    plugins = [walk or Walk(), ep.GenderSpecific(ep.Tournament()), survival, *extra]
    limits = limits or {"max_generations": 10}
    return evolve(plugins, population_size=population_size, seed=seed, **limits)


def outcome(result):
    columns = [
        {name: column.tolist() for name, column in batch.columns.items()}
        for batch in (result.winner, result.population)
    ]
    states = [repr(deme.state) for deme in result.demes]
    ending = result.n_evaluations, result.stop_reason
    return columns, states, list(result.logbook), result.state, ending


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    islands=st.booleans(),
    limit=st.sampled_from([("max_generations", 0, 11), ("max_evaluations", 1, 400)]),
    data=st.data(),
)
def test_raising_a_limit_equals_the_longer_run(tmp_path_factory, islands, limit, data):
    name, low, high = limit
    steps = data.draw(st.lists(st.integers(low, high), min_size=2, max_size=3).map(sorted))
    saving = Checkpoint(tmp_path_factory.mktemp("journal") / "file")
    extra = [Counting(), *[Respawning()] * islands]
    for step in steps:
        assert outcome(run(*extra, saving, **{name: step})) == outcome(run(*extra, **{name: step}))


def test_five_more_generations_cost_five_generations(path):
    run(Checkpoint(path), survival=ep.ElitistReplacement(0), max_generations=5)
    run(Checkpoint(path), meter := Meter(), survival=ep.ElitistReplacement(0), max_generations=10)
    assert meter.count == 5 * 20


@pytest.mark.parametrize("patience", [10, 25, 95, 170])
@pytest.mark.parametrize("extra", [[], [Respawning()]])
def test_ctrl_c_within_a_generation(path, patience, extra):
    with pytest.raises(Interrupted) as caught:
        run(Checkpoint(path), Counting(), *extra, Meter(patience))
    assert (caught.value.so_far is None) == (patience == 10 and not extra)
    assert outcome(run(Checkpoint(path), Counting(), *extra)) == outcome(run(Counting(), *extra))


def test_ctrl_c_after_a_deme_has_spent_its_share(path):
    plugins = Counting(), Respawning()
    with pytest.raises(Interrupted):
        run(Checkpoint(path), *plugins, Meter(251), max_evaluations=252)
    for limit in 252, 253:
        resumed = run(Checkpoint(path), *plugins, max_evaluations=limit)
        assert outcome(resumed) == outcome(run(*plugins, max_evaluations=limit))


def test_a_run_that_time_ended_goes_on(path):
    assert run(Checkpoint(path), max_generations=10, max_time=0).stop_reason == "time"
    assert outcome(run(Checkpoint(path), ep.Progress(), max_generations=10, n_jobs=2)) == outcome(
        run()
    )


@pytest.mark.parametrize(
    ("reason", "extra", "options"),
    [
        ("generations", [Respawning()], {"max_generations": 7}),
        ("generations", [], {"max_generations": 7, "seed": None}),
        ("evaluations", [Respawning()], {"max_evaluations": 133}),
        ("evaluations", [], {"max_evaluations": 7}),
        ("counted", [Counting(4)], {}),
        ("stalled", [], {"survival": ep.OffspringSelection(max_pressure=1.5)}),
    ],
)
def test_a_finished_stage_is_replayed_without_work(path, reason, extra, options):
    first = run(Checkpoint(path), *extra, **options)
    content = path.read_bytes()
    again = run(Checkpoint(path), *extra, meter := Meter(), **options)
    assert (first.stop_reason, meter.count) == (reason, 0)
    assert outcome(again) == outcome(first)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"walk": Walk(TARGET + 1)}, "the data in Walk.target differs"),
        ({"walk": Walk(step=0.5)}, "Walk.step was 0.3 and is now 0.5"),
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"population_size": 30}, "population_size was 20 and is now 30"),
        ({"survival": ep.ElitistReplacement()}, "OffspringSelection and is now .*Elitist"),
        ({"max_generations": 4}, "longer run: max_generations was 10 and is now 4"),
    ],
)
def test_other_settings_are_refused_by_name(path, change, message):
    run(Checkpoint(path))
    content = path.read_bytes()
    with pytest.raises(EvomedError, match=message):
        run(Checkpoint(path), **change)
    assert path.read_bytes() == content


def test_a_nested_setting_is_named(path):
    def attempt(size):
        plugins = [Walk(), ep.GenderSpecific(ep.Tournament(size)), ep.ElitistReplacement()]
        evolve([*plugins, Checkpoint(path)], max_generations=1)

    attempt(2)
    with pytest.raises(EvomedError, match=r"GenderSpecific\.first\.size was 2 and is now 4"):
        attempt(4)


def test_a_schedule_forbids_a_longer_run(path):
    rising = ep.OffspringSelection(0.3, comparison_factor=0, final_comparison_factor=1)
    run(Checkpoint(path), survival=rising, max_generations=5)
    with pytest.raises(EvomedError, match="was 5 and is now 10, on which the schedule of Offs"):
        run(Checkpoint(path), survival=rising, max_generations=10)


def test_another_key_is_refused_even_for_a_new_stage(path):
    run(Checkpoint(path, "a", {"X": TARGET, "depth": 3}))
    with pytest.raises(EvomedError, match="the data in X differs"):
        run(Checkpoint(path, "b", {"X": -TARGET, "depth": 3}))
    for key in "digest", None:
        with pytest.raises(EvomedError, match="the key differs"):
            run(Checkpoint(path, "b", key))


def test_a_stage_built_on_an_unfinished_one_starts_again(path):
    def fit(**limits):
        first = run(Checkpoint(path, "first", "key"), max_generations=10, **limits)
        return run(Checkpoint(path, "second", "key"), walk=Walk(first.best))

    fit(max_time=0)
    assert outcome(fit()) == outcome(run(walk=Walk(run().best)))


def flip(content):
    at = content.rindex(b"0.npy")
    return content[:at] + b"9" + content[at + 1 :]


@pytest.mark.parametrize(
    "spoil",
    [flip, lambda c: c[:-1500], lambda c: c[:50], lambda c: c[:1], lambda c: b"age,sex\n61,f\n"],
)
def test_a_damaged_file_is_refused_and_left(path, spoil):
    run(Checkpoint(path))
    path.write_bytes(content := spoil(path.read_bytes()))
    with pytest.raises(EvomedError, match=r"run\.checkpoint is damaged"):
        run(Checkpoint(path, "another"))
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version = 99", "format 99"), ("application_id = 0", "another")]
)
def test_a_later_format_or_another_database_is_refused(path, pragma, message):
    run(Checkpoint(path))
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {pragma}")
    with pytest.raises(EvomedError, match=message):
        run(Checkpoint(path))


def test_a_path_that_cannot_be_written_is_refused_before_any_work(tmp_path):
    with pytest.raises(EvomedError, match="cannot be written"):
        run(Checkpoint(tmp_path / "missing" / "file"), meter := Meter())
    assert meter.count == 0


class Fractions:
    @hookimpl
    def evomed_populate(self, count, deme):
        return np.array([Fraction(int(n), 7) for n in deme.rng.integers(99, size=count)])

    @hookimpl
    def evomed_mutate(self, genes, deme):
        return genes + deme.rng.integers(-1, 2, len(genes)) * Fraction(1, 3)

    @hookimpl
    def evomed_evaluate(self, genes):
        return np.abs(genes - 3).astype(float)


class SavedFractions(Fractions):
    def dump_gene(self, gene):
        return str(gene)

    def load_gene(self, saved):
        return Fraction(saved)


def test_genes_that_are_objects_need_an_encoding(path):
    with pytest.raises(EvomedError, match=r"type Fraction.*dump_gene and load_gene in Fractions"):
        run(Checkpoint(path), walk=Fractions())
    options = {"walk": SavedFractions(), "survival": ep.ElitistReplacement()}
    run(Checkpoint(path), **options, max_generations=3)
    assert outcome(run(Checkpoint(path), **options)) == outcome(run(**options))


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    st.recursive(
        scalars | st.floats(width=32).map(np.float32) | st.lists(st.floats()).map(np.array),
        lambda s: st.lists(s) | st.tuples(s, s) | st.dictionaries(st.text() | st.integers(), s),
        max_leaves=8,
    )
)
def test_state_comes_back_as_it_was(value):
    assert repr(unpack(pack(value, None), None)) == repr(value)


def test_records_come_back_aligned_and_writable():
    genes = np.ones((2, 3), np.dtype([("a", "f8"), ("b", "u1")], align=True))
    back = unpack(pack(Batch(genes=genes), None), None).genes
    assert back.dtype.isalignedstruct
    assert back.flags.writeable
    assert (back == genes).all()


def test_a_formula_run_resumes(path):
    def attempt(generations, *extra):
        X = np.random.default_rng(0).normal(size=(60, 3))
        fitness = ep.MeanSquaredError(X[:40], X[:40, 0] * X[:40, 1])
        choice = ep.ValidationChoice(fitness.on(X[40:], X[40:, 0] * X[40:, 1]))
        trees = ep.Trees(ep.primitive_set(3)), ep.TypedCrossover(), ep.TreeMutation()
        plugins = [*trees, ep.Roulette(), ep.OffspringSelection(), fitness, *extra, choice]
        return evolve(plugins, population_size=50, max_generations=generations, seed=0)

    attempt(3, Checkpoint(path))
    assert outcome(attempt(6, Checkpoint(path))) == outcome(attempt(6))


SCRIPT = """
import os, sys
sys.path.insert(0, {folder!r})
from test_checkpoint import *
from evomed_plugins.checkpoints import plugin
plugin.SECONDS_BETWEEN_WRITES, plugin.MAX_SHARE_OF_TIME = 0, np.inf
for stage in sys.argv[2:]:
    print(stage, flush=True)
    run(Checkpoint(sys.argv[1], stage), Counting(), Respawning(), max_generations={generations})
"""


def start(path, stages, generations):
    script = SCRIPT.format(folder=str(Path(__file__).parent), generations=generations)
    return subprocess.Popen([sys.executable, "-c", script, path, *stages], stdout=subprocess.PIPE)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_kill_9_while_writing_all_the_time(path):
    for _ in range(2):
        with start(path, ["run"], 10**6) as process:
            process.stdout.readline()
            before = path.stat().st_size if path.exists() else 12288
            while process.poll() is None and not (path.exists() and path.stat().st_size > before):
                time.sleep(0.001)
            process.kill()
        assert process.returncode == -signal.SIGKILL
    plugins = Counting(), Respawning()
    whole = run(*plugins, max_generations=900)
    resumed = run(Checkpoint(path), *plugins, meter := Meter(), max_generations=900)
    assert outcome(resumed) == outcome(whole)
    assert 0 < meter.count < whole.n_evaluations - 20


def test_processes_share_a_journal(path):
    shares = [[f"member {n}" for n in range(first, 42, 3)] for first in range(3)]
    for process in [start(path, stages, 6) for stages in shares]:
        process.communicate()
        assert process.returncode == 0
    plugins = Counting(), Respawning(), Meter(patience=0)
    expected = outcome(run(*plugins[:2], max_generations=6))
    for n in range(42):
        assert (
            outcome(run(Checkpoint(path, f"member {n}"), *plugins, max_generations=6)) == expected
        )
