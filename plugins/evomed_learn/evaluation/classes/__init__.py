"""All that is particular to evaluating a classifier."""
