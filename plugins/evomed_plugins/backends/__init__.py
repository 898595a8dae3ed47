"""Plugins that own `map`, and so decide where tasks run."""
