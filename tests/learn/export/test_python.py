"""Networks and ensembles as Python."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import evomed_learn
from evomed import EvomedError
from evomed_learn.models.calibration import Cutoff
from evomed_learn.models.ensemble import EnsembleModel, ExternalEstimator, Member
from evomed_learn.models.formula import Formula
from evomed_plugins import parse_formula
from evomed_plugins.cli import main
from evomed_plugins.representations.networks import ACTIVATIONS, Network, Neuron, Scale
from learn.export.models import assert_exports_agree, model_of
from learn.export.test_sql import RAW, TABLE

SCALES = (Scale(1.0, 2.0), Scale(-0.5, 3.0), Scale())


def network(n_outputs, target=None, seed=0):
    """Every activation, and a sum of more sources than one expression holds."""
    rng = np.random.default_rng(seed)

    def neuron(activation, count):
        weights = tuple(rng.normal(0, 1 / count, count).tolist())
        return Neuron(activation, rng.normal(0, 0.3), tuple(range(count)), weights)

    hidden = tuple(neuron(name, 3 + n % 5) for n, name in enumerate([*ACTIVATIONS] * 8))
    outputs = tuple(neuron("linear", 3 + len(hidden)) for _ in range(n_outputs))
    return Network((0, 1, 2), SCALES, hidden, outputs, target)


def fitted(kind, model, classes="", cutoff=None):
    estimator = getattr(evomed_learn, kind)()
    like = model_of(TABLE, "a", classes=list(classes or "xy"))
    vars(estimator).update({k: v for k, v in vars(like).items() if k.endswith("_")})
    estimator.model_, estimator.cutoff_ = model, cutoff
    if not classes:
        del estimator.classes_
    return estimator


@pytest.mark.parametrize(
    "estimator",
    [
        fitted("NetworkClassifier", network(1), "xy"),
        fitted("NetworkClassifier", network(1), "xy", Cutoff(0, 0.3)),
        fitted("NetworkClassifier", network(3), "xyz"),
        fitted("NetworkRegressor", network(1, Scale(50.0, 8.0))),
    ],
)
def test_a_network(estimator, tmp_path, capsys):
    assert_exports_agree(estimator, RAW)
    evomed_learn.save(estimator, path := tmp_path / "model.json")
    assert main(["show", str(path), "--format", "python"]) == 0
    assert capsys.readouterr().out == estimator.to_python()


@pytest.mark.parametrize(("classes", "positive"), [("xy", 0), ("xy", 1), ("xyz", 1)])
@pytest.mark.parametrize("combined", [None, "1.7 * N0 - F0 / (N0 + 1)"])
def test_an_ensemble(classes, positive, combined):
    formulas = ["a - b"] if len(classes) == 2 else ["a", "b", "c"]
    members = (
        Member("N0", network=network(len(formulas))),
        Member("F0", formula=model_of(TABLE, *formulas, classes=list(classes)).model_),
    )
    formula = combined and Formula(parse_formula(combined, ["N0", "F0"]))
    model = EnsembleModel(members, len(classes), positive, formula, () if formula else (0.3, 0.7))
    assert_exports_agree(fitted("EnsembleClassifier", model, classes), RAW)


def test_a_scikit_learn_member_is_refused_by_name():
    member = Member("E0", external=ExternalEstimator(LogisticRegression(), 3))
    with pytest.raises(EvomedError, match="LogisticRegression"):
        fitted("EnsembleClassifier", EnsembleModel((member,), 2, weights=(1.0,)), "xy").to_python()
