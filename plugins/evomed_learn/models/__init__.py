"""Fitted models as plain data, and their files."""
