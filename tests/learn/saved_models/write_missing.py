"""Write a small model of each kind that has none for the current format, and what it predicts.

python tests/learn/saved_models/write_missing.py

Later releases must open these files, so one that exists is never written again.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline

import evomed_learn
from evomed_learn.models.files import VERSION

FOLDER = Path(__file__).parent
ESTIMATORS = [
    name
    for name in dir(evomed_learn)
    if name.endswith(("Classifier", "Regressor", "Survival", "SVC"))
    and not name.startswith("Evolved")
]
KINDS = [
    *ESTIMATORS,
    "FormulaClassifier-3",
    "FormulaClassifier-ordered",
    "GeneticSVC-3",
    "GeneticSVC-images",
]
SMALL = {"population_size": 30, "max_evaluations": 300, "random_state": 0}
SMALLER_STILL = {"n_networks": 1, "n_formulas": 1}


def inputs(expected):
    """What a model is asked about: rows, or the wavelengths of striped images."""
    if "rows" in expected:
        return pd.DataFrame(expected["rows"])
    y, x = np.indices((40, 48))
    return [np.sin(x / length) + np.cos((x + y) / 7) for length in expected["stripes"]]


def outputs(model, X):
    found = {"predict": model.predict(X).tolist()}
    others = ["predict_proba", "predict_interval", "predict_risk"]
    return found | {n: getattr(model, n)(X).tolist() for n in others if hasattr(model, n)}


def fitted(kind):
    from learn.contract import patients

    name, _, variant = kind.partition("-")
    model = getattr(evomed_learn, name)(**SMALL)
    model.set_params(**{k: v for k, v in SMALLER_STILL.items() if k in model.get_params()})
    if variant == "images":
        lengths = np.linspace(0.8, 6, 20)
        model = make_pipeline(evomed_learn.TextureFeatures("all", size=64), model)
        model.fit(inputs({"stripes": lengths}), np.where(lengths < 3, "fine", "coarse"))
        return model, {"stripes": [1.0, 2.5, 5.0]}
    X, y = patients(60)
    if variant == "3":
        y = np.digitize(y, [-1, 1])
    elif variant == "ordered":
        y = np.take(stages := ["mild", "moderate", "critical"], np.digitize(y, [-1, 1]))
        model.set_params(ordered_classes=stages)
    elif name.endswith("Survival"):
        y = pd.DataFrame({"died": np.arange(len(y)) % 4 > 0, "days": np.ceil(100 * np.exp(-y / 2))})
    elif is_classifier(model):
        y = np.where(y > 0, "yes", "no")
    rows = {
        "glucose": [80.5, 120, 175, None, 0],
        "smoker": ["no", " YES", "yes", None, "no"],
        "ward": ["north", "None", "south", "new", None],
        "age": [25, None, 70, 50, 44],
    }
    return model.set_params(missing_values={"glucose": 0}).fit(X, y), {"rows": rows}


def main():
    sys.path.insert(0, str(FOLDER.parents[1]))
    warnings.simplefilter("ignore")
    for kind in KINDS:
        path, beside = (FOLDER / f"{kind}.v{VERSION}.{part}.json" for part in ("model", "expected"))
        if not (path.exists() or beside.exists()):
            model, asked = fitted(kind)
            evomed_learn.save(model, path)
            beside.write_text(json.dumps(asked | outputs(model, inputs(asked))) + "\n")
            print("wrote", path.name)


if __name__ == "__main__":
    main()
