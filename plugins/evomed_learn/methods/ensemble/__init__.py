"""Ensembles of networks and formulas."""
