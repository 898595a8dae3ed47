"""Algorithms written as TOML files, from the components of installed packages."""
