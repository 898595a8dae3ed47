"""Standard kernels, tuned by a grid on inner folds, for evolved kernels to be compared with."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

from .tables import schema

GRIDS = {
    "linear": {"kernel": ["linear"], "C": [0.01, 0.1, 1]},
    "RBF": {"C": [0.25, 1, 4, 16, 64], "gamma": 4.0 ** np.arange(-5, 0)},
}


def tuned_svm_scores(name, seed, X, y, X_test):
    """Each SVM's scores, and the same under `KernelClassifier`'s calibrated threshold."""
    cv, svc = StratifiedKFold(5, shuffle=True, random_state=seed), SVC(class_weight="balanced")
    prepare, scores = schema(name).fit(X), {}
    X, X_test = prepare.transform(X), prepare.transform(X_test)
    for label, grid in GRIDS.items():
        best = GridSearchCV(svc, grid, cv=cv, scoring="balanced_accuracy").fit(X, y).best_estimator_
        inner = cross_val_predict(best, X, y, cv=cv, method="decision_function")
        scores[label] = best.decision_function(X_test)
        odds = LogisticRegression().fit(inner[:, None], y).decision_function(scores[label][:, None])
        scores[f"{label}, calibrated"] = odds - logit(y.mean())
    return scores
