"""Typed trees as arrays. Formulas, kernels and networks differ only in set and evaluator."""
