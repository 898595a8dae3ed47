"""The rows of a fit, their splits, and its budget."""
