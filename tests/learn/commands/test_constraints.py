import pytest

import evomed_learn
from learn.methods.additive.test_effects import cohort

FIT = "fit c.csv --target ill -o m.json --jobs 1 --set interactions=false"


@pytest.fixture(autouse=True)
def table(evomed):
    X, y = cohort(800)
    X.assign(ill=y.astype(int)).to_csv("c.csv", index=False)


def test_the_options_constrain_the_formula(evomed):
    options = "--force NOISE --increasing sodium --decreasing nodes --reference ward=north"
    assert evomed(f"{FIT} {options}")[0] == 0
    model = evomed_learn.load("m.json")
    assert "noise" in model.used_columns_
    assert "nodes" not in model.used_columns_
    assert model.shapes_["sodium"] not in ("U", "V", "skewed U")
    assert "`ward = south`" in model.formula_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--increasing age --decreasing Age", "'age' cannot be both"),
        ("--reference ward=north --reference ward=east", "two references"),
        ("--reference ward", "COL=VALUE"),
        ("--force agee", "did you mean 'age'"),
    ],
)
def test_contradictions_are_named(evomed, options, message):
    code, *printed = evomed(f"{FIT} {options}")
    assert code == 2
    assert message in "".join(printed)
