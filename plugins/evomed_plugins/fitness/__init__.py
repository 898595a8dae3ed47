"""Plugins that own `evaluate`."""
