"""How well a model does on rows that it did not learn from."""
