"""The estimators that `--method` names. Importing this costs nothing."""

METHODS = {
    "offspring-selection": "OffspringSelectionClassifier",
    "self-configuring": "SelfConfiguringClassifier",
    "network": "NetworkClassifier",
    "ensemble": "EnsembleClassifier",
    "kernel": "KernelClassifier",
    "genetic-svm": "GeneticSVC",
}
DEFAULT_METHOD = "offspring-selection"
