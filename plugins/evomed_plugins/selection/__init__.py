"""Plugins that choose parents and survivors."""
