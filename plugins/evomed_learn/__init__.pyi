from .estimators.offspring_selection import (
    OffspringSelectionClassifier as OffspringSelectionClassifier,
)
from .model_files import load as load
from .model_files import save as save
from .tables.reading import read_table as read_table
