"""The default method: a sum of evolved terms."""
