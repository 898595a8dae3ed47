"""Trees that compute a number: their primitive sets, and conversion to expressions."""
