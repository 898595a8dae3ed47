"""The estimators that `--method` names. Importing this costs nothing."""

METHODS = {"offspring-selection": "OffspringSelectionClassifier"}
DEFAULT_METHOD = "offspring-selection"
