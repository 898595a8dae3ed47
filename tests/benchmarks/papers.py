"""Stands for the folder examples/papers, whose tables, folds and recipes the benchmarks use."""

import sys
from pathlib import Path

__path__ = [str(Path(__file__).parents[2] / "examples" / "papers")]
# Its scripts import `common` by that name.
sys.path += __path__
