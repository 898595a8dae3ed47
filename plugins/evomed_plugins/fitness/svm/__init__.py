"""Gram matrices, the Mercer test, and fitness by cross-validated support vector machines."""
