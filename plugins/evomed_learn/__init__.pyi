from .evaluation.study import evaluate as evaluate
from .io.images.folders import read_images as read_images
from .io.images.texture import TextureFeatures as TextureFeatures
from .io.reading import read_table as read_table
from .methods.additive.estimator import FormulaClassifier as FormulaClassifier
from .methods.additive.regressor import FormulaRegressor as FormulaRegressor
from .methods.additive.survival import FormulaSurvival as FormulaSurvival
from .methods.base import EvolvedClassifier as EvolvedClassifier
from .methods.base import EvolvedRegressor as EvolvedRegressor
from .methods.ensemble.estimator import EnsembleClassifier as EnsembleClassifier
from .methods.network.estimator import NetworkClassifier as NetworkClassifier
from .methods.network.estimator import NetworkRegressor as NetworkRegressor
from .methods.points.estimator import PointsClassifier as PointsClassifier
from .methods.saving import load as load
from .methods.saving import save as save
from .methods.svm.genetic import GeneticSVC as GeneticSVC
from .methods.svm.kernel import KernelClassifier as KernelClassifier
from .methods.symbolic.offspring_selection import (
    OffspringSelectionClassifier as OffspringSelectionClassifier,
)
from .methods.symbolic.regressor import SelfConfiguringRegressor as SelfConfiguringRegressor
from .methods.symbolic.self_configuring import (
    SelfConfiguringClassifier as SelfConfiguringClassifier,
)
from .updating.update import update as update
