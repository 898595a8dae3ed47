"""An evaluation in sentences: what it found, and what it did."""

import inspect
import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING

from evomed_learn.evaluation.intervals import Estimate
from evomed_learn.evaluation.names import title_of
from evomed_learn.evaluation.table import cell, in_words

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

LIBRARIES = ("evomed", "scikit-learn", "numpy", "numba")


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES} | {"Python": platform.python_version()}


def findings(evaluation: "Evaluation") -> Iterator[str]:
    assessment = evaluation.assessment
    yield from assessment.findings(evaluation)
    main, first = assessment.headline[0], assessment.baselines[0]
    metric = assessment.metrics[main]
    gaps = [(title_of(first), metric.title, evaluation.scores["model"].difference.get(main))]
    for score in evaluation.existing_scores:
        title, (*_, gap) = next(iter(score.results.items()))
        gaps.append((score.name, title, gap))
    for other, title, found in gaps:
        if found and found.interval:
            shown = in_words(cell(found, signed=True))
            yield f"The model's {title} is {_verdict(found)} that of {other}: {shown}."
    if (sites := evaluation.sites) and sites.mean[main].interval:
        values = [
            v for s in sites.subgroups if (v := s.estimates.get(main, (None,))[0]) is not None
        ]
        low, high = (f"{each:.{metric.digits}f}" for each in (min(values), max(values)))
        where = "By site" if evaluation.external else "At sites that the model had not seen"
        mean = in_words(cell(sites.mean[main], metric.digits))
        yield f"{where}, the {metric.title} is {low} to {high}, with a mean of {mean}."


def _verdict(difference: Estimate) -> str:
    low, high = (round(each, 3) for each in difference.interval or (0, 0))
    return "higher than" if low > 0 else "lower than" if high < 0 else "not clearly different from"


def methods_paragraph(evaluation: "Evaluation") -> str:
    return " ".join([*_design(evaluation), *_analysis(evaluation)])


def _design(evaluation: "Evaluation") -> Iterator[str]:
    cohort, estimator = evaluation.cohort, evaluation.estimator
    plan = evaluation.settings["evaluation"]
    who = f"{len(cohort.y):,} records of " * cohort.grouped + f"{cohort.n_patients:,} patients"
    if (events := evaluation.assessment.events(cohort.y)) is not None:
        who += f", {cohort.count_patients(events):,} of whom had the outcome"
    target, name = evaluation.target or "the outcome", type(estimator).__name__
    folds = f"{plan['folds']}-fold cross-validation"
    folds += f", repeated {plan['repeats']} times" * (plan["repeats"] > 1)
    folds += ", with each patient's records kept together" * cohort.grouped
    if evaluation.external:
        yield f"We validated a previously developed model of {target} ({name}) in {who}."
        yield "The model was applied as it was saved, with no refitting or recalibration."
        if evaluation.n_left_out:
            yield (
                f"We excluded {evaluation.n_left_out:,} further records, which the model does not "
                "score: their predictors were all missing, or outside what it was developed on."
            )
        if len(evaluation.scores) > 1:
            yield f"Other methods were fitted to its predictors in this cohort, by {folds}."
        return
    defaults = inspect.signature(type(estimator)).parameters
    changed = ", ".join(
        f"{key}={value!r}"
        for key, value in evaluation.settings["parameters"].items()
        if key not in ("random_state", "pos_label", "missing_values", "categorical")
        and repr(getattr(estimator, key, None)) != repr(getattr(defaults.get(key), "default", None))
    )
    n = len(evaluation.schema.columns)
    yield (
        f"We developed a model of {target} in {who}, from {n:,} candidate "
        f"predictor{'s' * (n > 1)}, with {name} ({changed or 'default settings'})."
    )
    if type(estimator).__module__.startswith("evomed_learn."):
        what = str(inspect.getdoc(estimator)).partition("\n")[0]
        yield f"This evolutionary method gives {what[:1].lower()}{what[1:]}"
        yield "No record was excluded for a missing predictor: the model has a stand-in for each."
    stratified = "stratified " * bool(evaluation.assessment.strata(cohort.y))
    yield (
        f"Performance was estimated by {stratified}{folds}. Every step, including the handling of "
        "missing values, the choice of predictors and any threshold, was repeated in each fold."
    )
    if evaluation.model is not None:
        yield "The final model was fitted to all records."


def _analysis(evaluation: "Evaluation") -> Iterator[str]:
    yield from evaluation.assessment.methods(evaluation)
    yield (
        "The 95% confidence intervals of metrics and of paired differences used sandwich variances "
        "clustered by patient, and the Korn-Graubard method for proportions."
    )
    if not evaluation.external or len(evaluation.scores) > 1:
        how = "by the variation between repeats and between folds, to allow for refitting"
        if evaluation.settings["evaluation"]["repeats"] == 1:
            how = "at least threefold, to allow for refitting"
        yield f"Cross-validated variances were increased {how}."
    if names := [score.name for score in evaluation.existing_scores]:
        yield f"Existing scores ({', '.join(names)}) were recalibrated to the cohort and compared."
    if sites := evaluation.sites:
        how = "Results were also given for" if evaluation.external else "We also left out in turn"
        yield f"{how} each of {len(sites.subgroups)} sites ({sites.column})."
    if names := [each.column for each in evaluation.breakdowns]:
        yield f"Subgroups were defined by {', '.join(names)}."
    if (effects := evaluation.found_effects) and effects.refits:
        yield (
            f"Intervals of {evaluation.assessment.effect.lower()}s, selection frequencies and the "
            f"stability of predictions came from repeating the whole fit on {len(effects.refits)} "
            "random halves of the patients (the delete-half jackknife)."
        )
    used = ", ".join(f"{name} {n}" for name, n in versions().items() if name in LIBRARIES[:2])
    yield f"We used {used} and the random seed {evaluation.settings['evaluation']['seed']}."
