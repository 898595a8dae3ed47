"""The estimators that `--method` names. Importing this costs nothing."""

METHODS = {
    "formula": "FormulaClassifier",
    "offspring-selection": "OffspringSelectionClassifier",
    "self-configuring": "SelfConfiguringClassifier",
    "network": "NetworkClassifier",
    "ensemble": "EnsembleClassifier",
    "kernel": "KernelClassifier",
    "genetic-svm": "GeneticSVC",
}
DEFAULT_METHOD = "formula"
