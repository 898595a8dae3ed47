"""Kernels of two rows, x and y, as typed trees of scalars and vectors."""
