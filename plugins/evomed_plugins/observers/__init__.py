"""Plugins that watch a run, and may stop it."""
