"""Formulas as values: their functions, and parsing, printing and simplifying them."""
