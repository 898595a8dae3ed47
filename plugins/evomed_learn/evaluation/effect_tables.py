"""The tables of effects, and of how stable the model is."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from evomed_learn.evaluation.effects import Effects
from evomed_learn.evaluation.intervals import Estimate
from evomed_learn.evaluation.table import Cell, Table, cell, percent, word
from evomed_learn.preprocessing.summaries import MAX_COLUMNS, MIN_DESCRIBED

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

RISK_GROUPS = 5


def about_refits(effects: Effects) -> str:
    if not effects.refits:
        return "There are no intervals, as the fit was not repeated."
    return (
        f"The 95% intervals come from {len(effects.refits)} repetitions of the whole fit on random "
        "halves of the patients, so they allow for the choice of columns and shapes."
    )


def effects_table(evaluation: "Evaluation", effects: Effects) -> Table:
    effect = evaluation.assessment.effect
    key = effect.lower().replace(" ", "_")
    keys = {name: f"{key}_{name}" if name else key for name in effects.model.curves}
    header = {"from": None, "to": None, "step": "Step"}
    header |= {key: name or effect for name, key in keys.items()}
    rows = []
    for number, grid in enumerate(effects.grids):
        for start, end in grid.steps[effects.is_flat(number) :]:
            ends = grid.points[start], grid.points[end]
            step = f"{grid.label(start)} to {grid.label(end)}"
            if isinstance(ends[1], str):
                step = f"{grid.label(end)} against {grid.label(start)}"
            cells = {"from": Cell("", ends[0]), "to": Cell("", ends[1]), "step": word(step)}
            for name, key in keys.items():
                value, interval = found = effects.between(name, number, start, end)
                # A ratio far below 1 keeps two digits.
                least = min(value or 1, *(interval or (1,))) if effects.as_ratio else value or 1
                cells[key] = cell(found, int(np.clip(1 - np.floor(np.log10(abs(least))), 2, 5)))
            rows.append((grid.column.name, cells))
    caption = (
        f"The model's {effect.lower()}s for a step in one column, with the others unchanged. Where "
        f"a curve bends, another step has another effect. {about_refits(effects)} They describe "
        "the model, not causes."
    )
    return Table("effects", f"{effect}s", caption, header, rows)


def selection_table(evaluation: "Evaluation", effects: Effects | None) -> Table | None:
    if (chosen := evaluation.chosen) is None:
        return None
    refits, used = effects.refits if effects else [], evaluation.used_columns
    in_halves = Counter(name for each in refits for name in each.columns or ())
    names = sorted(
        (column.name for column in evaluation.schema.columns),
        key=lambda name: (name not in used, -chosen.get(name, 0), -in_halves[name]),
    )
    names = [n for n in names if n in used or n in chosen or n in in_halves]
    header = {"model": "In the model"} if effects else {}
    header |= {"folds": "Chosen in folds"} | ({"halves": "Chosen in halves"} if refits else {})
    if any(each.shapes for each in refits):
        header["shapes"] = "Shapes in halves"
    rows = []
    for name in names[:MAX_COLUMNS]:
        n, total = chosen.get(name, 0), evaluation.n_fits
        cells = {"folds": Cell(f"{n} of {total}", n / total)}
        if effects:
            cells["model"] = word(effects.model.shapes.get(name, "yes" if name in used else "no"))
        if refits:
            found = Counter(each.shapes[name] for each in refits if name in each.shapes)
            shapes = {shape: n / len(refits) for shape, n in found.most_common()}
            share = in_halves[name] / len(refits)
            cells["halves"] = Cell(percent(share), share)
            cells["shapes"] = Cell(", ".join(f"{s} {p:.0%}" for s, p in shapes.items()), shapes)
        rows.append((name, cells))
    caption = "A column or a shape that only some fits chose is not an established finding."
    caption += " With half the patients, weak effects are found less often." * bool(refits)
    if more := len(evaluation.schema.columns) - len(rows):
        never = "were never chosen" if len(names) == len(rows) else "are not listed"
        caption += f" Other columns ({more:,}) {never}."
    return Table("selection", "How often each column was chosen", caption, header, rows)


def stability_table(effects: Effects) -> Table | None:
    if (risks := effects.model.risks) is None or not effects.refits:
        return None
    refitted = np.array([each.risks for each in effects.refits])
    changes = np.abs(refitted - risks).mean(axis=0)
    low, high = np.quantile(refitted, [0.025, 0.975], axis=0)
    groups = {"All patients": np.arange(len(risks))}
    if len(risks) >= RISK_GROUPS * MIN_DESCRIBED and np.ptp(risks):
        names = (f"{each} fifth" for each in ("Lowest", "Second", "Middle", "Fourth", "Highest"))
        groups |= dict(zip(names, np.array_split(risks.argsort(), RISK_GROUPS), strict=True))
    rows = []
    for name, own in groups.items():
        risk, change, *ends = (float(each[own].mean()) for each in (risks, changes, low, high))
        cells = {"risk": cell(Estimate(risk, (ends[0], ends[1]))), "change": cell(Estimate(change))}
        rows.append((name, cells))
    caption = (
        f"Patients by the model's risk, and their risks from {len(refitted)} refits on random "
        "halves. The range holds 95% of a patient's refitted risks. All are means over patients."
    )
    header = {"risk": "Risk, and its range", "change": "Mean absolute change"}
    return Table("stability", "How much a patient's risk varies", caption, header, rows)
