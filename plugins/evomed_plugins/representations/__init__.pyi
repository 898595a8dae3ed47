from .formulas.conversion import meanings as meanings
from .trees.terminals import Uniform as Uniform
