from .formulas.conversion import input_numbers as input_numbers
from .formulas.conversion import meanings as meanings
from .trees.terminals import Uniform as Uniform
