import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import evomed_learn
from evomed import EvomedError
from evomed_learn.methods import BUILT_IN
from evomed_learn.methods.thresholds import ThresholdRule, choose_threshold
from evomed_learn.models.calibration import Calibration, Cutoff
from evomed_learn.notices import DataNotice
from evomed_plugins.cli import main
from learn.contract import patients
from learn.export.models import assert_exports_agree, model_of

CASES, ONES = np.arange(70) < 35, np.ones(70)


@pytest.mark.parametrize("name", ["sensitivity", "specificity"])
def test_new_patients_get_the_target_on_average(name):
    rng, ill, well = np.random.default_rng(0), beta(4, 2), beta(2, 4)
    risks = np.c_[ill.rvs((1500, 35), rng), well.rvs((1500, 35), rng)]
    cuts = [choose_threshold(ThresholdRule(**{name: 0.9}), each, CASES, ONES) for each in risks]
    reached = ill.sf(cuts) if name == "sensitivity" else well.cdf(cuts)
    # The third of 35 order statistics leaves 3/36 outside.
    assert reached.mean() == pytest.approx(33 / 36, abs=0.004)


def test_too_few_cases_are_named_and_repeated_visits_are_not_more_patients():
    risks, rule = np.linspace(0.9, 0.21, 70), ThresholdRule(sensitivity=0.9)
    with pytest.warns(DataNotice, match="7 positive patients are too few .* at least 9"):
        cut = choose_threshold(rule, risks, CASES, ONES, np.arange(70) // 5)
    assert risks[35] < cut <= risks[34]


def test_whole_weights_are_counts_and_equal_risks_stay_on_the_safe_side():
    risks, counts = np.linspace(0.9, 0.21, 70), np.arange(70) % 4 + 1
    rule = ThresholdRule(sensitivity=0.8)
    repeated = risks.repeat(counts), CASES.repeat(counts), np.ones(counts.sum())
    assert choose_threshold(rule, risks, CASES, counts) == choose_threshold(rule, *repeated)
    assert choose_threshold(rule, ONES / 4, CASES, ONES) == 0.249
    assert choose_threshold(ThresholdRule(specificity=0.8), ONES / 4, CASES, ONES) == 0.251


def test_the_prevalence_a_number_and_the_default():
    rules = ThresholdRule("prevalence"), ThresholdRule(0.07), ThresholdRule()
    assert [choose_threshold(rule, None, CASES, 2 - CASES) for rule in rules] == [0.333, 0.07, 0.5]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [((0.2, 0.9), "give only one"), (("median",), "unless 'prevalence'"), ((None, 90), "to 1")],
)
def test_bad_settings_are_named(rule, cause):
    with pytest.raises(EvomedError, match=cause):
        ThresholdRule.of(ThresholdRule(*rule))


TABLE, RISK = patients()
LABELS = np.where(RISK + np.random.default_rng(0).normal(0, 2, 120) > 1.5, "disease", "healthy")
QUICK = {"population_size": 20, "max_evaluations": 200, "random_state": 0, "pos_label": "disease"}
SPECIAL = {
    "offspring-selection": {"population_size": 60, "max_evaluations": 1500},
    "ensemble": {"n_networks": 1, "n_formulas": 1},
}


@pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
@pytest.mark.parametrize("rule", [{"threshold": "prevalence"}, {"sensitivity": 0.9}], ids=str)
@pytest.mark.parametrize(
    "method", [name for name in BUILT_IN if not name.endswith(("regressor", "survival"))]
)
def test_every_classifier_decides_at_its_threshold_wherever_it_runs(method, rule, tmp_path, capsys):
    kind = getattr(evomed_learn, BUILT_IN[method].estimator)
    model = kind(**QUICK | rule | SPECIAL.get(method, {})).fit(TABLE, LABELS)
    said, risks = model.predict(TABLE), model.predict_proba(TABLE)[:, 0]
    clear = np.abs(risks - model.threshold_) > 1e-5
    assert ((said == "disease") == (risks > model.threshold_))[clear].all()
    if "threshold" in rule:
        assert model.threshold_ == pytest.approx(np.mean(LABELS == "disease"), abs=1e-3)
    else:
        assert np.mean(said[LABELS == "disease"] == "disease") >= 0.9
    if hasattr(model, "to_sql"):
        assert_exports_agree(model, TABLE)
    evomed_learn.save(model, path := tmp_path / "model.json")
    assert list(evomed_learn.load(path).predict(TABLE)) == list(said)
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    assert main(["predict", str(path), str(tmp_path / "rows.csv")]) == 0
    assert list(pd.read_csv(io.StringIO(capsys.readouterr().out))["prediction"]) == list(said)


@pytest.mark.parametrize("slope", [0.7, -0.7, 0.0])
@pytest.mark.parametrize("probability", [1e-6, 0.3, 0.6, 1 - 1e-6])
def test_a_formulas_score_is_cut_where_its_probability_is(slope, probability):
    line = Calibration(((0.0,), (slope,)), (0.0, -0.25), (-3.0, 3.0))
    model, X = model_of(TABLE[["age"]], "age", calibration=line).model_, np.c_[-5.05:5:0.1]
    for cutoff in Cutoff(0, probability), Cutoff(1, probability):
        assert list(model.cut_at(cutoff).decide(X)) == list(cutoff.decide(model.probabilities(X)))


def test_a_threshold_needs_two_classes_and_a_known_positive():
    with pytest.raises(EvomedError, match="--positive"):
        evomed_learn.NetworkClassifier(threshold=0.2).fit(TABLE, LABELS)
    with pytest.raises(EvomedError, match="between two classes, not 3"):
        evomed_learn.NetworkClassifier(specificity=0.9).fit(TABLE, np.arange(120) % 3)
