from .estimators.ensemble import EnsembleClassifier as EnsembleClassifier
from .estimators.formula import FormulaClassifier as FormulaClassifier
from .estimators.genetic_svm import GeneticSVC as GeneticSVC
from .estimators.kernel import KernelClassifier as KernelClassifier
from .estimators.network import NetworkClassifier as NetworkClassifier
from .estimators.network import NetworkRegressor as NetworkRegressor
from .estimators.offspring_selection import (
    OffspringSelectionClassifier as OffspringSelectionClassifier,
)
from .estimators.self_configuring import SelfConfiguringClassifier as SelfConfiguringClassifier
from .estimators.self_configuring import SelfConfiguringRegressor as SelfConfiguringRegressor
from .evaluation.study import evaluate as evaluate
from .images.folders import read_images as read_images
from .images.texture import TextureFeatures as TextureFeatures
from .model_files import load as load
from .model_files import save as save
from .tables.reading import read_table as read_table
