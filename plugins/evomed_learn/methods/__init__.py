"""The methods, a folder each. Importing this costs nothing."""

from typing import NamedTuple

DEFAULT_METHOD = "formula"
# With --regression or --time, a method's name takes this ending.
REGRESSOR, SURVIVAL = "-regressor", "-survival"
# The threshold that is the share of positives among the training rows.
PREVALENCE = "prevalence"


class Method(NamedTuple):
    """An estimator's name, and its base class that shows a model without scikit-learn."""

    estimator: str
    fitted: str


_ADDITIVE = "additive.description:FittedAdditive"
_FORMULA = "symbolic.description:FittedFormula"
_NETWORK = "network.description:FittedNetwork"
BUILT_IN = {
    "formula": Method("FormulaClassifier", _ADDITIVE),
    "points": Method("PointsClassifier", "points.description:FittedPoints"),
    "offspring-selection": Method("OffspringSelectionClassifier", _FORMULA),
    "self-configuring": Method("SelfConfiguringClassifier", _FORMULA),
    "network": Method("NetworkClassifier", _NETWORK),
    "ensemble": Method("EnsembleClassifier", "ensemble.description:FittedEnsemble"),
    "kernel": Method("KernelClassifier", "svm.description:FittedSVM"),
    "genetic-svm": Method("GeneticSVC", "svm.description:FittedGeneticSVC"),
    "formula-survival": Method("FormulaSurvival", _ADDITIVE),
    "formula-regressor": Method("FormulaRegressor", _ADDITIVE),
    "self-configuring-regressor": Method(
        "SelfConfiguringRegressor", "symbolic.description:FittedEquation"
    ),
    "network-regressor": Method("NetworkRegressor", _NETWORK),
}
