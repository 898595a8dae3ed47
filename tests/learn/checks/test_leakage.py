import numpy as np
import pandas as pd
import pytest

from evomed_learn.checks.leakage import find_leaks
from learn.contract import patients

RNG = np.random.default_rng(0)
ILL = np.arange(300) % 3 == 0
LABELS = np.where(ILL, "ill", "well")
CHANCE = RNG.random(300)


def found(cells, labels=LABELS, **options):
    return find_leaks(pd.DataFrame({"c": cells, "noise": CHANCE}), labels, **options)


@pytest.mark.parametrize(
    ("cells", "by"),
    [
        (ILL + RNG.normal(0, 0.1, 300), "values"),
        (np.where(ILL, RNG.choice([-5, 5], 300), 0) + RNG.normal(0, 0.3, 300), "values"),
        (np.where(ILL, RNG.choice(["oncology", "surgery"], 300), "home"), "values"),
        (ILL ^ (CHANCE < 0.02), "values"),
        (np.where(ILL | (CHANCE < 0.2), "biopsied", "not"), "values"),
        (np.where(ILL, RNG.random(300), np.nan), "missingness"),
        (np.where(ILL | (CHANCE < 0.5), RNG.choice(["a", "b"], 300), "?"), "missingness"),
    ],
)
def test_a_leak_is_found(cells, by):
    (leak,) = found(cells)
    assert (leak.columns, leak.by) == (("c",), by)
    assert "'c'" in leak.message


def test_blanks_that_mark_some_of_several_classes_make_one_finding():
    labels = np.array(["a", "b", "c", "d"] * 75)
    unasked = np.isin(labels, ["b", "d"]) & (np.arange(300) < 200)
    table = pd.DataFrame(RNG.random((300, 2)), columns=["p", "q"]).mask(np.c_[unasked, unasked])
    (leak,) = find_leaks(table, labels)
    assert leak.columns == ("p", "q")
    assert "67% of the rows of 'b', 'd' and in 0% of the others" in leak.message


def test_declared_blanks_count():
    cells = np.where(~ILL & (CHANCE < 0.5), 0, RNG.random(300))
    assert found(cells) == []
    assert [leak.by for leak in found(cells, missing_values={"c": 0})] == ["missingness"]


def test_a_rare_class_is_not_lost_in_a_long_table():
    labels = np.arange(50_000) % 1000 == 0
    cells = np.where(labels, 9, 0) + RNG.normal(size=len(labels))
    assert [leak.columns for leak in find_leaks(cells[:, None], labels)] == [("x0",)]


def test_good_predictors_ids_and_noise_are_no_leaks():
    table, risk = patients(400)
    assert find_leaks(table.assign(id=risk.argsort().argsort()), risk > 0) == []
    assert found([f"note {word}" for word in CHANCE]) == []
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.random((40, 300))).mask(rng.random((40, 300)) < 0.3)
    assert find_leaks(noise, np.arange(40) % 2) == []
