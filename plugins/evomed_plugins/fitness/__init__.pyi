from .data import DataFitness as DataFitness
from .projection import Projection as Projection
from .projection import Sums as Sums
from .rows import Rows as Rows
