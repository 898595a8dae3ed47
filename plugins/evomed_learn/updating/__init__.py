"""Adjusting a fitted model to the patients of another site or time."""
