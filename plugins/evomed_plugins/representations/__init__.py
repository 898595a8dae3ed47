"""Plugins that own `populate`: what genes are, and how they are made."""
