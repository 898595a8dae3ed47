"""Gram matrices, the Mercer test, and fitness by cross-validated support vector machines."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
