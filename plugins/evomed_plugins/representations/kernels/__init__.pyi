from .expressions import LINEAR as LINEAR
from .expressions import kernel_tree as kernel_tree
from .expressions import rbf as rbf
from .primitives import PRIMITIVES as PRIMITIVES
from .primitives import VECTOR_FUNCTIONS as VECTOR_FUNCTIONS
