"""Plugins that divide a population into demes and move individuals between them."""
