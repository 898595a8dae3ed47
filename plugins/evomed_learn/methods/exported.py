"""A fitted estimator whose model can be written as a calculation."""

from evomed_learn.export.calculation import Calculation
from evomed_learn.export.python_module import python_module
from evomed_learn.methods.fitted import Fitted


class Exported(Fitted):
    def to_python(self) -> str:
        """The source of a module that predicts like this model, with the standard library alone."""
        return python_module(self._calculation())

    def _calculation(self) -> Calculation:
        return Calculation(self.model_, self.schema_, self._labels, self.cutoff_)
