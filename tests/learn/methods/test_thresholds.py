import numpy as np
import pytest
from scipy.stats import beta

from evomed import EvomedError
from evomed_learn.methods.thresholds import ThresholdRule, choose_threshold
from evomed_learn.notices import DataNotice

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
