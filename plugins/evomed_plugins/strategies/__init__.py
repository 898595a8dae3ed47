"""Plugins that are a whole algorithm but for its representation and fitness."""
