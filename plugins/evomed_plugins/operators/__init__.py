"""Crossovers and mutations."""
