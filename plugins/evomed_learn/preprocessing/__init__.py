"""The schema of a table, and from its raw rows to features."""
