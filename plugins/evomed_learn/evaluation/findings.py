"""What an evaluation found of predicted risks, in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evomed_learn.evaluation.intervals import Estimate
from evomed_learn.evaluation.table import Table, cell, in_words, percent

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

# A miscalibration is named if chance cannot explain it, and it is large enough to matter.
MIN_FACTOR, MIN_RISK_GAP = 1.1, 0.05
# With a wider interval of the slope or the ratio, finding none says nothing.
MAX_WIDTH = 1
# Collins, Ogundimu and Altman, Statistics in Medicine 2016.
MIN_VALIDATION_EVENTS = 100


def risk_findings(evaluation: "Evaluation", subject: str, curve_key: str) -> Iterator[str]:
    """`subject` names the first metric. That table has predicted and observed risks."""
    found, tables = evaluation.scores["model"].estimates, evaluation.performance_tables
    main = found[evaluation.assessment.headline[0]]
    ranks = main.interval is not None and main.interval[0] > 0.5
    if main.value is not None:
        doubt = "" if ranks else ", which is not clearly better than guessing"
        yield f"Discrimination: {subject} is {in_words(cell(main))}{doubt}."
    curve, classes = tables.get(curve_key), tables.get("classes")
    slope, ratio = found["calibration_slope"], found["observed_expected"]
    # The slope of risks that rank no one is noise.
    faults = list(_miscalibration(slope if ranks else Estimate(None), ratio, curve))
    # The classes' excesses and shortfalls cancel in their mean.
    for label, row in classes.rows if classes else ():
        own = Estimate(row["observed_expected"].value, row["observed_expected"].bounds)
        faults += [f"for '{label}', {each}" for each in _miscalibration(Estimate(None), own, None)]
    named = {"the slope is": slope, "observed ÷ expected is": ratio}
    numbers = [
        f"{k} {in_words(cell(each, 2))}" for k, each in named.items() if each.value is not None
    ]
    if numbers:
        widths = [each.interval[1] - each.interval[0] for each in (slope, ratio) if each.interval]
        is_known = slope.interval and max(widths) <= MAX_WIDTH
        verdict = "no clear miscalibration" if is_known else "too uncertain to judge"
        verdict = "; ".join(faults) or verdict
        listed = ", and ".join(numbers)
        yield f"Calibration: {verdict}. {listed[0].upper()}{listed[1:]}."


def _miscalibration(slope: Estimate, ratio: Estimate, curve: Table | None) -> Iterator[str]:
    if too_low := departure(ratio):
        share = percent(abs((ratio.value or 0) - 1))
        wrong, more = ("low", "more") if too_low > 0 else ("high", "fewer")
        yield f"the risks are too {wrong}, with {share} {more} events than predicted"
    if too_flat := departure(slope):
        yield "the risks are too " + ("close to the average" if too_flat > 0 else "extreme")
    for _, row in curve.rows if curve and not too_low and not too_flat else ():
        predicted, observed = row["predicted"].value, row["observed"].value
        low, high = row["observed"].bounds or (0, 1)
        if abs(observed - predicted) >= MIN_RISK_GAP and not low <= predicted <= high:
            yield f"where {percent(predicted)} is predicted, {percent(observed)} is observed"


def departure(estimate: Estimate) -> int:
    """1 or −1 if it is clearly above or below 1."""
    value, (low, high) = estimate.value or 0, estimate.interval or (1, 1)
    return int(low > 1 and value >= MIN_FACTOR) - int(high < 1 and value <= 1 / MIN_FACTOR)


def enough_events(count: int) -> str:
    verdict = "meets" if count >= MIN_VALIDATION_EVENTS else "is short of"
    return f"{verdict} the {MIN_VALIDATION_EVENTS} that are advised as the least for a validation"
