"""evomed demo"""

import sys
from argparse import Namespace

import evomed_learn
from evomed import Command


def run(arguments: Namespace) -> None:
    from sklearn.datasets import load_breast_cancer
    from sklearn.metrics import accuracy_score, recall_score, roc_auc_score
    from sklearn.model_selection import train_test_split

    data = load_breast_cancer(as_frame=True)
    X, y = (
        data.data.rename(columns=lambda name: name.replace(" ", "_")),
        data.target_names[data.target],
    )
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    print(
        f"Wisconsin Diagnostic Breast Cancer: learning from {len(X_train)} patients.\n", flush=True
    )
    estimator = evomed_learn.FormulaClassifier
    model = estimator(random_state=0, n_jobs=-1, verbose=sys.stderr.isatty()).fit(X_train, y_train)
    print(model.describe())

    predicted, risk = model.predict(X_test), model.predict_proba(X_test)[:, model.positive_class_]
    print(f"\nOn {len(X_test)} held-out patients, with malignant as positive:")
    for name, value in {
        "accuracy": accuracy_score(y_test, predicted),
        "AUC": roc_auc_score(y_test == "malignant", risk),
        "sensitivity": recall_score(y_test, predicted, pos_label="malignant"),
        "specificity": recall_score(y_test, predicted, pos_label="benign"),
    }.items():
        print(f"  {name:<12} {value:.3f}")


command = Command(
    "evolve and test a classifier on bundled breast cancer data", lambda parser: None, run
)
