import datetime
import math
import operator
import os
import random
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from deap import base, gp, tools
from sklearn.svm import SVC

import evomed_plugins as ep
from evomed import EvomedError, evolve
from evomed_plugins.checkpoints.fingerprint import fingerprint
from evomed_plugins.checkpoints.plugin import Checkpoint


def scaled(factor):
    return lambda x: factor * x


def defined(source, **outer):
    namespace = {"__name__": "script", **outer}
    exec(source, namespace)  # noqa: S102
    return namespace["f"]


def deap_set(high):
    primitives = gp.PrimitiveSet("main", 1)
    primitives.addPrimitive(operator.add, 2)
    primitives.addEphemeralConstant("number", partial(random.randint, 0, high))
    return primitives


def toolbox(size):
    box = base.Toolbox()
    box.register("select", tools.selTournament, tournsize=size)
    return box


def different_values():
    X = np.arange(6.0).reshape(3, 2)
    table = pd.DataFrame({"a": [1, None], "b": ["x", None], "c": pd.to_datetime(["2020", "2021"])})
    method = "class f:\n def cost(self): return {}"
    return [
        *(None, 0, 1, True, 1.0, "1", b"1", [], {}, [1, 2], [2, 1], [[1], 2], ["1, 2"]),
        *({"a": 1}, {"a": 2}, {"b": 1}, {"a", "b", "c"}, Path("a"), threading.Lock()),
        *(X, X.T, X.reshape(2, 3), X + 1e-12, X.astype(int), X[:0], np.array(["a", None])),
        *(table, table[::-1], table.rename(columns={"a": "z"}), table.fillna({"b": "y"})),
        *(table["b"], table["b"].astype("category"), table["a"].astype("Int64")),
        *(ep.Tournament(2), ep.Tournament(3), ep.Roulette(), ep.RandomSelection()),
        *(
            ep.MeanSquaredError(X, X[:, 0]),
            ep.MeanSquaredError(X, X[:, 1]),
            ep.RSquared(X, X[:, 0]),
        ),
        *(ep.primitive_set(2), ep.primitive_set(3), ep.primitive_set(2, ["add"])),
        *(ep.primitive_set(2, ["add", math.tanh]), ep.primitive_set(2, constants=(0, 1))),
        *(ep.primitive_set(2, weighted=False), ep.Trees(ep.primitive_set(2))),
        *(deap_set(1), deap_set(2), toolbox(2), toolbox(3), SVC(), SVC(C=2)),
        *(math.sin, math.cos, np.exp, np.log, np.sum, tools.cxOnePoint, tools.cxTwoPoint),
        *(scaled(2), scaled(3), lambda x: x + 1, lambda x: x - 1, lambda x: x in {"a", "b", "c"}),
        *(defined("def f(i): return D[i]", D=data) for data in ([[1]], [[2]], X)),
        *(defined("def f(i): return f(i - 1)"), defined(method.format(1))()),
        *(defined(method.format(2))(), operator.itemgetter(0), operator.itemgetter(1)),
        *(datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)),
        *(np.random.default_rng(0), np.random.default_rng(1), np.random.RandomState(0)),
    ]


def test_different_values_differ_and_another_process_agrees():
    digests = [fingerprint(value) for value in different_values()]
    assert [n for n, digest in enumerate(digests) if digests.count(digest) > 1] == []
    script = "from test_fingerprint import *; print(*map(fingerprint, different_values()))"
    there = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parent,
        env=os.environ | {"PYTHONHASHSEED": "7"},
        text=True,
    )
    assert there.split() == digests


def test_what_cannot_change_a_result_does_not_count():
    X = np.arange(6.0).reshape(3, 2)
    used = ep.MeanSquaredError(X, X[:, 0])
    assert used.rows.count == 3
    counter = "def f(x):\n global n\n n += 1\n log.append(x)"
    for one, other in [
        (ep.Tournament(), ep.Tournament(np.int64(3))),
        (X, np.asfortranarray(X)),
        ({"a": 1, "b": [2]}, {"b": (np.int64(2),), "a": 1}),
        (used, ep.MeanSquaredError(X.copy(), X[:, 0])),
        ([ep.Roulette(), ep.Progress(), Checkpoint("file")], [ep.Roulette()]),
        (defined(counter, n=0, log=[]), defined("\n\n" + counter, n=5, log=[1])),
    ]:
        assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("change", "named"), [("power = 3", "helpers.power"), ("def loss(x): return x", "helpers.loss")]
)
def test_a_change_in_a_module_of_the_users_is_refused(tmp_path, change, named):
    helpers = ModuleType("helpers")
    exec("power, log = 2, []\ndef loss(x): return x.sum(1)", vars(helpers))  # noqa: S102
    source = "def f(x):\n helpers.log.append(x)\n return helpers.loss(x ** helpers.power)"
    problem = [ep.RealVectors(0, 1, 2), ep.BatchFitness(defined(source, helpers=helpers))]
    variant = [ep.DifferentialEvolution()]

    def run():
        return evolve([*problem, *variant, Checkpoint(tmp_path / "run")], max_generations=1).best

    def study():
        return ep.study(
            {"DE": variant}, {"p": problem}, 1, checkpoint=tmp_path / "s", max_generations=1
        )

    assert run() == run()
    assert study().equals(study())
    exec(change, vars(helpers))  # noqa: S102
    with pytest.raises(EvomedError, match=f"{named} differs"):
        run()
    with pytest.raises(EvomedError, match="DE on p with other plugins or settings"):
        study()
