"""Comparing algorithms over problems and seeds."""
