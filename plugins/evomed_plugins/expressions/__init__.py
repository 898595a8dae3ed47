"""Formulas as values: their functions, and parsing, printing and simplifying them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
