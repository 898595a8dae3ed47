"""Every plugin that evomed offers passes `check_plugin`.

One that works with its defaults needs nothing here. For any other, add a file `cases_*.py` to
this folder, with `CASES = {catalogue name: function}`. The function takes a scratch folder and
returns `check_plugin`'s keywords, or yields them if it has something to close afterwards.
"""

import dataclasses
import importlib
from pathlib import Path

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import catalogue
from evomed.roles import roles_of
from evomed.testing import check_plugin
from toy_problems import VARIABLES

CASES = {
    name: case
    for path in sorted(Path(__file__).parent.glob("cases_*.py"))
    for name, case in importlib.import_module(f"conformance.{path.stem}").CASES.items()
}
OURS = {
    name: entry.load()
    for name, entry in catalogue().components.items()
    if entry.package == "evomed"
}
PLUGINS = {name: kind for name, kind in OURS.items() if isinstance(kind, type)}
SURROUNDINGS = {
    "real": list,
    "integer": lambda: [ep.Integers(-3, 9, 4), ep.UniformCrossover(), ep.GaussianMutation()],
    "mixed": lambda: [ep.Mixed(VARIABLES), ep.UniformCrossover(), ep.GaussianMutation()],
    "bits": lambda: [ep.BitStrings(12), ep.UniformCrossover(), ep.BitFlip()],
    "permutation": lambda: [ep.Permutations(8), ep.OrderCrossover(), ep.Inversion()],
    "tree": lambda: [ep.Trees(ep.primitive_set(3)), ep.TypedCrossover(), ep.TreeMutation()],
}


def with_defaults(name):
    try:
        plugin = PLUGINS[name]()
    except TypeError as error:
        pytest.fail(f"{name} needs a case in a file cases_*.py of {Path(__file__).parent}: {error}")
    if isinstance(plugin, ep.FormulaFitness):
        X = np.random.default_rng(0).normal(size=(200, 3))
        plugin = plugin.on(X, X[:, 0] > X[:, 1])
    if (
        dataclasses.is_dataclass(plugin)
        and "mutate" in roles_of(plugin)
        and hasattr(plugin, "rate")
    ):
        plugin = dataclasses.replace(plugin, rate=0.9)
    for encoding in getattr(plugin, "accepts", None) or ["real"]:
        around = [p for p in SURROUNDINGS[encoding]() if roles_of(p)[0] not in roles_of(plugin)]
        yield {"plugin": plugin, "others": around}


@pytest.mark.parametrize("name", PLUGINS)
def test_conformance(name, tmp_path):
    cases = CASES[name](tmp_path) if name in CASES else with_defaults(name)
    for case in [cases] if isinstance(cases, dict) else cases:
        assert type(case["plugin"]) is PLUGINS[name]
        check_plugin(**case)


def test_every_public_class_is_offered_and_no_case_is_stale():
    public = {getattr(ep, name) for name in dir(ep) if name[0].isupper()}
    left_out = public - set(PLUGINS.values())
    assert all(getattr(kind, "__abstractmethods__", None) for kind in left_out)
    assert CASES.keys() <= PLUGINS.keys()
