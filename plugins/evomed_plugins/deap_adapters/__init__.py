"""Plugins around plain DEAP functions, which work on one individual at a time."""
