"""evomed demo"""

import sys
from argparse import Namespace

import evomed_learn
from evomed import Command
from evomed_learn.methods import PREVALENCE
from evomed_learn.notices import without_notices


def run(arguments: Namespace) -> None:
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split

    from evomed_learn.evaluation.table import cell, in_words

    data = load_breast_cancer(as_frame=True)
    X, y = (
        data.data.rename(columns=lambda name: name.replace(" ", "_")),
        data.target_names[data.target],
    )
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    print(
        f"Wisconsin Diagnostic Breast Cancer: learning from {len(X_train)} patients.\n", flush=True
    )
    model = evomed_learn.FormulaClassifier(
        threshold=PREVALENCE, random_state=0, n_jobs=-1, verbose=sys.stderr.isatty()
    )
    print(model.fit(X_train, y_train).describe())

    with without_notices():
        found = evomed_learn.evaluate(model, X_test, y_test, external=True)
    print(f"\nOn {len(found.cohort.y)} held-out patients, with malignant as positive:")
    for name in "accuracy", "AUC", "sensitivity", "specificity":
        print(f"  {name:<12} {in_words(cell(found.scores['model'].estimates[name.lower()]))}")


command = Command(
    "evolve and test a classifier on bundled breast cancer data", lambda parser: None, run
)
