import json
import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_circles

import evomed_learn
from evomed import EvomedError, hookimpl
from evomed.algorithm import map_here
from evomed_learn import NetworkClassifier, NetworkRegressor
from evomed_plugins import MeanSquaredError, NetworkLoss, Tournament
from evomed_plugins.cli import main
from learn.contract import ClassifierContract, RegressorContract, patients

BUDGET = {"population_size": 30, "max_evaluations": 240, "random_state": 0}
SAVED = Path(__file__).parents[2] / "saved_models" / "network_1.json"


def classifier(**settings):
    return NetworkClassifier(**BUDGET | settings)


def regressor(**settings):
    return NetworkRegressor(**BUDGET | settings)


class TestClassifier(ClassifierContract):
    make = staticmethod(classifier)
    check_settings = {"max_evaluations": 60}  # noqa: RUF012


class TestRegressor(RegressorContract):
    make = staticmethod(regressor)
    check_settings = {"max_evaluations": 60}  # noqa: RUF012


def circles(seed):
    points, y = make_circles(400, noise=0.1, factor=0.4, random_state=seed)
    noise = np.random.default_rng(seed).normal(size=(400, 2))
    return pd.DataFrame(np.hstack([points, noise]), columns=["u", "v", "noise", "more"]), y


@pytest.mark.parametrize("validation_fraction", [0, 0.2])
def test_finds_neurons_for_a_ring(validation_fraction):
    model = classifier(max_evaluations=2000, validation_fraction=validation_fraction)
    assert model.fit(*circles(0)).score(*circles(1)) > 0.95
    assert model.n_connections_ > model.n_hidden_ > 0
    assert ("validation" in model.logbook_[0]) == bool(validation_fraction)


def test_unused_inputs_are_listed_and_not_read():
    X, y = circles(0)
    model = classifier(max_evaluations=3000, size_penalty=10, random_state=1).fit(X, y)
    assert model.unused_columns_ == ["noise", "more"]
    assert "Not used: noise, more." in model.describe()
    np.testing.assert_array_equal(model.predict(X.assign(noise="lost")), model.predict(X))


def test_the_printed_equations_are_the_model():
    X, _ = circles(0)
    y = 50 + 10 * np.sin(3 * X["u"]) * X["v"]
    model = regressor(activations=["sin", "tanh"], max_evaluations=600).fit(X, y)
    values = X.iloc[7].to_dict() | {"sin": math.sin, "tanh": math.tanh}
    exec(model.describe().split("\n\n")[0], values)  # noqa: S102
    assert model.n_hidden_
    assert values["prediction"] == pytest.approx(model.predict(X)[7], rel=1e-9)


@pytest.mark.parametrize("positive", [0, 1])
def test_the_printed_log_odds_are_of_the_positive_label(positive):
    X, y = circles(0)
    model = classifier(activations=["abs"], pos_label=positive).fit(X, y)
    values = X.iloc[7].to_dict()
    exec(model.describe().split("\n\n")[0].replace(f"log-odds[{positive}]", "odds"), values)  # noqa: S102
    assert 1 / (1 + math.exp(-values["odds"])) == pytest.approx(model.predict_proba(X)[7, positive])


def test_several_classes_have_an_output_each():
    X, y = load_iris(return_X_y=True)
    model = classifier().fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    assert all(f"score[{label}] = " in model.describe() for label in range(3))


def test_the_scale_of_sample_weights_does_not_matter():
    X, y = circles(0)
    weights = 1.0 + np.arange(len(y)) % 3
    small, large = (classifier().fit(X, y, weights * scale) for scale in (2.0**-24, 2.0**-2))
    assert small.model_ == large.model_


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_the_drawing_and_names_stay_text():
    X, y = circles(0)
    names = ['a "b" \\N &lt; é\\', "x]; evil -> z1 [", "noise", "more"]
    model = classifier(max_evaluations=900).fit(X.set_axis(names, axis=1), y)
    drawn = subprocess.run(["dot", "-Tjson"], input=model.to_dot().encode(), capture_output=True)
    graph = json.loads(drawn.stdout)
    texts = {op.get("text") for node in graph["objects"] for op in node.get("_ldraw_", ())}
    assert {*names[:2], "log-odds[1]"} <= texts
    assert len(graph["edges"]) == model.n_connections_


def test_a_saved_network_still_loads_and_is_drawn(capsys):
    X, _ = patients(4, seed=3)
    probabilities = evomed_learn.load(SAVED).predict_proba(X)[:, 1]
    np.testing.assert_allclose(
        probabilities, [5.2398945e-05, 3.1310206e-13, 0.99974835, 0.018743549], rtol=1e-6
    )
    assert main(["show", str(SAVED), "--format", "dot"]) == 0
    assert 'z1 [label="glucose", shape=box]' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("activation", "swish", "no activation 'swish'"), ("weights", [], "damaged")],
)
def test_a_damaged_network_is_refused(key, value, message, tmp_path):
    document = json.loads(SAVED.read_text())
    del document["checksum"]
    document["model"]["hidden"][0][key] = value
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(EvomedError, match=message):
        evomed_learn.load(tmp_path / "m.json")


class CountingMap:
    workers, tasks = 2, 0

    @hookimpl
    def evomed_map(self, function, shared, tasks):
        self.tasks += len(tasks)
        return map_here(function, shared, tasks)


@pytest.mark.filterwarnings("ignore:the search found nothing")
def test_plugins():
    X, y = circles(0)
    spreader = CountingMap()
    assert classifier(plugins=[spreader]).fit(X, y).model_ == classifier().fit(X, y).model_
    assert spreader.tasks > 8
    costly = classifier(plugins=[NetworkLoss(size_penalty=500), Tournament(3)]).fit(X, y)
    assert costly.n_hidden_ == 0
    columns = {name.partition(":")[0] for name in costly.logbook_[1]}
    assert columns & {"selection", "mutation"} == {"mutation"}
    with pytest.raises(EvomedError, match="MeanSquaredError"):
        classifier(plugins=[MeanSquaredError()]).fit(X, y)
