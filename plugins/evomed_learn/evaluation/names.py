"""What the methods of an evaluation are called. Importing this costs nothing."""

BASELINES = {"logistic": "logistic regression", "majority": "majority class"}
OPTIONAL_BASELINES = {
    "knn": "nearest neighbours",
    "mlp": "neural network",
    "svm": "SVM",
    "forest": "random forest",
}
OF_OTHER_OUTCOMES = {
    "ridge": "ridge regression",
    "cox": "Cox regression",
    "kaplan_meier": "Kaplan-Meier",
}
DEFAULT_FOLDS, DEFAULT_REPEATS, DEFAULT_REFITS = 5, 2, 50


def title_of(name: str) -> str:
    return (BASELINES | OPTIONAL_BASELINES | OF_OTHER_OUTCOMES).get(name, name)
